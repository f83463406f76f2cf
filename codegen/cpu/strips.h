#pragma once

#include <optional>

#include "codegen/cpu/frame.h"

// How a loop nest is cut up. A line is one run of the loop that the lanes lie along, and a strip is
// as much of a line as one vector holds.

namespace jit::codegen::cpu {

struct Strip {
  /// The first lane's index in the line.
  llvm::Value* column;
  llvm::Value* is_whole;
  /// The lanes in use, if not all are. It is often a constant.
  llvm::Value* partial_count;
};

struct Cut {
  int lanes = 1;
  /// What is left of a range after its whole strips, if that is always the same or nothing.
  std::optional<std::int64_t> tail{};
  /// If set, a short first strip brings `line_start + column` to a multiple of `lanes`, provided
  /// that `aligns` is true.
  llvm::Value* line_start = nullptr;
  llvm::Value* aligns = nullptr;
};

/// For ranges that start at a multiple of `lanes`, and end at one or at the line's end.
Cut cut_of(const Quantity& length, int lanes);

Values for_each_strip(Frame& frame, const Range& columns, const Cut& cut, const Values& initial,
                      llvm::function_ref<Values(const Strip&, const Values&)> body);

void for_each_strip(Frame& frame, const Range& columns, const Cut& cut,
                    llvm::function_ref<void(const Strip&)> body);

inline constexpr std::int64_t kOneBlock = -1;

/// Cuts a range into blocks of at most `size`, none of them empty.
Values for_each_block(Frame& frame, const Range& range, std::int64_t size, const Values& initial,
                      llvm::function_ref<Values(const Range&, const Values&)> body);

void for_each_block(Frame& frame, const Range& range, std::int64_t size,
                    llvm::function_ref<void(const Range&)> body);

/// How the function's range falls into the lines of one loop, if it counts the positions of that
/// loop and those around it.
class Lines {
 public:
  struct Line {
    Offsets offsets;
    /// The position of its first element.
    llvm::Value* start;
    /// The part of it that is in the range.
    Range columns;
  };

  /// Threads should take at least `share` positions at a time: a multiple of `lanes`.
  Lines(Frame& frame, std::size_t loop, int lanes, int share);

  int granule() const { return granule_; }
  const Cut& cut() const { return cut_; }
  void for_each(llvm::function_ref<void(const Line&)> body) const;

 private:
  Frame& frame_;
  std::size_t loop_;
  int granule_;
  Cut cut_;
  bool are_whole_ = false;
};

}  // namespace jit::codegen::cpu
