#include "codegen/cuda/team.h"

#include <algorithm>
#include <bit>

#include "codegen/cuda/packing.h"
#include "codegen/cuda/tune.h"

namespace jit::codegen::cuda {
namespace {

constexpr int kSmallBlock = 128;
constexpr int kUsualBlock = 256;
/// Its threads can still have 128 registers each.
constexpr int kLargeBlock = 512;
/// What a thread may hold from one pass to the next.
constexpr int kKeptRegisters = 32;
/// So many threads fill any GPU.
constexpr std::int64_t kManyThreads = 1 << 18;

/// The least power of two that is at least `wanted`, within bounds.
int power_of_two(std::int64_t wanted, int least, int most) {
  const auto bounded = static_cast<unsigned>(std::clamp<std::int64_t>(wanted, 1, most));
  return std::clamp(static_cast<int>(std::bit_ceil(bounded)), std::min(least, most), most);
}

bool runs_along_columns(const Kernel& kernel) {
  if (kernel.kind != Kernel::Kind::sweep) return kernel.kind == Kernel::Kind::column_reduction;
  int lead = 0;
  for (const Transfer& transfer : transfers(kernel)) {
    const std::vector<Quantity>& strides = transfer.access.strides;
    lead += int{strides[kernel.outer_loops() - 1].is(1)} - int{strides.back().is(1)};
  }
  return lead > 0;
}

/// A pack may not straddle two runs of the last loop. One symbolic loop is seen to at run time.
int choose_lanes(const Kernel& kernel) {
  const auto [extent, is_argument] = kernel.extents.back();
  if (kernel.inner_loops == 0 || (is_argument && kernel.inner_loops > 1)) return 1;
  const auto suits = [&](int lanes) {
    return (is_argument || extent % lanes == 0) && Packing(kernel, lanes).covers_any();
  };
  int lanes = widest_pack(kernel);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  return lanes;
}

class Chooser {
 public:
  Chooser(const Kernel& kernel, int kept_registers)
      : kernel_(kernel),
        kept_registers_(kept_registers),
        rows_(count_of(kernel, outer_loops(kernel))),
        length_(count_of(kernel, inner_loops(kernel))) {}

  Team for_rows() const {
    Team team{.lanes = choose_lanes(kernel_)};
    const int pack_bytes =
        team.lanes * std::max(widest_along(kernel_, kernel_.extents.size() - 1), 1);
    const int sector = std::min(kSectorBytes / pack_bytes, tune("T_LEAST", 4));
    if (kernel_.kind == Kernel::Kind::sweep) {
      // A thread's elements are neighbours here, and a warp scans without a barrier.
      team.slots = slots_for(tune("T_SCAN", 8), team.lanes);
      fit(team, 1, std::max(enough_for_rows(kUsualBlock), kWarp));
    } else if (!length_) {
      team.slots = slots_for(kept_registers_ > 2 ? 8 : tune("T_SYMBOLIC", 16), team.lanes);
      fit(team, sector, tune("T_SYMBOLIC_BLOCK", kUsualBlock));
    } else if (kept_registers_ == 0) {
      team.slots = slots_for(tune("T_SUM", 16), team.lanes);
      fit(team, sector, std::max(enough_for_rows(kLargeBlock), tune("T_SUM_TEAM", kWarp)));
    } else {
      team.slots = slots_for(tune("T_KEPT", 8), team.lanes);
      fit(team, sector, kLargeBlock);
    }
    team.threads = std::max(team.most_size, tune("T_BLOCK", kSmallBlock));
    return team;
  }

  Team for_columns() const {
    // With few columns, narrower strips of them make for more blocks.
    const int strip = rows_.value_or(0) >= 4096 ? kWarp : tune("T_STRIP", 16);
    const auto [width, is_argument] = kernel_.extents[kernel_.outer_loops() - 1];
    const int columns = power_of_two(is_argument ? strip : width, 1, strip);
    const int block = length_.value_or(0) >= 1024 ? kLargeBlock : kUsualBlock;
    Team team{.slots = slots_for(tune("T_COLUMN", 8), 1), .is_interleaved = true};
    fit(team, 1, kept_registers_ > 0 ? block / columns : enough_for_rows(block / columns));
    team.threads = std::max(team.most_size * columns, kUsualBlock);
    return team;
  }

 private:
  int slots_for(int elements, int lanes) const {
    return std::max(affordable_copies(kernel_, elements) / lanes, 1);
  }

  /// The size, up to `most`, at which the teams of all rows fill the GPU.
  int enough_for_rows(int most) const {
    return power_of_two(tune("T_MANY", kManyThreads) / std::max<std::int64_t>(rows_.value_or(1), 1),
                        1, most);
  }

  /// Sizes the team. If a static row can be one chunk, gives it just the slots for that.
  void fit(Team& team, int least, int most) const {
    if (!length_) {
      team.least_size = std::min(least, most);
      team.most_size = most;
      return;
    }
    const std::int64_t packs = ceil_div(*length_, team.lanes);
    const int usual = team.slots + team.slots / 2;
    const int size =
        power_of_two(ceil_div(packs, usual), power_of_two(packs / 2 + 1, 1, least), most);
    team.least_size = team.most_size = size;
    const int keepable =
        kept_registers_ > 0 ? slots_for(kKeptRegisters, team.lanes) / kept_registers_ : 0;
    if (const std::int64_t slots = ceil_div(packs, size); slots <= std::max(usual, keepable))
      team.slots = std::max(static_cast<int>(slots), 1);
  }

  const Kernel& kernel_;
  int kept_registers_;
  std::optional<std::int64_t> rows_;
  std::optional<std::int64_t> length_;
};

}  // namespace

bool is_scatter(const Kernel& kernel) {
  if (kernel.kind != Kernel::Kind::sweep) return false;
  const auto reads_output = [&](const Instruction& instruction) {
    return instruction.prim == Prim::load &&
           kernel.buffers[kernel.accesses[instruction.immediate].buffer].is_output;
  };
  return std::ranges::any_of(kernel.body, reads_output) ||
         std::ranges::any_of(kernel.stores, [](const Kernel::Store& s) { return s.offset >= 0; });
}

Team choose_team(const Kernel& kernel, int kept_registers) {
  if (is_scatter(kernel)) return {.threads = kSmallBlock};
  const Chooser chooser(kernel, kept_registers);
  return runs_along_columns(kernel) ? chooser.for_columns() : chooser.for_rows();
}

}  // namespace jit::codegen::cuda
