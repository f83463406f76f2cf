// A row reduction. The range counts rows, and the lanes lie along the last inner loop:
//
//     for each row:
//       for each pass:
//         for each block of the row:
//           for each strip of the block's lines: the elements, into vectors of accumulators
//           the accumulators' lanes, into scalar totals
//         what follows from the totals
//
// The order of a sum depends only on the row's shape, so threads cannot change its bits.

#include "codegen/cpu/accumulator.h"
#include "codegen/cpu/dataflow.h"
#include "codegen/cpu/emitters.h"
#include "codegen/cpu/kept_values.h"
#include "codegen/cpu/tiling.h"

namespace jit::codegen::cpu {
namespace {

/// The most that one lane of a float sum takes in before it is merged into the total.
constexpr std::int64_t kStripsInBlock = 64;

/// The processor's own prefetching runs ahead of shorter rows.
constexpr std::int64_t kShortestPrefetchedRow = 128;

class RowEmitter {
 public:
  explicit RowEmitter(Frame& frame)
      : frame_(frame),
        kernel_(frame.kernel),
        ir_(frame.ir),
        last_(kernel_.extents.size() - 1),
        line_loops_{kernel_.outer_loops(), last_},
        schedule_(schedule(kernel_)),
        body_(frame, last_, choose_lanes(kernel_, frame.machine, last_)),
        kept_(frame, schedule_, body_) {}

  void run() {
    streaming_ = streams(frame_, body_.lanes());
    if (!schedule_.passes.back().reductions.empty() && streaming_ != ir_.getFalse()) {
      // Shifting the strips into alignment would change the order of a sum.
      streaming_ = ir_.CreateAnd(streaming_, lines_are_aligned(frame_, body_.lanes()));
    }
    loop(ir_, "row", {frame_.begin(), frame_.end(), 1, false}, [&](llvm::Value* row) {
      row_ = row;
      row_offsets_ = frame_.advance(frame_.origin(), Loops{0, kernel_.outer_loops()}, row);
      body_.emit_scalars(schedule_.before, row_offsets_);
      for (std::size_t pass = 0; pass < schedule_.passes.size(); ++pass) {
        emit_pass(pass);
        body_.emit_scalars(schedule_.passes[pass].after, row_offsets_);
      }
      body_.store(true, row_offsets_, body_.first_lane(), ir_.getFalse());
    });
  }

 private:
  /// Several short lines, or part of a long one.
  struct BlockShape {
    std::int64_t lines = kOneBlock;
    std::int64_t columns = kOneBlock;
  };

  BlockShape block_shape(const std::vector<int>& reductions) const {
    if (llvm::none_of(reductions, [&](int i) { return is_float_sum(kernel_.body[i]); })) return {};
    const auto [length, is_unknown] = kernel_.extents.back();
    const std::int64_t columns = kStripsInBlock * body_.lanes();
    const std::int64_t taken = is_unknown ? columns : std::max<std::int64_t>(length, body_.lanes());
    return {std::max<std::int64_t>(columns / taken, 1), columns};
  }

  void emit_pass(std::size_t pass) {
    const std::vector<int>& reductions = schedule_.passes[pass].reductions;
    std::vector<Accumulator> totals;
    Values results;
    accumulators_.clear();
    for (const int i : reductions) {
      accumulators_.emplace_back(frame_, kernel_.body[i], body_.lanes(), false);
      results.push_back(totals.emplace_back(frame_, kernel_.body[i], 1, true).empty_total());
    }
    const BlockShape shape = block_shape(reductions);
    const Range all_lines{frame_.number(0), frame_.count(line_loops_)};
    const Range all_columns{frame_.number(0), frame_.extent(last_)};
    results = for_each_block(
        frame_, all_lines, shape.lines, results, [&](const Range& lines, const Values& before) {
          return for_each_block(frame_, all_columns, shape.columns, before,
                                [&](const Range& columns, Values sums) {
                                  const Values block = emit_block(pass, lines, columns);
                                  for (auto [total, sum, lanes] : llvm::zip(totals, sums, block))
                                    sum = total.merge(sum, total.across_lanes(lanes));
                                  return sums;
                                });
        });
    for (auto [i, total, result] : llvm::zip(reductions, totals, results))
      body_.define(i, total.result(result));
  }

  Values emit_block(std::size_t pass, const Range& lines, const Range& columns) {
    const Schedule::Pass& scheduled = schedule_.passes[pass];
    const bool is_last = pass + 1 == schedule_.passes.size();
    Values identities;
    for (Accumulator& accumulator : accumulators_) identities.push_back(accumulator.identity());
    return loop(ir_, "line", lines, identities, [&](llvm::Value* line, const Values& before) {
      const Offsets offsets = frame_.advance(row_offsets_, line_loops_, line);
      body_.emit_scalars(scheduled.elements, offsets);
      Cut cut = cut_of(kernel_.extents.back(), body_.lanes());
      if (is_last && scheduled.reductions.empty()) {
        llvm::Value* position = frame_.add(frame_.multiply(row_, frame_.count(line_loops_)), line);
        cut = aligned(frame_, cut, frame_.multiply(position, frame_.extent(last_)), streaming_);
      }
      return for_each_strip(frame_, columns, cut, before, [&](const Strip& strip, Values so_far) {
        if (pass == prefetching_pass()) body_.prefetch(offsets, strip, kernel_.outer_loops() - 1);
        kept_.emit_pass(pass, line, offsets, strip);
        so_far = accumulate(scheduled.reductions, strip, so_far);
        if (is_last) body_.store(false, offsets, strip, streaming_);
        return so_far;
      });
    });
  }

  Values accumulate(const std::vector<int>& reductions, const Strip& strip, Values so_far) {
    if (reductions.empty()) return so_far;
    Values operands;
    for (const int i : reductions) operands.push_back(body_.vector(kernel_.body[i].operands[0]));
    operands = when(ir_, "partial", ir_.CreateNot(strip.is_whole), Odds::rare, operands, [&] {
      Values masked;
      for (auto [i, accumulator, x] : llvm::zip(reductions, accumulators_, operands)) {
        llvm::Value* in_use =
            body_.vectors().first_lanes(strip.partial_count, kernel_.body[i].dtype);
        masked.push_back(ir_.CreateSelect(in_use, x, accumulator.identity()));
      }
      return masked;
    });
    for (auto [accumulator, value, x] : llvm::zip(accumulators_, so_far, operands))
      value = accumulator.combine(value, x);
    return so_far;
  }

  /// Memory would be idle in all passes but the first, and longest in the costliest.
  std::optional<std::size_t> prefetching_pass() const {
    const auto [length, is_unknown] = kernel_.extents.back();
    if (schedule_.passes.size() < 2 || (!is_unknown && length < kShortestPrefetchedRow))
      return std::nullopt;
    std::size_t best = 1;
    for (std::size_t pass = 2; pass + 1 < schedule_.passes.size(); ++pass) {
      if (kept_.cost(pass) > kept_.cost(best)) best = pass;
    }
    return best;
  }

  Frame& frame_;
  const Kernel& kernel_;
  llvm::IRBuilder<>& ir_;
  std::size_t last_;
  Loops line_loops_;  // the inner loops but the last
  Schedule schedule_;
  Body body_;
  KeptValues kept_;

  llvm::Value* streaming_ = nullptr;
  llvm::Value* row_ = nullptr;
  Offsets row_offsets_;
  std::vector<Accumulator> accumulators_;  // of the current pass
};

}  // namespace

int emit_rows(Frame& frame) {
  RowEmitter(frame).run();
  return 1;
}

}  // namespace jit::codegen::cpu
