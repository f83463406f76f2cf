#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <jit/error.h>

#include "base/size.h"

namespace jit::detail {

/// What a trace has assumed about its symbols. Each question is answered by the sizes of the call
/// being traced, and the answer is recorded, so that the code serves only calls that would get the
/// same answers.
class Assumptions {
 public:
  struct Guard {
    Size size;
    Relation relation;
    SourceLine where;
  };

  struct Symbol {
    std::string name;
    /// The user asked for it, so it never broadcasts.
    bool is_declared = false;
    /// What it has been found equal to, and by which line.
    std::optional<Size> replacement{};
    SourceLine replaced_at{nullptr};
  };

  /// Without `hint`, as when compiling ahead, the symbol stands for a huge size like no other.
  /// Symbols of one name are one symbol.
  Size add_symbol(std::optional<std::int64_t> hint, const std::string& name, bool is_declared);

  /// Without the symbols that have been replaced.
  Size resolve(const Size& size) const;
  Sizes resolve(const Sizes& sizes) const;
  std::int64_t hint(const Size& size) const;
  /// Whether the hints are those of a real call.
  bool is_known(const Size& size) const;

  /// Whether `size` stands in `relation` to zero.
  bool decide(const Size& size, Relation relation, SourceLine where);
  /// Like `decide`, for when no is an error: it then records nothing.
  bool require(const Size& size, Relation relation, SourceLine where);
  /// Likewise, that `a - b` is zero.
  bool require_equal(const Size& a, const Size& b, SourceLine where);
  /// Likewise for shapes.
  bool require_equal(const Sizes& a, const Sizes& b, SourceLine where);
  /// Likewise, but when compiling ahead it takes a division in them to come out even.
  bool require_even(const Size& a, const Size& b, SourceLine where);
  /// Likewise, whether `size` is a 1 that may be broadcast.
  bool require_broadcastable(const Size& size, SourceLine where);

  /// "[batch=64, 10]"
  std::string describe(const Sizes& sizes) const;

  const std::vector<Symbol>& symbols() const { return symbols_; }
  const std::vector<Guard>& guards() const { return guards_; }

 private:
  std::int64_t sign(const Size& size) const;
  bool move_stand_in(const Size& size, Relation relation);
  bool try_replace(const Size& zero, SourceLine where);

  std::vector<Symbol> symbols_;
  std::vector<std::int64_t> hints_;
  std::vector<bool> is_known_;
  std::vector<Guard> guards_;
  bool has_replacements_ = false;
};

}  // namespace jit::detail
