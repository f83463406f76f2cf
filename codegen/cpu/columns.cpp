// A column reduction or a sweep. The range counts rows, and each lane has one of its own: they lie
// side by side along the last outer loop. Many are taken down together, a few steps at a time, so
// that memory is read in long runs:
//
//     for each band of neighbouring rows:
//       for each pass:
//         for each block of steps along the inner loops:
//           for each strip of the band:
//             for each step of the block: the elements, into accumulators
//             the accumulators, into the band's totals on the stack
//       for each strip: the stores for each row
//
// No lane meets another, so neither bands nor threads can change a result's bits.

#include "codegen/cpu/accumulator.h"
#include "codegen/cpu/body.h"
#include "codegen/cpu/dataflow.h"
#include "codegen/cpu/emitters.h"
#include "codegen/cpu/tiling.h"
#include "codegen/schedule.h"

namespace jit::codegen::cpu {
namespace {

constexpr std::int64_t kWidestBand = 4096;
/// In a band, each step of a block is a stream for the processor's prefetcher to follow.
constexpr std::int64_t kStreams = 8;
constexpr std::int64_t kMostStepsInBlock = 64;
/// A block of narrow lines is one short run of memory, which needs no prefetcher.
constexpr std::int64_t kNarrowBlock = 1024;

/// The fewest rows for a thread to take. Narrow bands read memory more slowly, but a few threads
/// should find work even if there is just one line of rows.
int share_for(const Kernel& kernel, int lanes) {
  if (lanes == 1) return 1;
  if (kernel.outer_loops() > 1) return 1024;
  const auto [length, is_unknown] = kernel.extents[0];
  return is_unknown ? 512
                    : static_cast<int>(std::clamp<std::int64_t>(length / 256 * 64, 128, 1024));
}

int lanes_for(const Kernel& kernel, const Machine& machine) {
  const std::size_t loop = kernel.outer_loops() - 1;
  const auto is_contiguous = [&](const Kernel::Store& store) {
    return kernel.accesses[store.access].strides[loop].is(1);
  };
  if (kernel.kind == Kernel::Kind::sweep && llvm::none_of(kernel.stores, is_contiguous)) return 1;
  return lanes_for_one_strip(kernel, machine).value_or(choose_lanes(kernel, machine, loop));
}

class ColumnEmitter {
 public:
  explicit ColumnEmitter(Frame& frame)
      : frame_(frame),
        kernel_(frame.kernel),
        ir_(frame.ir),
        loop_(kernel_.outer_loops() - 1),
        inner_{kernel_.outer_loops(), kernel_.extents.size()},
        schedule_(schedule(kernel_)),
        body_(frame, loop_, lanes_for(kernel_, frame.machine)),
        lines_(frame, loop_, body_.lanes(), share_for(kernel_, body_.lanes())) {}

  int run() {
    lay_out_band();
    lines_.for_each([&](const Lines::Line& line) {
      line_ = line.offsets;
      for_each_block(frame_, line.columns, band_width_, [&](const Range& band) {
        band_ = band;
        emit_band();
      });
    });
    return lines_.granule();
  }

 private:
  void lay_out_band() {
    std::vector<int> carried;
    for (const auto [i, instruction] : llvm::enumerate(kernel_.body)) {
      if (instruction.prim == Prim::reduce || instruction.prim == Prim::prefix_sum)
        carried.push_back(static_cast<int>(i));
    }
    const int lanes = body_.lanes();
    const auto [length, is_unknown] = kernel_.extents[loop_];
    constexpr std::int64_t bytes = sizeof(double);
    band_width_ = lanes == 1 ? 1 : kWidestBand;
    while (band_width_ > lanes && (band_width_ * bytes * std::ssize(carried) > kScratchBytes ||
                                   (!is_unknown && band_width_ >= 2 * length))) {
      band_width_ /= 2;
    }
    lay_out_block(steps_in_block());

    const auto* steps = llvm::dyn_cast<llvm::ConstantInt>(frame_.count(inner_));
    const bool has_many_blocks = steps == nullptr || steps->getSExtValue() > steps_in_block();
    for (const int i : carried) {
      totals_[i] = frame_.scratch(band_width_ * bytes);
      if (kernel_.body[i].prim == Prim::reduce)
        accumulators_.try_emplace(i, frame_, kernel_.body[i], lanes, has_many_blocks);
    }
  }

  std::int64_t steps_in_block() const {
    const auto is_stream = [&](const Access& access) {
      return access.buffer >= 0 && !access.strides.back().is(0) && !access.strides[loop_].is(0);
    };
    // What each tap of a window reads, the one before has brought into the cache.
    const auto is_read_again = [&](const Access& access) {
      return is_stream(access) && kernel_.inner_loops > 1 && loop_ > 0 &&
             access.strides[loop_ - 1].is(0);
    };
    if (band_width_ == body_.lanes() || llvm::any_of(kernel_.accesses, is_read_again))
      return kMostStepsInBlock;
    const std::int64_t steps =
        llvm::count_if(kernel_.accesses, is_stream) > 1 ? kStreams / 2 : kStreams;
    if (!stored_values(kernel_, false).empty()) return steps;
    return std::clamp(kNarrowBlock / band_width_, steps, kMostStepsInBlock);
  }

  /// A block is part of one loop and all of those within it, so that its steps need no divisions.
  void lay_out_block(std::int64_t steps) {
    for (cut_loop_ = inner_.end - 1; cut_loop_ > inner_.first; --cut_loop_) {
      const auto [length, is_unknown] = kernel_.extents[cut_loop_];
      if (is_unknown || length > steps || length == 0) break;
      steps /= length;
    }
    cut_length_ = steps;
  }

  void for_each_strip_of_band(llvm::function_ref<void(const Strip&)> body) {
    for_each_strip(frame_, band_, lines_.cut(), body);
  }

  /// Of a `reduce` or a `prefix_sum`.
  Vectors::Run total_of(int i, const Strip& strip) {
    const DType dtype = accumulators_.contains(i) ? accumulators_.at(i).total_dtype()
                                                  : running_dtype(kernel_.body[i].dtype);
    return body_.vectors().run_at(dtype, totals_.at(i), ir_.CreateSub(strip.column, band_.first));
  }

  void emit_band() {
    for (const Schedule::Pass& pass : schedule_.passes) {
      const std::vector<int> sums = prefix_sums_in(pass);
      if (!sums.empty() || !pass.reductions.empty())
        for_each_strip_of_band([&](const Strip& strip) { reset(pass.reductions, sums, strip); });
      const Loops around{inner_.first, cut_loop_};
      loop(ir_, "blocks", {frame_.number(0), frame_.count(around)}, [&](llvm::Value* position) {
        const Offsets start = frame_.advance(line_, around, position);
        const Range all_steps{frame_.number(0), frame_.extent(cut_loop_)};
        for_each_block(frame_, all_steps, cut_length_, [&](const Range& steps) {
          for_each_strip_of_band(
              [&](const Strip& strip) { emit_block(pass, start, steps, strip); });
        });
      });
    }
    const std::vector<int> stored = stored_values(kernel_, true);
    if (stored.empty()) return;
    for_each_strip_of_band([&](const Strip& strip) {
      emit_row_values(stored, strip);
      body_.store(true, line_, strip, ir_.getFalse());
    });
  }

  std::vector<int> prefix_sums_in(const Schedule::Pass& pass) const {
    std::vector<int> sums = pass.elements;
    std::erase_if(sums, [&](int i) { return kernel_.body[i].prim != Prim::prefix_sum; });
    return sums;
  }

  void reset(const std::vector<int>& reductions, const std::vector<int>& sums, const Strip& strip) {
    Vectors& vectors = body_.vectors();
    for (const int i : reductions)
      vectors.store(total_of(i, strip), accumulators_.at(i).empty_total(), false);
    for (const int i : sums) {
      const Vectors::Run total = total_of(i, strip);
      vectors.store(total, llvm::Constant::getNullValue(vectors.type(total.dtype)), false);
    }
  }

  /// Only totals are kept for a band. What else `roots` need of their rows is computed from those.
  void emit_row_values(const std::vector<int>& roots, const Strip& strip) {
    std::vector<int> needed = needed_for(kernel_, roots, [&](int i) {
      if (!accumulators_.contains(i)) return false;
      body_.define(i, accumulators_.at(i).result(body_.vectors().load(total_of(i, strip))));
      return true;
    });
    std::erase_if(needed, [&](int i) { return schedule_.varies[i]; });
    body_.emit_scalars(needed, line_);
    body_.emit_vectors(needed, line_, strip);
  }

  /// Runs `steps` of loop `depth`, and all of the loops within it.
  Values for_each_step(std::size_t depth, const Offsets& start, const Range& steps,
                       const Values& state,
                       llvm::function_ref<Values(const Offsets&, Values)> body) {
    return loop(ir_, "step", steps, state, [&](llvm::Value* step, const Values& carried) {
      const Offsets offsets = frame_.advance(start, depth, step);
      if (depth + 1 == inner_.end) return body(offsets, carried);
      return for_each_step(depth + 1, offsets,
                           {frame_.number(0), frame_.extent(depth + 1), 1, false}, carried, body);
    });
  }

  void emit_block(const Schedule::Pass& pass, const Offsets& start, const Range& steps,
                  const Strip& strip) {
    Vectors& vectors = body_.vectors();
    const bool is_last = &pass == &schedule_.passes.back();
    std::vector<int> roots = is_last ? stored_values(kernel_, false) : std::vector<int>();
    for (const int i : pass.reductions) roots.push_back(kernel_.body[i].operands[0]);
    emit_row_values(roots, strip);

    const std::vector<int> sums = prefix_sums_in(pass);
    Values state;
    for (const int i : pass.reductions) state.push_back(accumulators_.at(i).identity());
    for (const int i : sums) state.push_back(vectors.load(total_of(i, strip)));
    const auto running = [&](Values& all) { return llvm::drop_begin(all, pass.reductions.size()); };

    state =
        for_each_step(cut_loop_, start, steps, state, [&](const Offsets& offsets, Values carried) {
          for (const auto [i, sum] : llvm::zip(sums, running(carried))) body_.running_sum(i) = sum;
          body_.emit_scalars(pass.elements, offsets);
          body_.emit_vectors(pass.elements, offsets, strip);
          for (auto [i, so_far] : llvm::zip(pass.reductions, carried))
            so_far = accumulators_.at(i).combine(so_far, body_.vector(kernel_.body[i].operands[0]));
          for (auto [i, sum] : llvm::zip(sums, running(carried))) sum = body_.running_sum(i);
          if (is_last) body_.store(false, offsets, strip, ir_.getFalse());
          return carried;
        });

    for (const auto [i, block] : llvm::zip(pass.reductions, state)) {
      const Vectors::Run total = total_of(i, strip);
      vectors.store(total, accumulators_.at(i).merge(vectors.load(total), block), false);
    }
    for (const auto [i, sum] : llvm::zip(sums, running(state)))
      vectors.store(total_of(i, strip), sum, false);
  }

  Frame& frame_;
  const Kernel& kernel_;
  llvm::IRBuilder<>& ir_;
  std::size_t loop_;
  Loops inner_;
  Schedule schedule_;
  Body body_;
  Lines lines_;

  std::int64_t band_width_ = 1;
  /// A block takes `cut_length_` steps of this loop.
  std::size_t cut_loop_ = 0;
  std::int64_t cut_length_ = 1;
  std::map<int, Accumulator> accumulators_;
  std::map<int, llvm::Value*> totals_;

  Offsets line_;
  Range band_{};
};

}  // namespace

int emit_columns(Frame& frame) { return ColumnEmitter(frame).run(); }

}  // namespace jit::codegen::cpu
