#include "ir/overlap_add.h"

#include <numeric>

#include "ir/index_map.h"

namespace jit::ir {
namespace {

using mlir::Value;

Size index_of(std::size_t axis) { return Size::index(static_cast<int>(axis)); }

/// One term of an index: `step` times what counts to `length`.
struct Run {
  Size length;
  std::int64_t step;
};

/// `start` plus its runs.
struct Walk {
  Size start;
  std::vector<Run> runs{};
  /// Known to go as far as the end of the target, which the form of a quotient would not show.
  bool reaches_end = false;
};

/// Holds a value that has an axis for each run of each walk, in order. Each step leaves it with the
/// same adjoint and fewer runs, until it is the adjoint.
class Adjoint {
 public:
  Adjoint(mlir::OpBuilder& builder, mlir::Location location, const Sizes& target)
      : builder_(builder), location_(location), target_(target) {}

  Value of(Value value, const Sizes& indices) {
    arrange(value, indices);
    const auto has_windows = [](const Walk& walk) { return walk.runs.size() > 1; };
    while (llvm::any_of(walks_, has_windows)) add_windows();

    Sizes starts;
    std::vector<bool> covered;
    for (std::size_t axis = 0; axis < walks_.size(); ++axis) {
      dilate(axis, walks_[axis].runs[0].step);
      starts.push_back(walks_[axis].start);
      covered.push_back(walks_[axis].reaches_end && (0 - starts.back()).is_nonnegative());
    }
    return cast(builder_, location_, placed(value_, target_, starts, covered), dtype_of(value));
  }

 private:
  /// Sums over the axes that no index follows, and makes every step positive.
  void arrange(Value value, const Sizes& indices) {
    const Sizes& shape = shape_of(value);
    Sizes sources(shape.size(), 0);
    std::vector<bool> is_followed(shape.size());
    Sizes lengths;
    Sizes diagonals;
    for (const Size& index : canonical(indices, shape)) {
      const auto [start, steps] = as_affine(index, shape.size()).value();
      Walk& walk = walks_.emplace_back(start);
      for (const std::int64_t axis : taps_last(indices_in({index}), shape)) {
        const std::int64_t step = steps[axis].constant().value();
        const Size own = index_of(lengths.size());
        const Size source = step > 0 ? own : shape[axis] - 1 - own;
        if (step < 0) walk.start = walk.start + (shape[axis] - 1) * step;
        if (is_followed[axis]) {
          diagonals.push_back(source - sources[axis]);
        } else {
          sources[axis] = source;
        }
        is_followed[axis] = true;
        walk.runs.push_back({shape[axis], std::abs(step)});
        lengths.push_back(shape[axis]);
      }
      if (!walk.runs.empty()) continue;
      walk.runs.push_back({1, 1});
      lengths.emplace_back(1);
    }

    const auto repeated = llvm::filter_to_vector(
        llvm::seq(std::ssize(shape)),
        [&](std::int64_t axis) { return !is_followed[axis] && shape[axis] != 1; });
    value_ =
        view(builder_, location_, sum(value, repeated), without_axes(sources, repeated), lengths);
    for (const Size& distance : diagonals) {
      const Value is_on =
          map(builder_, location_, MapKind::equal,
              {iota(builder_, location_, distance, lengths), zeros(int64, lengths)});
      value_ = map(builder_, location_, MapKind::where,
                   {is_on, value_, zeros(dtype_of(value_), lengths)});
    }
  }

  static std::vector<std::int64_t> taps_last(std::vector<std::int64_t> axes, const Sizes& shape) {
    std::ranges::sort(axes, {}, [&](std::int64_t axis) {
      return std::pair(-shape[axis].constant().value_or(INT64_MAX), axis);
    });
    return axes;
  }

  /// Merges the last two runs of each walk that has two, by one reduction. With positions `a` apart
  /// and taps `b` apart, one of which is 1, result `a * p + r` is the sum over q of tap `a * q + r`
  /// at position `p - b * q`.
  void add_windows() {
    make_strides_or_dilations_one();
    Sizes indices;
    Sizes phased;  // p and r are apart
    Sizes merged;
    Sizes padded;
    Sizes before;
    Sizes terms;
    const auto is_merging = [](const Walk& walk) { return walk.runs.size() > 1; };
    const std::size_t first_term = shape_of(value_).size();
    for (const auto& [walk, size] : llvm::zip(walks_, target_)) {
      for (const Run& run : llvm::ArrayRef(walk.runs).drop_back(is_merging(walk) ? 2 : 0)) {
        indices.push_back(index_of(phased.size()));
        for (Sizes* shape : {&phased, &merged, &padded}) shape->push_back(run.length);
        before.emplace_back(0);
      }
      if (!is_merging(walk)) continue;
      const Run taps = walk.runs.back();
      walk.runs.pop_back();
      Run& positions = walk.runs.back();
      const std::int64_t unit = std::gcd(positions.step, taps.step);
      const std::int64_t a = positions.step / unit;
      const std::int64_t b = taps.step / unit;
      const Size count = ceil_div(taps.length, a);
      const Size overlap = positive_part(count - 1) * b;
      // A sum that reaches the end of the target needs no pad, which would keep it from fusing.
      walk.reaches_end = walk.runs.size() == 1 && unit == 1;
      const Size results = walk.reaches_end ? positive_part(ceil_div(size - walk.start, a))
                                            : positions.length + overlap;

      const Size q = index_of(first_term + terms.size());
      indices.push_back(index_of(phased.size()) + overlap - q * b);
      indices.push_back(index_of(phased.size() + 1) + q * a);
      terms.push_back(count);
      llvm::append_values(phased, results, a);
      llvm::append_values(padded, results + overlap, count * a);
      llvm::append_values(before, overlap, 0);
      positions = {results * a, unit};
      merged.push_back(positions.length);
    }

    const auto summed = llvm::to_vector(
        llvm::seq<std::int64_t>(std::ssize(phased), std::ssize(phased) + std::ssize(terms)));
    Sizes shape = phased;
    llvm::append_range(shape, terms);
    indices = canonical(indices, shape);
    const Value source = placed(value_, padded, before);
    value_ = llvm::all_of(terms, [](const Size& count) { return count == 1; })
                 ? source
                 : sum(view(builder_, location_, source, indices, shape), summed);
    value_ = reshape(builder_, location_, value_, merged);
  }

  void make_strides_or_dilations_one() {
    for (std::size_t end = 0; Walk& walk : walks_) {
      end += walk.runs.size();
      if (walk.runs.size() < 2) continue;
      Run& taps = walk.runs.back();
      const std::int64_t stride = walk.runs.end()[-2].step;
      const std::int64_t unit = std::gcd(stride, taps.step);
      if (stride == unit) continue;
      dilate(end - 1, taps.step / unit);
      taps = {shape_of(value_)[end - 1], unit};
    }
  }

  /// Puts `step - 1` zeros after each element.
  void dilate(std::size_t axis, std::int64_t step) {
    if (step == 1) return;
    const auto after = static_cast<std::ptrdiff_t>(axis) + 1;
    Sizes merged = shape_of(value_);
    Sizes spread = merged;
    merged[axis] = merged[axis] * step;
    spread.insert(spread.begin() + after, 1);
    const Value column = view(builder_, location_, value_,
                              without_axes(identity_map(spread.size()), {after}), spread);
    spread[after] = step;
    value_ = reshape(builder_, location_, placed(column, spread, Sizes(spread.size(), 0)), merged);
  }

  Value zeros(DType dtype, const Sizes& shape) {
    return constant(builder_, location_, {dtype, 0}, shape);
  }

  /// Amid zeros. What falls outside `shape` is cut off. `covered` vouches for some axes.
  Value placed(Value x, const Sizes& shape, const Sizes& before, std::vector<bool> covered = {}) {
    if (shape_of(x) == shape && before == Sizes(shape.size(), 0)) return x;
    Sizes indices = identity_map(shape.size());
    covered.resize(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      indices[axis] = indices[axis] - before[axis];
      if (stays_within(indices[axis], shape_of(x)[axis], shape)) covered[axis] = true;
    }
    return llvm::is_contained(covered, false)
               ? pad(builder_, location_, x, zeros(dtype_of(x), shape), before)
               : view(builder_, location_, x, indices, shape);
  }

  Value sum(Value x, llvm::ArrayRef<std::int64_t> axes) {
    if (axes.empty()) return x;
    const Value wide = cast(builder_, location_, x, is_half(dtype_of(x)) ? float32 : dtype_of(x));
    return reduce(builder_, location_, MapKind::add, wide, axes);
  }

  mlir::OpBuilder& builder_;
  mlir::Location location_;
  const Sizes& target_;
  std::vector<Walk> walks_;
  Value value_;
};

}  // namespace

Value overlap_add(mlir::OpBuilder& builder, mlir::Location location, Value value,
                  const Sizes& indices, const Sizes& source_shape) {
  return Adjoint(builder, location, source_shape).of(value, indices);
}

}  // namespace jit::ir
