// The names of one PTX scope. They shadow those of the scopes around it.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "sim/interpreter/kernel.h"

namespace fusejit::sim {

struct Symbol {
  Slot slot = 0;  // a register, or the literal that holds a variable's address
  Space space = Space::kRegister;
  size_t numbered = 0;  // as in Variable
};

struct Names {
  std::optional<Symbol> find_symbol(std::string_view name) const {
    const size_t digits = name.find_last_not_of("0123456789") + 1;
    size_t number = 0;
    const bool has_number =
        std::from_chars(name.begin() + digits, name.end(), number).ec == std::errc();
    for (const Names* scope = this; scope != nullptr; scope = scope->outer) {
      const auto single = scope->symbols.find(name);
      if (single != scope->symbols.end() && single->second.numbered == 0) return single->second;
      const auto family = scope->symbols.find(name.substr(0, digits));
      if (has_number && family != scope->symbols.end() && number < family->second.numbered) {
        return Symbol{static_cast<Slot>(family->second.slot + number)};
      }
    }
    return std::nullopt;
  }

  std::optional<size_t> find_label(std::string_view name) const {
    if (const auto found = labels.find(name); found != labels.end()) return found->second;
    return outer == nullptr ? std::nullopt : outer->find_label(name);
  }

  const Names* outer = nullptr;
  std::unordered_map<std::string_view, Symbol> symbols = {};
  std::unordered_map<std::string_view, size_t> labels = {};  // to the decoder's numbers for them
};

}  // namespace fusejit::sim
