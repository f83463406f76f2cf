#include "codegen/cuda/packing.h"

#include <algorithm>

#include "codegen/cuda/function.h"

namespace jit::codegen::cuda {
namespace {

template <class Needs>
Needs together(Needs a, const Needs& b) {
  if (!a || !b) return std::nullopt;
  a->insert(b->begin(), b->end());
  return a;
}

}  // namespace

Packing::Packing(const Kernel& kernel, int lanes)
    : kernel_(kernel), lanes_(lanes), varies_(varies_with(kernel, kernel.extents.size() - 1)) {
  multiples_.reserve(kernel.body.size());
  for (const Instruction& instruction : kernel.body) multiples_.push_back(needs(instruction));
}

Packing::Needs Packing::needs(const std::vector<Quantity>& terms) const {
  std::set<Quantity> arguments;
  for (const Quantity& term : terms) {
    if (term.is_argument) {
      arguments.insert(term);
    } else if (term.value % lanes_ != 0) {
      return std::nullopt;
    }
  }
  return arguments;
}

Packing::Needs Packing::needs(const Instruction& offset) const {
  if (offset.dtype != int64) return std::nullopt;
  const auto operand = [&](int i) { return multiples_[offset.operands[i]]; };
  switch (offset.prim) {
    case Prim::constant: return needs({Quantity{static_cast<std::int64_t>(offset.immediate)}});
    case Prim::iota: {
      const Access& access = kernel_.accesses[offset.immediate];
      return together(needs(access.strides), needs({access.offset}));
    }
    case Prim::add:
    case Prim::subtract: return together(operand(0), operand(1));
    case Prim::multiply: return operand(1) ? operand(1) : operand(0);
    case Prim::select: return together(operand(1), operand(2));
    default: return std::nullopt;
  }
}

Packing::Needs Packing::needs(const Transfer& transfer) const {
  const auto& [access, offset, condition] = transfer;
  if (lanes_ == 1 || !access.strides.back().is(1) || varies(offset) || varies(condition))
    return std::nullopt;
  std::vector<Quantity> terms = access.strides;
  terms.back() = access.offset;
  return offset < 0 ? needs(terms) : together(needs(terms), multiples_[offset]);
}

bool Packing::covers_any() const {
  return std::ranges::any_of(transfers(kernel_), [&](const Transfer& t) { return covers(t); });
}

std::string Packing::guard() const {
  std::set<std::string> conditions;
  std::set<Quantity> sizes;
  // The only loop of a pointwise kernel may end in single elements.
  if (kernel_.extents.size() > 1 && kernel_.extents.back().is_argument)
    sizes.insert(kernel_.extents.back());
  for (const Transfer& transfer : transfers(kernel_)) {
    Needs arguments = needs(transfer);
    if (!arguments) continue;
    sizes.merge(*arguments);
    const int buffer = transfer.access.buffer;
    conditions.insert(fmt::format("(u64)b{} % {} == 0", buffer,
                                  lanes_ * itemsize(kernel_.buffers[buffer].dtype)));
  }
  for (const Quantity& size : sizes)
    conditions.insert(fmt::format("{} % {} == 0", spell(size), lanes_));
  return fmt::format("{}", fmt::join(conditions, " && "));
}

int widest_pack(const Kernel& kernel) {
  const int widest = widest_along(kernel, kernel.extents.size() - 1);
  return widest == 0 ? 1 : affordable_copies(kernel, kPackBytes / widest);
}

}  // namespace jit::codegen::cuda
