#include "codegen/cpu/tiling.h"

#include <algorithm>
#include <bit>

#include "codegen/cpu/dataflow.h"
#include "runtime/plan/plan.h"

namespace jit::codegen::cpu {
namespace {

constexpr int kMaxLanes = 64;

/// A short body is limited by memory and gains nothing from more than two registers. A long one
/// compiles too slowly with four, and one with many loads or accumulators runs out of registers.
int registers_in_flight(int instructions, int loads, int reductions) {
  if (loads > 12 || reductions > 6) return 1;
  if (instructions > 128 || loads > 4 || reductions > 3) return 2;
  return instructions > 8 || reductions > 0 ? 4 : 2;
}

}  // namespace

int choose_lanes(const Kernel& kernel, const Machine& machine, std::size_t loop) {
  std::size_t widest = 1;
  int instructions = 0;
  int loads = 0;
  int reductions = 0;
  const std::vector<bool> differs = differs_along(kernel, loop);
  for (int i = 0; i < std::ssize(kernel.body); ++i) {
    const Instruction& instruction = kernel.body[i];
    if (instruction.prim == Prim::reduce) ++reductions;
    if (!differs[i] && instruction.prim != Prim::reduce) continue;
    // A counter is mostly tested against bounds, which takes no vector of it.
    if (!counter_behind(kernel, i, loop)) widest = std::max(widest, itemsize(instruction.dtype));
    ++instructions;
    if (instruction.prim == Prim::load) ++loads;
  }
  for (const Kernel::Store& store : kernel.stores) {
    if (is_plain(store)) widest = std::max(widest, itemsize(kernel.body[store.value].dtype));
  }
  const int native = machine.vector_bytes / static_cast<int>(widest);
  int lanes = std::min(native * registers_in_flight(instructions, loads, reductions), kMaxLanes);

  // A short line should not leave most lanes idle.
  const auto [length, is_unknown] = kernel.extents[loop];
  if (is_unknown) return kernel.extents.size() > 1 ? std::min(lanes, 2 * native) : lanes;
  if (length <= std::min(lanes, 2 * native))
    return static_cast<int>(std::bit_ceil<std::uint64_t>(length));
  while (lanes > native && length % lanes != 0 && length < 4 * lanes) lanes /= 2;
  return lanes;
}

std::optional<int> lanes_for_one_strip(const Kernel& kernel, const Machine& machine) {
  const std::size_t loop = kernel.outer_loops() - 1;
  const auto [length, is_unknown] = kernel.extents[loop];
  const std::int64_t native = machine.vector_bytes / static_cast<int>(sizeof(float));
  if (is_unknown || length <= 2 * native || length > 4 * native || length % 4 != 0)
    return std::nullopt;
  for (const auto& [each, differs] : llvm::zip(kernel.body, differs_along(kernel, loop))) {
    const bool is_strided =
        each.prim == Prim::load && !kernel.accesses[each.immediate].strides[loop].is(1);
    if (differs && (is_strided || (each.dtype != float32 && each.dtype != bool_)))
      return std::nullopt;
  }
  return static_cast<int>(4 * native);
}

llvm::Value* streams(Frame& frame, int lanes) {
  const Kernel& kernel = frame.kernel;
  const auto [length, is_unknown] = kernel.extents.back();
  bool may_stream =
      !kernel.is_epilogue && (is_unknown || length >= kShortestStreamedLine || length % lanes == 0);
  std::int64_t bytes_per_element = 0;
  for (const Kernel::Store& store : kernel.stores) {
    if (!is_plain(store)) continue;
    const std::size_t bytes = itemsize(kernel.body[store.value].dtype);
    may_stream = may_stream && kernel.accesses[store.access].is_dense && lanes * bytes >= 16;
    bytes_per_element += static_cast<std::int64_t>(bytes);
  }
  const std::optional<std::int64_t> elements = kernel.element_count();
  if (!may_stream || bytes_per_element == 0 ||
      (elements && *elements < kStreamingBytes / bytes_per_element)) {
    return frame.ir.getFalse();
  }
  if (!is_unknown) return frame.is_streaming();
  llvm::Value* pays = frame.ir.CreateICmpSGE(frame.size(kernel.extents.back()),
                                             frame.number(kShortestStreamedLine));
  if (kernel.extents.size() > 1) pays = frame.ir.CreateOr(pays, lines_are_aligned(frame, lanes));
  return frame.ir.CreateAnd(frame.is_streaming(), pays);
}

llvm::Value* lines_are_aligned(Frame& frame, int lanes) {
  return frame.ir.CreateIsNull(
      frame.ir.CreateAnd(frame.size(frame.kernel.extents.back()), lanes - 1));
}

Cut aligned(Frame& frame, const Cut& cut, llvm::Value* line_start, llvm::Value* streaming) {
  if (streaming == frame.ir.getFalse() || cut.tail == 0 || line_start == frame.number(0))
    return cut;
  return {.lanes = cut.lanes, .line_start = line_start, .aligns = streaming};
}

}  // namespace jit::codegen::cpu
