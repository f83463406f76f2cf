// A kernel whose rows are short, such as the windows of a pool. The range counts rows, and each
// lane has one of its own, which it reduces in registers:
//
//     for each line of rows:
//       for each strip of the line:
//         for each pass, for each step along the row: the elements, into accumulators
//         the stores for each row
//
// Most strips are whole, and lie where no pad has any effect. They get a second copy of the code,
// which is unrolled and tests nothing. Both take the elements in one order, so their bits agree.

#include "codegen/cpu/short_rows.h"

#include <llvm/ADT/SetVector.h>

#include "codegen/cpu/accumulator.h"
#include "codegen/cpu/body.h"
#include "codegen/cpu/dataflow.h"
#include "codegen/schedule.h"

namespace jit::codegen::cpu {
namespace {

/// In vector instructions. More only compile slowly, as the processor hides what loops cost.
constexpr std::int64_t kLargestUnrolledLoop = 112;
constexpr std::int64_t kLargestUnrolledNest = 64;
constexpr int kCostOfFloatExtreme = 5;

class ShortRowEmitter {
 public:
  ShortRowEmitter(Frame& frame, const ShortRows& rows)
      : frame_(frame),
        kernel_(frame.kernel),
        ir_(frame.ir),
        loop_(kernel_.outer_loops() - 1),
        schedule_(schedule(kernel_)),
        interleaves_(rows.interleaves),
        body_(frame, loop_, rows.lanes, Body::Bounds::as_vectors),
        is_arithmetic_(find_arithmetic(kernel_)),
        depths_(kernel_.body.size()) {
    for (std::size_t loop = loop_ + 1; loop < kernel_.extents.size(); ++loop) {
      for (const auto [i, differs] : llvm::enumerate(differs_along(kernel_, loop))) {
        if (differs) depths_[i] = loop;
      }
    }
    llvm::copy_if(find_bounds(kernel_), std::back_inserter(borders_),
                  [&](const Bound& bound) { return is_border(bound); });
  }

  int run() {
    const Lines lines(frame_, loop_, body_.lanes(), body_.lanes());
    lines.for_each([&](const Lines::Line& line) {
      body_.emit_scalars(schedule_.before, line.offsets);
      for_each_strip(frame_, line.columns, lines.cut(),
                     [&](const Strip& strip) { emit_strip(line.offsets, strip); });
    });
    return lines.granule();
  }

 private:
  /// Whether the bound holds but near the ends of some long loop, and its extremes in a strip are
  /// easy to find.
  bool is_border(const Bound& bound) const {
    const std::vector<Quantity>& strides = kernel_.accesses[bound.access].strides;
    const auto is_long = [&](std::size_t loop) {
      const Quantity& extent = kernel_.extents[loop];
      return !strides[loop].is(0) && (extent.is_argument || extent.value > kLongestShuffledStride);
    };
    return bound.shift < 0 && !body_.is_wide(bound.limit) &&
           llvm::is_contained(schedule_.before, bound.limit) &&
           (schedule_.varies[bound.condition] || body_.is_wide(bound.condition)) &&
           llvm::none_of(llvm::drop_begin(strides, loop_), std::mem_fn(&Quantity::is_argument)) &&
           llvm::any_of(llvm::seq(loop_ + 1), is_long);
  }

  llvm::Value* is_interior(const Offsets& line, const Strip& strip) {
    llvm::Value* all = strip.is_whole;
    for (const Bound& bound : borders_) {
      const std::vector<Quantity>& strides = kernel_.accesses[bound.access].strides;
      std::int64_t least = 0;
      std::int64_t most = 0;
      for (std::size_t loop = loop_; loop < strides.size(); ++loop) {
        const std::int64_t steps = loop == loop_ ? body_.lanes() : kernel_.extents[loop].value;
        (strides[loop].value < 0 ? least : most) += strides[loop].value * (steps - 1);
      }
      llvm::Value* first = frame_.add(line[bound.access],
                                      frame_.multiply(strip.column, frame_.size(strides[loop_])));
      all = ir_.CreateAnd(
          {all, ir_.CreateICmpSGE(first, frame_.number(-least)),
           ir_.CreateICmpULT(frame_.add(first, frame_.number(most)), body_.scalar(bound.limit))});
    }
    return all;
  }

  bool has_interior() const {
    if (kernel_.body.size() > kLargestRepeatedBody) return false;
    const auto [length, is_unknown] = kernel_.extents[loop_];
    const bool has_sides =
        llvm::any_of(borders_, [&](const Bound& bound) { return body_.is_wide(bound.condition); });
    return is_unknown || (has_sides ? length > 2 * body_.lanes() : length >= body_.lanes());
  }

  void emit_strip(const Offsets& line, const Strip& strip) {
    if (!has_interior()) return emit_rows({line, strip, false, true});
    branch(ir_, "interior", is_interior(line, strip), [&](bool is_inside) {
      Strip known = strip;
      if (is_inside) known = {strip.column, ir_.getTrue(), frame_.number(body_.lanes())};
      if (!is_inside && borders_.empty()) known.is_whole = ir_.getFalse();
      emit_rows({line, known, is_inside, is_inside});
      return Values();
    });
  }

  /// One copy of a strip's code.
  struct Copy {
    const Offsets& line;
    Strip strip;
    bool is_interior;
    bool unrolls;
  };

  void emit(const Copy& copy, std::vector<int> instructions, const Offsets& at,
            bool with_scalars = true) {
    for (const Bound& bound : borders_) {
      if (copy.is_interior && std::erase(instructions, bound.condition) > 0)
        body_.assume(bound.condition);
    }
    if (with_scalars) body_.emit_scalars(instructions, at);
    body_.emit_vectors(instructions, at, copy.strip);
  }

  void emit_rows(const Copy& copy) {
    emit(copy, schedule_.before, copy.line, false);
    for (const Schedule::Pass& pass : schedule_.passes) {
      Values results;
      for (const int i : pass.reductions) results.push_back(accumulator(i).identity());
      results = emit_loop(copy, pass, loop_ + 1, copy.line, results);
      for (const auto [i, result] : llvm::zip(pass.reductions, results)) body_.define(i, result);
      emit(copy, pass.after, copy.line);
    }
    body_.store(true, copy.line, copy.strip, ir_.getFalse());
  }

  Accumulator accumulator(int i) { return {frame_, kernel_.body[i], body_.lanes(), false}; }

  bool is_worth_unrolling(const Schedule::Pass& pass, std::size_t depth) {
    const std::int64_t steps =
        llvm::cast<llvm::ConstantInt>(frame_.count({depth, kernel_.extents.size()}))
            ->getSExtValue();
    std::int64_t size = llvm::count_if(pass.elements, [&](int i) { return is_arithmetic_[i]; });
    size = std::max(size, std::ssize(pass.elements) / 8);  // indices take some code too
    for (const int i : pass.reductions)
      size += is_float(kernel_.body[i].dtype) && !is_float_sum(kernel_.body[i])
                  ? kCostOfFloatExtreme
                  : 1;
    size *= steps * std::max(body_.lanes() * 4 / frame_.machine.vector_bytes, 1);
    return size <=
           (depth + 1 == kernel_.extents.size() ? kLargestUnrolledLoop : kLargestUnrolledNest);
  }

  Values emit_loop(const Copy& copy, const Schedule::Pass& pass, std::size_t depth,
                   const Offsets& start, Values state) {
    const bool is_innermost = depth + 1 == kernel_.extents.size();
    const bool stores = is_innermost && &pass == &schedule_.passes.back();
    const bool gathers_stores = stores && interleaves_;
    std::vector<int> elements = pass.elements;
    std::erase_if(elements, [&](int i) { return depths_[i] != depth; });
    std::map<int, Values> gathered;

    const auto step = [&](llvm::Value* index, Values so_far) {
      const Offsets at = frame_.advance(start, depth, index);
      emit(copy, elements, at);
      if (!is_innermost) return emit_loop(copy, pass, depth + 1, at, so_far);
      for (auto [i, value] : llvm::zip(pass.reductions, so_far))
        value = accumulator(i).combine(value, body_.vector(kernel_.body[i].operands[0]));
      if (gathers_stores) {
        const std::vector<int> stored = stored_values(kernel_, false);
        for (const int i : llvm::SmallSetVector<int, 8>(stored.begin(), stored.end())) {
          if (i >= 0) gathered[i].push_back(body_.vector(i));
        }
      } else if (stores) {
        body_.store(false, at, copy.strip, ir_.getFalse());
      }
      return so_far;
    };
    if (!gathers_stores && !(copy.unrolls && is_worth_unrolling(pass, depth)))
      return loop(ir_, "step", {frame_.number(0), frame_.extent(depth), 1, false}, state, step);
    for (std::int64_t index = 0; index < kernel_.extents[depth].value; ++index)
      state = step(frame_.number(index), state);
    if (gathers_stores) body_.store_interleaved(gathered, start, copy.strip);
    return state;
  }

  Frame& frame_;
  const Kernel& kernel_;
  llvm::IRBuilder<>& ir_;
  std::size_t loop_;
  Schedule schedule_;
  bool interleaves_;
  Body body_;
  std::vector<bool> is_arithmetic_;
  /// For each instruction that varies along a row, the innermost loop that it varies along.
  std::vector<std::size_t> depths_;
  std::vector<Bound> borders_;
};

}  // namespace

int emit_short_rows(Frame& frame, const ShortRows& rows) {
  frame.count_in_units_of(rows.positions_per_row);
  return rows.positions_per_row * ShortRowEmitter(frame, rows).run();
}

}  // namespace jit::codegen::cpu
