// Which kernels have short rows, and how their lanes should lie.

#include <bit>

#include "codegen/cpu/dataflow.h"
#include "codegen/cpu/short_rows.h"
#include "codegen/cpu/tiling.h"
#include "codegen/cpu/vectors.h"

namespace jit::codegen::cpu {
namespace {

/// A sum of up to so many floats needs no total in f64.
constexpr std::int64_t kLongestRow = 128;
/// More steps that share nothing with other rows are more streams than the processor prefetches.
constexpr std::int64_t kLongestLoneRow = 9;
constexpr std::int64_t kFewestRowsInLine = 4;
/// The elements that the rows of one line may read, if they are to stay in the first cache.
constexpr std::int64_t kCachedElements = 4096;
constexpr std::int64_t kNarrowLine = 32;

bool is_tiny(const Quantity& extent) {
  return !extent.is_argument && extent.value <= kLongestShuffledStride;
}

bool fills_lanes(const Quantity& extent) {
  return extent.is_argument || extent.value >= kFewestRowsInLine;
}

std::optional<std::int64_t> row_length(const Kernel& kernel) {
  std::int64_t length = 1;
  for (const Quantity& extent : llvm::drop_begin(kernel.extents, kernel.outer_loops())) {
    if (extent.is_argument || extent.value > kLongestRow) return std::nullopt;
    length *= extent.value;
    if (length == 0 || length > kLongestRow) return std::nullopt;
  }
  return length;
}

/// Whether no load needs to go lane by lane if the lanes lie along `loop`.
bool loads_vectors(const Kernel& kernel, std::size_t loop, std::int64_t longest_stride) {
  const std::vector<bool> differs = differs_along(kernel, loop);
  return llvm::all_of(kernel.body, [&](const Instruction& instruction) {
    const auto& [prim, dtype, operands, access] = instruction;
    if (prim != Prim::load) return true;
    const Quantity& stride = kernel.accesses[access].strides[loop];
    return !stride.is_argument && stride.value >= 0 && stride.value <= longest_stride &&
           (operands[0] < 0 || !differs[operands[0]]);
  });
}

/// Whether neighbouring rows read some of the same elements.
bool has_overlap(const Kernel& kernel) {
  const auto overlaps = [&](const Access& access, std::size_t outer, std::size_t inner) {
    const Quantity& apart = access.strides[outer];
    const Quantity& step = access.strides[inner];
    if (apart.is_argument || step.is_argument) return apart == step;
    return apart.value >= step.value && step.value > 0 &&
           apart.value / step.value < kernel.extents[inner].value;
  };
  for (std::size_t outer = 0; outer < kernel.outer_loops(); ++outer) {
    for (std::size_t inner = kernel.outer_loops(); inner < kernel.extents.size(); ++inner) {
      for (const Access& access : kernel.accesses) {
        if (access.buffer >= 0 && overlaps(access, outer, inner)) return true;
      }
    }
  }
  return false;
}

/// Whether each step of the last loop needs a mask of its own, which the loop before could share.
bool has_masks_in_last_loop(const Kernel& kernel) {
  return kernel.inner_loops > 1 &&
         llvm::all_of(kernel.stores, std::mem_fn(&Kernel::Store::is_per_row)) &&
         llvm::any_of(find_bounds(kernel), [&](const Bound& bound) {
           const std::vector<Quantity>& strides = kernel.accesses[bound.access].strides;
           return !strides.back().is(0) && !strides[kernel.outer_loops() - 1].is(0);
         });
}

/// The order of rows is free, as the range is only a share of them, and so is that within a row.
void swap_with_previous(Kernel& kernel, std::size_t loop) {
  std::swap(kernel.extents[loop - 1], kernel.extents[loop]);
  for (Access& access : kernel.accesses) {
    std::swap(access.strides[loop - 1], access.strides[loop]);
    access.is_dense = false;
  }
}

/// Cuts the lines of `loop` into narrow ones, and takes each along all of the previous loop, so
/// that what overlapping windows share is still in the cache.
void narrow_lines(Kernel& kernel, std::size_t loop) {
  const auto at = static_cast<std::ptrdiff_t>(loop) - 1;
  const Quantity parts{std::exchange(kernel.extents[loop].value, kNarrowLine) / kNarrowLine};
  kernel.extents.insert(kernel.extents.begin() + at, parts);
  for (Access& access : kernel.accesses) {
    access.strides.insert(access.strides.begin() + at, {access.strides[loop].value * kNarrowLine});
    access.is_dense = false;
  }
}

bool should_narrow(const Kernel& kernel, std::size_t loop, std::int64_t row_length) {
  const auto [length, is_unknown] = kernel.extents[loop];
  const auto is_known = [&](const Access& access) { return !access.strides[loop].is_argument; };
  return loop > 0 && !is_unknown && length % kNarrowLine == 0 && row_length > 2 * kLongestLoneRow &&
         length > kCachedElements / row_length && llvm::all_of(kernel.accesses, is_known);
}

/// Whether the steps of the last loop fill the gaps that each element's store leaves between lanes.
bool interleaves(const Kernel& kernel) {
  const Quantity& steps = kernel.extents.back();
  const auto stores = llvm::make_filter_range(
      kernel.stores, [](const Kernel::Store& store) { return !store.is_per_row; });
  return fills_lanes(kernel.extents[kernel.outer_loops() - 1]) && steps.value > 1 &&
         is_tiny(steps) && kernel.body.size() <= kLargestRepeatedBody && !stores.empty() &&
         llvm::all_of(stores, [&](const Kernel::Store& store) {
           const std::vector<Quantity>& strides = kernel.accesses[store.access].strides;
           return store.offset < 0 && strides.back().is(1) &&
                  strides[kernel.outer_loops() - 1] == steps;
         });
}

int lanes_for(const Kernel& kernel, const Machine& machine) {
  if (const std::optional<int> lanes = lanes_for_one_strip(kernel, machine);
      lanes && !interleaves(kernel))
    return *lanes;
  const std::size_t loop = kernel.outer_loops() - 1;
  std::size_t widest = sizeof(float);
  // Only a lone sum waits on itself enough to need four registers.
  int registers = llvm::count_if(kernel.body, is_float_sum) == 1 ? 4 : 2;
  std::int64_t stride = interleaves(kernel) ? kernel.extents.back().value : 1;
  for (const auto& [each, is_arithmetic] : llvm::zip(kernel.body, find_arithmetic(kernel))) {
    if (is_arithmetic) widest = std::max(widest, itemsize(each.dtype));
    if (each.prim == Prim::reduce && !is_float_sum(each)) registers = 2;
    if (each.prim != Prim::load) continue;
    const auto [step, is_unknown] = kernel.accesses[each.immediate].strides[loop];
    if (!is_unknown && step <= kLongestShuffledStride) stride = std::max(stride, step);
  }
  const int native = machine.vector_bytes / static_cast<int>(widest);
  const auto [length, is_unknown] = kernel.extents[loop];
  int lanes = native * (stride > 1 ? 1 : is_unknown ? 2 : registers);
  if (is_unknown) return lanes;
  if (length <= native) return static_cast<int>(std::bit_ceil<std::uint64_t>(length));
  while (lanes > native && (lanes > length || (length % lanes != 0 && lanes > 2 * native)))
    lanes /= 2;
  return lanes;
}

ShortRows with_lanes(Kernel kernel, const Machine& machine, std::int64_t positions_per_row) {
  return {.lanes = lanes_for(kernel, machine),
          .interleaves = interleaves(kernel),
          .positions_per_row = static_cast<int>(positions_per_row),
          .kernel = std::move(kernel)};
}

}  // namespace

std::optional<ShortRows> as_short_rows(Kernel kernel, const Machine& machine) {
  // Neighbouring lanes share the work of a draw.
  const auto draws = [](const Instruction& each) { return each.prim == Prim::random_bits; };
  if (kernel.kind == Kernel::Kind::sweep || kernel.is_epilogue || llvm::any_of(kernel.body, draws))
    return std::nullopt;

  const std::size_t last = kernel.outer_loops() - 1;
  const Quantity extent = kernel.extents[last];
  const bool prefers_previous = last > 0 && is_tiny(extent) && extent.value > 1 &&
                                fills_lanes(kernel.extents[last - 1]) &&
                                loads_vectors(kernel, last - 1, kLongestShuffledStride);
  if (kernel.kind == Kernel::Kind::pointwise) {
    if (!prefers_previous || kernel.body.size() > kLargestRepeatedBody) return std::nullopt;
    kernel.inner_loops = 1;
    return with_lanes(std::move(kernel), machine, extent.value);
  }

  const std::optional<std::int64_t> length = row_length(kernel);
  if (!length) return std::nullopt;
  if (!has_overlap(kernel) && find_bounds(kernel).empty()) {
    const std::size_t largest = kLargestRepeatedBody / (kernel.inner_loops > 1 ? 1 : 2);
    if (*length > kLongestLoneRow || kernel.body.size() > largest) return std::nullopt;
  }
  if (prefers_previous) {
    swap_with_previous(kernel, last);
  } else if (kernel.kind == Kernel::Kind::row_reduction) {
    // With longer strides, only the shortest rows are worse off with their lanes along them.
    const bool is_tiny_row = *length <= kLongestLoneRow;
    const bool loads_well = fills_lanes(extent) &&
                            loads_vectors(kernel, last, is_tiny_row ? kLongestShuffledStride : 2);
    if (!loads_well && !(is_tiny_row && kernel.inner_loops > 1)) return std::nullopt;
  } else if (should_narrow(kernel, last, *length)) {
    narrow_lines(kernel, last);
  }
  if (has_masks_in_last_loop(kernel)) swap_with_previous(kernel, kernel.extents.size() - 1);
  return with_lanes(std::move(kernel), machine, 1);
}

}  // namespace jit::codegen::cpu
