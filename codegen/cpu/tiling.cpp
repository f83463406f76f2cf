#include "codegen/cpu/tiling.h"

#include <algorithm>
#include <bit>

#include "runtime/plan/plan.h"

namespace jit::codegen::cpu {
namespace {

constexpr int kMaxLanes = 64;

/// Registers in flight. A short body is limited by memory and gains nothing from more than two. A
/// long one compiles too slowly with four, and one with many loads runs out of registers.
int registers_in_flight(int instructions, int loads) {
  if (loads > 12) return 1;
  return instructions > 8 && instructions <= 128 && loads <= 4 ? 4 : 2;
}

int choose_lanes(const Kernel& kernel, const Machine& machine) {
  std::size_t widest = 1;
  int instructions = 0;
  int loads = 0;
  const std::vector<Variance> varies = variances(kernel);
  for (std::size_t i = 0; i < kernel.body.size(); ++i) {
    if (varies[i] != Variance::element) continue;
    widest = std::max(widest, itemsize(kernel.body[i].dtype));
    ++instructions;
    if (kernel.body[i].prim == Prim::load) ++loads;
  }
  for (const Kernel::Store& store : kernel.stores)
    widest = std::max(widest, itemsize(kernel.body[store.value].dtype));
  const int native = machine.vector_bytes / static_cast<int>(widest);
  int lanes = std::min(native * registers_in_flight(instructions, loads), kMaxLanes);

  // A short row should not leave most lanes idle.
  const auto [row, is_unknown] = kernel.extents.back();
  if (is_unknown) return kernel.extents.size() > 1 ? std::min(lanes, 2 * native) : lanes;
  while (lanes > native && row % lanes != 0 && row < 4 * lanes) lanes /= 2;
  return static_cast<int>(std::min<std::uint64_t>(lanes, std::bit_ceil<std::uint64_t>(row)));
}

}  // namespace

Tiling choose_tiling(const Kernel& kernel, const Machine& machine) {
  const int lanes = choose_lanes(kernel, machine);
  const auto [row, is_unknown] = kernel.extents.back();

  std::int64_t bytes_per_element = 0;
  bool may_stream = is_unknown || row >= kShortestStreamedRow;
  for (const Kernel::Store& store : kernel.stores) {
    const std::size_t bytes = itemsize(kernel.body[store.value].dtype);
    may_stream = may_stream && kernel.accesses[store.access].is_dense && lanes * bytes >= 16;
    bytes_per_element += static_cast<std::int64_t>(bytes);
  }
  const std::optional<std::int64_t> elements = kernel.element_count();
  return {lanes, is_unknown || row % lanes != 0,
          may_stream && (!elements || *elements >= kStreamingBytes / bytes_per_element)};
}

}  // namespace jit::codegen::cpu
