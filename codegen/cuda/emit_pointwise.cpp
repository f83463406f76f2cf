// A pointwise kernel has up to two loops. In the first, a thread takes packs of neighbours through
// accesses of up to 16 bytes. The second takes single elements: the last few, or all if something
// is not aligned for packs.

#include <algorithm>

#include "codegen/cuda/batch.h"
#include "codegen/cuda/emit_kernel.h"

namespace jit::codegen::cuda {
namespace {

constexpr int kThreads = 128;
/// With fewer elements the GPU is not full, and more threads do better than more work for each.
constexpr std::int64_t kManyElements = 1 << 18;
/// With more, one element or pack has enough loads in flight.
constexpr std::size_t kManyTransfers = 8;

/// Lanes pay only if the results are stored in packs. A store with no stride reports a bad index.
int choose_lanes(const Kernel& kernel) {
  const Quantity& row = kernel.extents.back();
  const auto suits = [&](int lanes) {
    if (!row.is_argument &&
        (kernel.extents.size() == 1 ? row.value < lanes : row.value % lanes != 0))
      return false;
    const Packing packing(kernel, lanes);
    return packing.covers_any() && std::ranges::all_of(kernel.stores, [&](const Kernel::Store& s) {
             const Transfer to = transfer_of(kernel, s);
             return packing.covers(to) || to.access.strides.back().is(0);
           });
  };
  int lanes = widest_pack(kernel);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  return lanes;
}

/// Enough for the loads in flight to fill the memory bus. One pack nearly is, and compiles faster,
/// so a second is only for kernels that are known to be large.
int choose_slots(const Kernel& kernel, int lanes) {
  const std::optional<std::int64_t> count = kernel.element_count();
  if ((count && *count < kManyElements) || transfers(kernel).size() > kManyTransfers) return 1;
  return std::max(affordable_copies(kernel, count && lanes > 1 ? 8 : 4) / lanes, 1);
}

/// Where packs do not suit a symbolic row, the second loop does all the work.
int choose_single_slots(const Kernel& kernel) {
  const bool may_do_all = kernel.extents.size() > 1 && kernel.size_count > 0;
  return may_do_all && transfers(kernel).size() <= kManyTransfers ? affordable_copies(kernel, 2)
                                                                  : 1;
}

/// A loop over the units from `begin` to `end`, each of which is `lanes` elements.
void emit_loop(Function& out, const std::string& begin, const std::string& end, int slots,
               int lanes) {
  const Kernel& kernel = out.kernel();
  const std::string_view index = out.index_type();
  const std::string unit = slots > 1 ? fmt::format("first + k * {}", kThreads) : "first";
  Layout layout{.slots = slots,
                .lanes = lanes,
                .locate = {lanes > 1 ? fmt::format("const {} i = ({}) * {};", index, unit, lanes)
                                     : fmt::format("const {} i = {};", index, unit)},
                .position = "i",
                .slot_exists = slots > 1 ? fmt::format("{} < {}", unit, end) : ""};
  const auto needs_indices = [](const Access& access) {
    return !access.is_dense && variance_of(access) != Variance::constant;
  };
  if (std::ranges::any_of(kernel.accesses, needs_indices)) {
    for (std::string& statement : out.split("i", outer_loops(kernel)))
      layout.locate.push_back(std::move(statement));
  }
  out.loop(fmt::format("{0} first = {1}({0})blockIdx.x * {2} + threadIdx.x; first < {3}; "
                       "first += ({0})gridDim.x * {2}",
                       index, begin.empty() ? "" : begin + " + ", kThreads * slots, end),
           [&] { Batch(out, layout).store(kernel.stores); });
}

}  // namespace

Plan::Kernel emit_pointwise(Function& out) {
  const Kernel& kernel = out.kernel();
  const int lanes = choose_lanes(kernel);
  const int slots = choose_slots(kernel, lanes);
  out.define(kThreads, [&] {
    out.line("const {} count = {};", out.index_type(), out.count(outer_loops(kernel)));
    if (lanes == 1) return emit_loop(out, "", "count", slots, 1);
    out.line("const {} packs = {} ? count / {} : 0;", out.index_type(),
             Packing(kernel, lanes).guard(), lanes);
    emit_loop(out, "", "packs", slots, lanes);
    emit_loop(out, fmt::format("packs * {}", lanes), "count", choose_single_slots(kernel), 1);
  });
  return {.granule = kThreads * slots * lanes, .threads = kThreads};
}

}  // namespace jit::codegen::cuda
