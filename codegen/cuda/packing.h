#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "codegen/cuda/survey.h"

namespace jit::codegen::cuda {

/// Which loads and stores can move `lanes` neighbours along the last loop in one aligned access, if
/// the first one's index is a multiple of `lanes`.
class Packing {
 public:
  Packing(const Kernel& kernel, int lanes);

  /// Whether the instruction's value can differ among the lanes.
  bool varies(int instruction) const { return instruction >= 0 && varies_[instruction]; }

  bool covers(const Transfer& transfer) const { return needs(transfer).has_value(); }
  bool covers_any() const;

  /// What must hold at run time, of the pointers and sizes, for all that it covers.
  std::string guard() const;

 private:
  /// The size arguments that must be multiples of `lanes`; nothing if that would not be enough.
  using Needs = std::optional<std::set<Quantity>>;

  Needs needs(const Transfer& transfer) const;
  Needs needs(const std::vector<Quantity>& terms) const;
  Needs needs(const Instruction& offset) const;

  const Kernel& kernel_;
  int lanes_;
  std::vector<bool> varies_;
  /// For each instruction, for its value to be a multiple of `lanes`.
  std::vector<Needs> multiples_;
};

/// The most lanes that fit 16 bytes of the widest element, and that the code's size allows.
int widest_pack(const Kernel& kernel);

}  // namespace jit::codegen::cuda
