#include "frontends/cpp/npy_header.h"

#include <charconv>
#include <cstring>
#include <set>

#include <fmt/format.h>

#include "base/errors.h"

namespace jit::detail {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kAlignment = 64;

/// "f4", or "" for bf16.
std::string type_code(DType dtype) {
  if (dtype == bfloat16) return "";
  const char kind = dtype == bool_             ? 'b'
                    : is_float(dtype)          ? 'f'
                    : is_signed_integer(dtype) ? 'i'
                                               : 'u';
  return fmt::format("{}{}", kind, itemsize(dtype));
}

/// Reads the header's Python dictionary, in any order and with either kind of quote.
class DictionaryParser {
 public:
  explicit DictionaryParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> seen;
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      if (!seen.insert(key).second) fail("the header has '{}' twice", key);
      value_for(key);
      if (!take(",") && !peek("}")) expect("}");
    }
    if (skip_spaces(); !rest_.empty()) fail("the header goes on after its dictionary");
    for (const std::string_view key : {"descr", "fortran_order", "shape"}) {
      if (!seen.contains(key)) fail("the header lacks '{}'", key);
    }
    return header_;
  }

 private:
  void value_for(std::string_view key) {
    if (key == "descr") return descr();
    if (key == "shape") return shape();
    if (key != "fortran_order") fail("the header has the unknown key '{}'", key);
    header_.is_fortran_order = take("True");
    if (!header_.is_fortran_order) expect("False");
  }

  void descr() {
    if (peek("[")) fail("structured dtypes are not supported");
    const std::string_view whole = quoted();
    header_.is_big_endian = whole.starts_with('>');
    const std::string_view code = whole.substr(whole.find_first_of("<>|=") == 0 ? 1 : 0);
    for (int i = 0; i <= static_cast<int>(float64); ++i) {
      header_.dtype = static_cast<DType>(i);
      if (!code.empty() && (code == "?" ? "b1" : code) == type_code(header_.dtype)) return;
    }
    fail("the dtype '{}' is not supported: only bools, integers, and floats of 2, 4 or 8 bytes are",
         whole);
  }

  void shape() {
    expect("(");
    while (!take(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error == std::errc::result_out_of_range) fail("a size in the shape overflows 64 bits");
      if (error != std::errc()) fail("the header's shape is not a tuple of whole numbers");
      rest_.remove_prefix(end - rest_.data());
      header_.shape.push_back(size);
      take("L");  // from Python 2
      if (!take(",") && !peek(")")) expect(")");
    }
  }

  std::string_view quoted() {
    const std::size_t end =
        peek("'") || peek("\"") ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) fail("the header is malformed: expected a quoted string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool peek(std::string_view token) {
    skip_spaces();
    return rest_.starts_with(token);
  }

  bool take(std::string_view token) {
    if (!peek(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) fail("the header is malformed: expected '{}'", token);
  }

  std::string_view rest_;
  NpyHeader header_;
};

std::string_view take_bytes(std::string_view& file, std::size_t count) {
  if (file.size() < count) fail("it is cut short within its header");
  const std::string_view taken = file.substr(0, count);
  file.remove_prefix(count);
  return taken;
}

}  // namespace

NpyHeader take_npy_header(std::string_view& file) {
  if (file.starts_with("PK")) fail("it is a .npz archive; unzip it to get its .npy files");
  if (!file.starts_with(kMagic)) fail("it is not a .npy file: it does not start with \\x93NUMPY");
  const int major = static_cast<unsigned char>(take_bytes(file, kMagic.size() + 2)[kMagic.size()]);
  if (major < 1 || major > 3) fail("it has format version {}, and only 1 to 3 are known", major);

  std::uint32_t length = 0;
  const std::string_view length_bytes = take_bytes(file, major == 1 ? 2 : 4);
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  return DictionaryParser(take_bytes(file, length)).parse();
}

std::string make_npy_header(DType dtype, const runtime::Extents& shape) {
  if (dtype == bfloat16) fail("the .npy format has no bf16; convert with astype(jit::float32)");
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 itemsize(dtype) == 1 ? '|' : '<', type_code(dtype),
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const std::size_t before_text = kMagic.size() + 4;
  text.append(kAlignment - 1 - (before_text + text.size()) % kAlignment, ' ').append("\n");
  const std::array<char, 4> version_and_length{1, 0, static_cast<char>(text.size()),
                                               static_cast<char>(text.size() >> 8)};
  return std::string(kMagic).append(version_and_length.data(), 4).append(text);
}

}  // namespace jit::detail
