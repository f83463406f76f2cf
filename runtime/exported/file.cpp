#include "runtime/exported/file.h"

#include <xxhash.h>

#include <array>
#include <cstring>
#include <sstream>

#include "runtime/plan/fields.h"

namespace jit::runtime::exported {

static_assert(std::endian::native == std::endian::little);

using Checksum = std::uint64_t;

struct StoredCapture {
  DType dtype = float32;
  Extents shape{};
  Checksum checksum = 0;
};

/// All but the captures' values, which follow it.
struct Description {
  std::string name;
  std::vector<std::string> inputs, outputs, symbols;
  std::map<int, std::string> lines;
  Parameters parameters;
  std::vector<std::string> plans;
  std::vector<StoredCapture> captures;
};

JIT_SERIALIZE(Parameters, donated_inputs, structure, outline)
JIT_SERIALIZE(StoredCapture, dtype, shape, checksum)
JIT_SERIALIZE(Description, name, inputs, outputs, symbols, lines, parameters, plans, captures)

namespace {

// The first byte is not ASCII, so no text is taken for a program.
constexpr std::array<char, 8> kMagic{'\x89', 'f', 'u', 's', 'e', 'j', 'i', 't'};

struct Header {
  std::array<char, 8> magic = kMagic;
  std::uint64_t version = kFormatVersion;
  std::uint64_t file_bytes = 0;
  std::uint64_t description_bytes = 0;
  Checksum description_checksum = 0;
  /// Of the members above.
  Checksum checksum = 0;
};

Checksum checksum_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }
Checksum checksum_of(const Header& header) {
  return XXH3_64bits(&header, offsetof(Header, checksum));
}

std::string_view bytes_of(const Array& array) {
  return {reinterpret_cast<const char*>(array.data), array.dense_bytes()};
}

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : file_(path), name_(path.string()) {}

  Contents run() {
    const Header header = read_header();
    std::string bytes(header.description_bytes, '\0');
    read_checked(bytes.data(), bytes.size(), header.description_checksum, "its code");
    std::istringstream stream(std::move(bytes));
    Description stored;
    cereal::BinaryInputArchive{stream}(stored);

    Contents contents{stored.name,    stored.inputs, stored.outputs,
                      stored.symbols, stored.lines,  stored.parameters};
    for (const std::string& plan : stored.plans) contents.plans.push_back(decode_plan(plan));
    for (const auto& [dtype, shape, checksum] : stored.captures) {
      const Array& capture =
          contents.captures.emplace_back(Array::allocate(backend_for(Device::cpu()), dtype, shape));
      read_checked(capture.data, capture.dense_bytes(), checksum, "a weight");
    }
    return contents;
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw BadFile(fmt::format("{} {}", name_, problem));
  }

  Header read_header() {
    Header header;
    offset_ = std::min<std::uint64_t>(file_.size(), sizeof header);
    file_.read(0, &header, offset_);
    if (file_.size() == 0) refuse("is empty");
    if (header.magic != kMagic) refuse("is not an exported program");
    if (offset_ < sizeof header) refuse(fmt::format("is cut short: it has {} bytes", offset_));
    // Every later format keeps this header, so damage is not mistaken for one.
    if (header.checksum != checksum_of(header))
      refuse("is damaged: its header does not match its checksum");
    if (header.version > kFormatVersion) {
      throw NewerFormat(fmt::format(
          "{} has format version {}, and this release reads versions up to {}; use a newer fusejit",
          name_, header.version, kFormatVersion));
    }
    if (header.file_bytes != file_.size()) {
      refuse(fmt::format("is {}: it has {} bytes, not {}",
                         file_.size() < header.file_bytes ? "cut short" : "damaged", file_.size(),
                         header.file_bytes));
    }
    if (header.description_bytes > file_.size()) refuse("is damaged: its sizes do not add up");
    return header;
  }

  void read_checked(void* out, std::size_t bytes, Checksum checksum, std::string_view part) {
    file_.read(std::exchange(offset_, offset_ + bytes), out, bytes);
    if (checksum_of({static_cast<const char*>(out), bytes}) != checksum)
      refuse(fmt::format("is damaged: {} does not match its checksum", part));
  }

  const os::InputFile file_;
  const std::string name_;
  std::uint64_t offset_ = 0;
};

}  // namespace

Labels Contents::labels() const {
  const auto line_of = [lines = lines](int op) { return lines.contains(op) ? lines.at(op) : ""; };
  return {inputs, outputs, symbols, line_of};
}

void write(const Contents& contents, const os::Write& write) {
  const auto& [name, inputs, outputs, symbols, lines, parameters, plans, captures] = contents;
  Description stored{name, inputs, outputs, symbols, lines, parameters, {}, {}};
  Header header;
  for (const Plan& plan : plans) stored.plans.push_back(encode(plan));
  for (const Array& capture : captures) {
    stored.captures.push_back({capture.dtype, capture.shape, checksum_of(bytes_of(capture))});
    header.file_bytes += capture.dense_bytes();
  }
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(stored);

  header.description_bytes = stream.view().size();
  header.description_checksum = checksum_of(stream.view());
  header.file_bytes += sizeof header + header.description_bytes;
  header.checksum = checksum_of(header);
  write({reinterpret_cast<const char*>(&header), sizeof header});
  write(stream.view());
  for (const Array& capture : captures) write(bytes_of(capture));
}

Contents read(const std::filesystem::path& path) { return Reader(path).run(); }

}  // namespace jit::runtime::exported
