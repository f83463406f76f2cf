#include "sim/interpreter/opcode.h"

#include <algorithm>

namespace fusejit::sim {
namespace {

// In the order of Rounding.
constexpr std::string_view kRoundings[] = {"rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"};

// Caching, ordering and uniformity mean nothing to threads that run one at a time.
constexpr std::string_view kHints[] = {
    "nc", "ca",       "cg",   "cs",      "lu",      "cv",      "wb",
    "wt", "volatile", "weak", "relaxed", "acquire", "release", "acq_rel",
    "sc", "cta",      "gpu",  "gl",      "sys",     "uni",     "aligned",
};

}  // namespace

Opcode::Opcode(std::string_view text) : name(text.substr(0, text.find('.'))) {
  for (size_t dot = text.find('.'); dot != std::string_view::npos;) {
    const size_t start = dot + 1;
    dot = text.find('.', start);
    const std::string_view suffix = text.substr(start, dot - start);
    if (!absorb(suffix)) name.append(".").append(suffix);
  }
}

bool Opcode::absorb(std::string_view suffix) {
  if (const auto named = type_named(suffix); named && types[1] == Type::kNone) {
    types[types[0] == Type::kNone ? 0 : 1] = *named;
  } else if (const auto* found = std::ranges::find(kRoundings, suffix);
             found != std::end(kRoundings)) {
    mode.rounding = static_cast<Rounding>((found - kRoundings) % 4);
    mode.to_integer = suffix.ends_with('i');
  } else if (const auto named_space = space_named(suffix)) {
    space = *named_space;
  } else if (suffix == "ftz") {
    mode.flush = true;
  } else if (suffix == "sat") {
    mode.saturate = true;
  } else if (suffix == "v2" || suffix == "v4") {
    vector = suffix[1] - '0';
  } else {
    return std::ranges::find(kHints, suffix) != std::end(kHints);
  }
  return true;
}

}  // namespace fusejit::sim
