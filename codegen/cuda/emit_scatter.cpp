// A scatter must apply the updates of one place in order, but places are independent. So each place
// has an owner, by a hash of its offset. Several warps scan all of a row's offsets, 32 at a time,
// and each applies only its own updates. The result does not depend on how many there are.
//
// Where neighbouring rows have the same offsets, as in an embedding's gradient, a warp takes 32
// rows and is one owner. Elsewhere, as in a histogram, it takes one row and is 32 owners.

#include <algorithm>

#include "codegen/cuda/batch.h"
#include "codegen/cuda/emit_kernel.h"
#include "codegen/cuda/team.h"

namespace jit::codegen::cuda {
namespace {

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / kWarp;
/// With fewer updates a row, or more rows, one thread for each row does as well.
constexpr std::int64_t kFewUpdates = 16;
constexpr std::int64_t kManyRows = 1 << 16;
/// Each warp scans all the updates of its rows, so more of them help only up to a point.
constexpr std::int64_t kMostWideBlocks = 1024;
constexpr std::int64_t kMostNarrowBlocks = 128;

/// The one offset through which the kernel reads and writes places that its updates can share.
std::optional<int> scattering_offset(const Kernel& kernel) {
  const auto is_along_row = [](const Instruction& instruction) {
    return instruction.prim == Prim::reduce || instruction.prim == Prim::prefix_sum;
  };
  if (!is_scatter(kernel) || std::ranges::any_of(kernel.body, is_along_row)) return std::nullopt;
  if (!row_stores(kernel).empty()) return std::nullopt;
  std::optional<int> offset;
  for (const Transfer& transfer : transfers(kernel)) {
    if (!kernel.buffers[transfer.access.buffer].is_output || transfer.offset < 0) continue;
    if (offset.value_or(transfer.offset) != transfer.offset) return std::nullopt;
    if (!transfer.access.strides.back().is(0)) return std::nullopt;
    offset = transfer.offset;
  }
  return offset;
}

/// Defines the outer indices from the number of a strip of rows.
void emit_rows_of_strip(Function& out, bool is_wide) {
  Loops loops = outer_loops(out.kernel());
  if (!is_wide) return out.lines(out.split("job % strips", loops));
  out.line("const {} i{} = job % strips % across * 32 + seat;", out.index_type(), loops.back());
  loops.pop_back();
  out.lines(out.split("job % strips / across", loops));
}

void emit_scan(Function& out, int offset, bool is_wide, int slots) {
  const Kernel& kernel = out.kernel();
  const std::size_t inner = kernel.outer_loops();
  const std::string first = slots > 1 ? "start + k * 32" : "start";
  const auto index_at = [&](std::string_view place) {
    return fmt::format("const {} i{} = {} + {};", out.index_type(), inner, first, place);
  };
  const std::string exists = first + " + seat < length";
  Batch scanned(out, {.slots = slots, .locate = {index_at("seat")}, .slot_exists = exists});
  scanned.compute({offset});
  scanned.for_slots([&] {
    out.line("u32 own = claim<{}>({}, {}, owner, owners);", !is_wide, exists, scanned.name(offset));
    if (is_wide) out.line("if (i{} >= {}) own = 0;", inner - 1, out.count({inner - 1}));
    out.loop("; own != 0; own &= own - 1",
             [&] { Batch(out, {.locate = {index_at("__ffs(own) - 1")}}).store(kernel.stores); });
  });
}

}  // namespace

std::optional<Plan::Kernel> emit_scatter(Function& out) {
  const Kernel& kernel = out.kernel();
  const std::optional<int> offset = scattering_offset(kernel);
  if (!offset) return std::nullopt;
  const std::int64_t updates = count_of(kernel, inner_loops(kernel)).value_or(kManyRows);
  Loops outer = outer_loops(kernel);
  if (updates < kFewUpdates || count_of(kernel, outer) >= kManyRows) return std::nullopt;

  const std::size_t last = outer.back();
  const bool is_wide = !kernel.extents[last].is(1) && !varies_with(kernel, last)[*offset];
  const int slots = affordable_copies(kernel, 4);
  const std::string_view index = out.index_type();
  out.define(kThreads, [&] {
    out.line("const u32 seat = threadIdx.x % 32;");
    out.line("const {} length = {};", index, out.count(inner_loops(kernel)));
    if (is_wide) {
      out.line("const {} across = ({} + 31) / 32;", index, out.count({last}));
      outer.pop_back();
    }
    out.line("const {} strips = {}{};", index, out.count(outer), is_wide ? " * across" : "");
    out.line(
        "const {0} warps = ({0})gridDim.x * {1}, owners = warps > strips ? warps / strips : 1;",
        index, kWarps);
    out.loop(fmt::format("{0} job = ({0})blockIdx.x * {1} + threadIdx.x / 32; job < strips * "
                         "owners; job += warps",
                         index, kWarps),
             [&] {
               out.line("const u32 owner = job / strips;");
               emit_rows_of_strip(out, is_wide);
               out.loop(
                   fmt::format("{} start = 0; start < length; start += {}", index, slots * kWarp),
                   [&] { emit_scan(out, *offset, is_wide, slots); });
             });
  });
  const std::int64_t most_blocks = is_wide ? kMostWideBlocks : kMostNarrowBlocks;
  return Plan::Kernel{.granule = is_wide ? kThreads : kWarps,
                      .threads = kThreads,
                      .least_blocks = static_cast<int>(std::min(updates / kWarps, most_blocks))};
}

}  // namespace jit::codegen::cuda
