#include "codegen/loop_nest.h"

#include "ir/band.h"

namespace jit::codegen {
namespace {

/// Longer parts would be loaded lane by lane.
constexpr std::int64_t kLongestUnevenPart = 4;

/// The quotients that hold an index, inner ones first.
void list_quotients(const Size& size, std::vector<Size::Factor>& found) {
  for (const Size::Term& term : size.terms()) {
    for (const Size::Factor& factor : term.factors) {
      for (const Size& operand : factor.operands) list_quotients(operand, found);
      if (factor.operands.size() == 2 && factor.operands[0].has_indices()) found.push_back(factor);
    }
  }
}

std::size_t count_quotients(const Sizes& sizes) {
  std::vector<Size::Factor> found;
  for (const Size& size : sizes) list_quotients(size, found);
  return found.size();
}

std::optional<Size> exact_quotient(const Size& a, const Size& b) {
  const auto [quotient, rest] = long_division(a, b);
  return rest == 0 && quotient.is_nonnegative() ? std::optional(quotient) : std::nullopt;
}

}  // namespace

LoopNest::LoopNest(ir::KernelOp op, bool is_sweep, Sizes expressions, bool may_split_unevenly)
    : loops_(op.getLoops()),
      is_inner_(loops_.size()),
      has_rows_(!op.getInner().empty()),
      is_sweep_(is_sweep),
      keeps_order_(ir::band_of(op)),
      translation_(identity_map(loops_.size())) {
  for (const std::int64_t loop : op.getInner()) is_inner_[loop] = true;
  std::erase_if(expressions, [](const Size& size) { return count_quotients({size}) == 0; });
  for (std::size_t i = 0; i < expressions.size();) {
    if (!split_for(expressions[i], expressions)) ++i;
  }
  if (may_split_unevenly && !keeps_order_) split_last_loop(expressions);
}

bool LoopNest::Excess::concerns(const Size& offset) const {
  return llvm::any_of(ir::indices_in({index}), [&](std::int64_t loop) {
    return llvm::is_contained(ir::indices_in({offset}), loop);
  });
}

bool LoopNest::split_for(const Size& expression, Sizes& expressions) {
  std::vector<Size::Factor> quotients;
  list_quotients(expression, quotients);
  for (const auto& [unused, operands] : quotients) {
    const std::optional<ir::Affine> dividend = ir::as_affine(operands[0], loops_.size());
    for (std::size_t loop = 0; dividend && loop < loops_.size(); ++loop) {
      const Size& stride = dividend->strides[loop];
      const auto part = exact_quotient(operands[1], stride.is_nonnegative() ? stride : 0 - stride);
      if (part && try_split(loop, *part, expressions)) return true;
    }
  }
  return false;
}

/// Splits the loop into parts of that length, if they come out even and fewer quotients remain.
bool LoopNest::try_split(std::size_t loop, const Size& part, Sizes& expressions) {
  const std::optional<Size> parts = exact_quotient(loops_[loop], part);
  if (!parts || *parts == 1 || part == 1 || (is_sweep_ && is_inner_[loop])) return false;
  auto [loops, map] = split(loop, *parts, part);
  Sizes simpler = ir::compose(expressions, map);
  for (Size& expression : simpler) expression = ir::simplify_within(expression, loops);
  if (count_quotients(simpler) >= count_quotients(expressions)) return false;
  expressions = std::move(simpler);
  adopt(loop, std::move(loops), map);
  return true;
}

/// Strided windows leave quotients such as `(i + 1) / 2` on the way back. With i as `2 * p + r`,
/// what remains of them is the same for every p.
void LoopNest::split_last_loop(const Sizes& expressions) {
  std::optional<std::size_t> last;
  for (std::size_t loop = 0; loop < loops_.size(); ++loop) {
    if (!is_inner_[loop] && loops_[loop] != 1) last = loop;
  }
  std::vector<Size::Factor> quotients;
  for (const Size& expression : expressions) list_quotients(expression, quotients);
  for (const auto& [unused, operands] : quotients) {
    const std::optional<ir::Affine> dividend = ir::as_affine(operands[0], loops_.size());
    const std::int64_t part = operands[1].constant().value_or(0);
    if (!last || !dividend || dividend->strides[*last] != 1 || part < 2 ||
        part > kLongestUnevenPart || loops_[*last].constant().value_or(INT64_MAX) <= 2 * part) {
      continue;
    }
    auto [loops, map] = split(*last, ceil_div(loops_[*last], part), part);
    excess_ = {map[*last], loops_[*last]};
    return adopt(*last, std::move(loops), map);
  }
}

std::pair<Sizes, Sizes> LoopNest::split(std::size_t loop, const Size& parts,
                                        const Size& part) const {
  const auto after = static_cast<std::ptrdiff_t>(loop) + 1;
  Sizes loops = loops_;
  loops[loop] = parts;
  loops.insert(loops.begin() + after, part);
  Sizes map = identity_map(loops.size());
  map[loop] = map[loop] * part + map[loop + 1];
  map.erase(map.begin() + after);
  return {loops, map};
}

void LoopNest::adopt(std::size_t loop, Sizes loops, const Sizes& map) {
  loops_ = std::move(loops);
  is_inner_.insert(is_inner_.begin() + static_cast<std::ptrdiff_t>(loop),
                   static_cast<bool>(is_inner_[loop]));
  translation_ = ir::compose(translation_, map);
}

Size LoopNest::translate(const Size& expression) const {
  if (translation_.size() == loops_.size()) return expression;
  return ir::simplify_within(expression.at(translation_), loops_);
}

Size LoopNest::count(bool inner) const {
  Size count = 1;
  for (std::size_t loop = 0; loop < loops_.size(); ++loop) {
    if (is_inner_[loop] == inner) count = count * loops_[loop];
  }
  return count;
}

int LoopNest::add_access(int buffer, const Size& affine_offset) {
  const auto [entry, is_new] = positions_.try_emplace({buffer, affine_offset}, patterns_.size());
  if (is_new) patterns_.push_back({buffer, ir::as_affine(affine_offset, loops_.size()).value()});
  return entry->second;
}

int LoopNest::count_unit_strides(std::optional<std::size_t> loop) const {
  if (keeps_order_) return 0;
  return static_cast<int>(llvm::count_if(patterns_, [&](const Pattern& pattern) {
    const Sizes& strides = pattern.index.strides;
    const auto runs_along = [&](std::size_t each) { return is_inner_[each] && strides[each] != 0; };
    return loop && pattern.buffer >= 0 && strides[*loop] == 1 &&
           llvm::any_of(llvm::seq(loops_.size()), runs_along);
  }));
}

/// A graph without views thus becomes one flat loop, whatever its rank.
std::vector<LoopNest::Merged> LoopNest::merge(bool inner) const {
  auto order = llvm::filter_to_vector(llvm::seq(loops_.size()), [&](std::size_t loop) {
    return is_inner_[loop] == inner && loops_[loop] != 1;
  });
  std::ranges::sort(order, {},
                    [&](std::size_t loop) { return std::pair(count_unit_strides(loop), loop); });

  std::vector<Merged> merged;
  for (const std::size_t loop : order) {
    const auto crosses_evenly = [&](const Pattern& pattern) {
      const Sizes& strides = pattern.index.strides;
      return strides[*merged.back().innermost] == strides[loop] * loops_[loop];
    };
    if (merged.empty() || !llvm::all_of(patterns_, crosses_evenly)) merged.push_back({1, loop});
    merged.back() = {merged.back().extent * loops_[loop], loop};
  }
  if (merged.empty()) merged.push_back({1, std::nullopt});
  return merged;
}

Sizes LoopNest::finish(Kernel& kernel) const {
  std::vector<Merged> merged = merge(false);
  if (has_rows_) {
    const std::vector<Merged> inner = merge(true);
    const std::optional<std::size_t> across = merged.back().innermost;
    const std::optional<std::size_t> along = inner.back().innermost;
    // What all neighbouring rows share, lanes across them can read as well as lanes along one.
    const auto shared = llvm::count_if(patterns_, [&](const Pattern& pattern) {
      const Sizes& strides = pattern.index.strides;
      return across && along && pattern.buffer >= 0 && strides[*across] == 0 &&
             strides[*along] == 1;
    });
    const int count_across = count_unit_strides(across);
    const bool is_across = count_across > 0 && count_across > count_unit_strides(along) - shared;
    kernel.kind = is_sweep_   ? Kernel::Kind::sweep
                  : is_across ? Kernel::Kind::column_reduction
                              : Kernel::Kind::row_reduction;
    kernel.inner_loops = static_cast<int>(inner.size());
    llvm::append_range(merged, inner);
  }

  Sizes arguments;
  const auto quantity = [&](const Size& size) -> Quantity {
    if (const std::optional<std::int64_t> value = size.constant()) return {*value, false};
    if (!llvm::is_contained(arguments, size)) arguments.push_back(size);
    return {llvm::find(arguments, size) - arguments.begin(), true};
  };
  Sizes extents;
  for (const Merged& loop : merged) {
    extents.push_back(loop.extent);
    kernel.extents.push_back(quantity(loop.extent));
  }
  for (const auto& [buffer, index] : patterns_) {
    Sizes strides;
    for (const Merged& loop : merged)
      strides.push_back(loop.innermost ? index.strides[*loop.innermost] : 0);
    Access& access = kernel.accesses.emplace_back(buffer, quantity(index.offset));
    for (const Size& stride : strides) access.strides.push_back(quantity(stride));
    access.is_dense = index.offset == 0 && strides == dense_strides(extents);
  }
  kernel.size_count = static_cast<int>(arguments.size());
  return arguments;
}

}  // namespace jit::codegen
