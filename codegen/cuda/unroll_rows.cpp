#include "codegen/cuda/unroll_rows.h"

#include <algorithm>
#include <span>

#include "codegen/builder.h"
#include "codegen/cuda/packing.h"

namespace jit::codegen::cuda {
namespace {

/// A pack of each must fit the registers.
constexpr std::int64_t kMostTransfers = 32;

/// Nothing unless each step along a row moves each access by a known amount.
std::optional<std::int64_t> static_length(const Kernel& kernel) {
  const auto is_static = [&](const Access& access) {
    const auto steps = std::span(access.strides).last(kernel.inner_loops);
    return std::ranges::all_of(steps, [&](const Quantity& step) {
      return step.is(0) || (!step.is_argument && !access.offset.is_argument);
    });
  };
  if (!std::ranges::all_of(kernel.accesses, is_static)) return std::nullopt;
  return count_of(kernel, inner_loops(kernel));
}

bool is_dense(const Access& access, const std::vector<Quantity>& extents) {
  std::int64_t stride = 1;
  for (std::size_t loop = extents.size(); loop-- > 0; stride *= extents[loop].value) {
    if (!access.strides[loop].is(stride) || (loop > 0 && extents[loop].is_argument)) return false;
  }
  return access.offset.is(0);
}

class Unroller {
 public:
  Unroller(const Kernel& kernel, std::int64_t length)
      : kernel_(kernel), copies_(length, std::vector<int>(kernel.body.size())) {}

  Kernel run() {
    flat_ = {.buffers = kernel_.buffers,
             .size_count = kernel_.size_count,
             .extents = {kernel_.extents.begin(), kernel_.extents.end() - kernel_.inner_loops},
             .accesses = {},
             .body = {},
             .stores = {}};
    for (std::size_t i = 0; i < kernel_.body.size(); ++i) {
      for (std::int64_t step = 0; step < std::ssize(copies_); ++step)
        copies_[step][i] = copy_at(step, kernel_.body[i]);
    }
    flat_.body = builder_.instructions();
    for (const auto& [access, value, offset, condition, is_per_row] : kernel_.stores) {
      for (std::int64_t step = 0; step < (is_per_row ? 1 : std::ssize(copies_)); ++step) {
        flat_.stores.push_back({access_at(step, access), value_at(step, value),
                                value_at(step, offset), value_at(step, condition)});
      }
    }
    return std::move(flat_);
  }

 private:
  int value_at(std::int64_t step, int value) const { return value < 0 ? -1 : copies_[step][value]; }

  /// What does not vary along the row comes out equal at each step, and is then there only once.
  int copy_at(std::int64_t step, Instruction instruction) {
    if (instruction.prim == Prim::reduce) {
      Value total = builder_.constant(identity_of(instruction));
      for (const std::vector<int>& values : copies_) {
        total = apply(static_cast<Prim>(instruction.immediate), total,
                      {&builder_, values[instruction.operands[0]]});
      }
      return total.id;
    }
    for (int& operand : instruction.operands) operand = value_at(step, operand);
    if (instruction.prim == Prim::load || instruction.prim == Prim::iota)
      instruction.immediate = access_at(step, static_cast<int>(instruction.immediate));
    return builder_.add(instruction).id;
  }

  int access_at(std::int64_t step, int id) {
    Access access = kernel_.accesses[id];
    for (; access.strides.size() > flat_.extents.size(); access.strides.pop_back()) {
      const std::int64_t extent = kernel_.extents[access.strides.size() - 1].value;
      access.offset.value += step % extent * access.strides.back().value;
      step /= extent;
    }
    access.is_dense = is_dense(access, flat_.extents);
    const auto place = std::ranges::find(flat_.accesses, access) - flat_.accesses.begin();
    if (place == std::ssize(flat_.accesses)) flat_.accesses.push_back(std::move(access));
    return static_cast<int>(place);
  }

  const Kernel& kernel_;
  Kernel flat_;
  Builder builder_;
  /// For each step along the row, what each instruction has become.
  std::vector<std::vector<int>> copies_;
};

bool moves_only_packs(const Kernel& kernel) {
  const int lanes = widest_pack(kernel);
  const Quantity& row = kernel.extents.back();
  if (lanes == 1 || (!row.is_argument && row.value % lanes != 0)) return false;
  const Packing packing(kernel, lanes);
  const std::vector<Transfer> all = transfers(kernel);
  return std::ssize(all) <= kMostTransfers && std::ranges::all_of(all, [&](const Transfer& each) {
           return packing.covers(each) ||
                  (each.access.strides.back().is(0) && !packing.varies(each.offset));
         });
}

}  // namespace

std::optional<Kernel> unroll_rows(const Kernel& kernel) {
  if (kernel.kind != Kernel::Kind::column_reduction) return std::nullopt;
  const std::int64_t length = static_length(kernel).value_or(0);
  if (length == 0 || length > kMostTransfers) return std::nullopt;
  Kernel flat = Unroller(kernel, length).run();
  return moves_only_packs(flat) ? std::optional(std::move(flat)) : std::nullopt;
}

}  // namespace jit::codegen::cuda
