#include <bit>
#include <cmath>

#include <fmt/format.h>
#include <jit/detail/call.h>
#include <jit/tree_map.h>

#include "base/errors.h"

namespace jit::detail {

std::string Path::text() const {
  if (parent == nullptr) return "";
  if (parent->parent == nullptr) return fmt::format("arg{}", index);
  if (is_key) {
    const bool is_string = keys.starts_with('"');
    return parent->text() + (is_string ? fmt::format(".{}", keys.substr(1, keys.size() - 2))
                                       : fmt::format("[{}]", keys));
  }
  if (keys.empty()) return fmt::format("{}[{}]", parent->text(), index);

  std::string_view name = keys;
  for (std::size_t i = 0; i < index; ++i) name.remove_prefix(name.find(',') + 1);
  name.remove_prefix(name.find_first_not_of(' '));
  return fmt::format("{}.{}", parent->text(), name.substr(0, name.find_first_of(" ,")));
}

std::string path_within(const Path& path) { return path.text().substr(std::size("arg0") - 1); }

std::string output_name(const Path& path) { return "output" + path_within(path); }

void check_alike(const char* op, const Leaves& a, const Leaves& b, SourceLine where) {
  located(op, where, [&] {
    if (a.structure != b.structure)
      fail("the trees must be arranged alike, got {} and {}", a.structure, b.structure);
  });
}

void spell(std::string& out, std::int64_t value) { out += std::to_string(value); }
void spell(std::string& out, std::uint64_t value) { out += std::to_string(value); }

void spell(std::string& out, double value) {
  out += std::isnan(value) ? fmt::format("nan({:#x})", std::bit_cast<std::uint64_t>(value))
                           : fmt::to_string(value);
}

void spell(std::string& out, std::string_view value) {
  out += '"';
  for (const char c : value) {
    if (c == '"' || c == '\\' || c == '\n') out += '\\';
    out += c == '\n' ? 'n' : c;
  }
  out += '"';
}

}  // namespace jit::detail
