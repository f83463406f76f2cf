#pragma once

#include <string>
#include <vector>

namespace jit {

/// Declares an axis symbolic from the first call on. Axes of one name must be equal.
struct SymbolicAxis {
  /// The argument's position. If it is a tree, this holds for each tensor in it.
  int argument = 0;
  int axis = 0;
  std::string name{};
};

struct Options {
  /// Shown in dumps, reports and errors.
  std::string name = "fn";
  /// The positions of arguments whose memory a call may reuse when they are passed by `std::move`.
  std::vector<int> donate{};
  std::vector<SymbolicAxis> symbolic_axes{};
  /// Allows rewrites that change rounding, NaN, infinities and the sign of zero.
  bool fast_math = false;
  /// When false, each op is a kernel of its own.
  bool fuse = true;
  /// Lets a GPU multiply f32 matrices on its tensor cores, with operands rounded to 10 bits.
  bool tf32 = false;
};

}  // namespace jit
