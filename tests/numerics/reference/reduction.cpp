#include "numerics/reference/reduction.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "numerics/reference/rules.h"

namespace jit::test {
namespace {

DType dtype_of_sum(DType dtype) {
  if (is_float(dtype)) return dtype;
  return dtype != bool_ && lowest(dtype) == 0 ? uint64 : int64;
}

/// `start`, combined with each of `values` by an exact elementwise op.
Real folded(std::string_view op, Real start, const Reals& values, DType dtype) {
  const Rule& rule = rule_of(op);
  for (const Real x : values) {
    start = is_float(dtype)
                ? rule.on_floats({static_cast<double>(start), static_cast<double>(x), 0, dtype})
                : wrap(rule.on_integers({static_cast<Wide>(start), static_cast<Wide>(x), 0, dtype}),
                       dtype);
  }
  return start;
}

/// The two zeros tie, though `maximum` tells them apart.
Real first_position(Real wanted, const Reals& values) {
  const auto matches = [&](Real x) { return x == wanted || std::isnan(x); };
  return std::ranges::find_if(values, matches) - values.begin();
}

Bounded variance(const Reals& values, DType dtype, int correction) {
  const Bounded total = sum_of_squares(centred(exact(values, dtype), dtype), dtype);
  return total / total.constant(std::max<std::int64_t>(std::ssize(values) - correction, 0));
}

using Rounding = Bounded (*)(const Reals&, DType);

const std::map<std::string_view, Rounding> kRoundings{
    {"sum", [](const Reals& x, DType dtype) { return sum_of(exact(x, dtype), dtype); }},
    {"prod", product_of},
    {"mean", [](const Reals& x, DType dtype) { return mean_of(exact(x, dtype), dtype); }},
    {"var", [](const Reals& x, DType dtype) { return variance(x, dtype, 0); }},
    {"sample_var", [](const Reals& x, DType dtype) { return variance(x, dtype, 1); }},
    {"std",
     [](const Reals& x, DType dtype) {
       return through([](Real v) { return std::sqrt(std::max<Real>(v, 0)); },
                      variance(x, dtype, 0));
     }},
};

Array exactly_reduced(std::string_view name, const Array& x, const AxisList& axes) {
  const bool is_arithmetic = name == "sum" || name == "prod";
  const bool is_logical = name == "any" || name == "all";
  const bool is_position = name.starts_with("arg");
  if (!is_arithmetic && !is_logical &&
      std::ranges::any_of(axes, [&](int axis) { return x.shape[axis] == 0; })) {
    throw Refused("no elements have no extreme");
  }

  const Array ready = cast(x, is_arithmetic ? dtype_of_sum(x.dtype) : is_logical ? bool_ : x.dtype);
  Array result{is_position ? int64 : ready.dtype};
  for (const Reals& line : lines_of(ready, axes)) {
    const Real value =
        name == "sum" || name == "any" ? folded("add", 0, line, ready.dtype)
        : name == "prod" || name == "all"
            ? folded("multiply", 1, line, ready.dtype)
            : folded(name.ends_with("max") ? "maximum" : "minimum", line[0], line, ready.dtype);
    result.values.push_back(is_position ? first_position(value, line) : value);
  }
  return result;
}

}  // namespace

Expected reduced(std::string_view name, const Array& x, const AxisList& axes, bool keepdims) {
  const Ints shape = without(x.shape, axes, keepdims);
  if (!depends_on_order(name) || (!is_float(x.dtype) && (name == "sum" || name == "prod"))) {
    Array result = exactly_reduced(name, x, axes);
    result.shape = shape;
    return {result};
  }
  const DType dtype = is_float(x.dtype) ? x.dtype : float32;
  Line results;
  for (const Reals& line : lines_of(cast(x, dtype), axes)) {
    results.push_back(kRoundings.at(name)(line, dtype));
  }
  return expectation(dtype, shape, results);
}

Expected accumulated(const Array& x, int axis) {
  const DType dtype = dtype_of_sum(x.dtype);
  Ints shape = without(x.shape, {axis});
  shape.push_back(x.shape[axis]);

  Line sums;
  Array integers{dtype, shape};
  for (const Reals& line : lines_of(x, {axis})) {
    Sum sum(dtype);
    Wide integer = 0;
    for (const Real value : line) {
      if (is_float(dtype)) {
        sum.add({value, working_dtype(dtype)});
        sums.push_back(sum.total());
      } else {
        integers.values.push_back(wrap(integer += static_cast<Wide>(value), dtype));
      }
    }
  }
  return last_axis_moved(is_float(dtype) ? expectation(dtype, shape, sums) : Expected{integers},
                         axis);
}

bool depends_on_order(std::string_view name) { return kRoundings.contains(name); }

Bounded mean_of(const Line& x, DType dtype) {
  const Bounded total = sum_of(x, dtype);
  return total / total.constant(std::ssize(x));
}

Line centred(Line x, DType dtype) {
  const Bounded mean = mean_of(x, dtype);
  for (Bounded& element : x) element = element - mean;
  return x;
}

Bounded sum_of_squares(Line x, DType dtype) {
  for (Bounded& element : x) element = element * element;
  return sum_of(x, dtype);
}

}  // namespace jit::test
