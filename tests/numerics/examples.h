#pragma once

#include <functional>
#include <string>
#include <vector>

#include "numerics/transfer.h"

namespace jit::test {

/// A formula with its answer written out, which so owes nothing to the reference evaluator.
struct Example {
  const char* text;
  Tensor (*formula)(const Tensor& x, const Tensor& y);
  Array x, y, answer;
};

struct Formula {
  const char* text;
  Tensor (*apply)(const Tensor& x, const Tensor& y);
};

#define FORMULA(...)                                                                     \
  #__VA_ARGS__, []([[maybe_unused]] const Tensor& x, [[maybe_unused]] const Tensor& y) { \
    return __VA_ARGS__;                                                                  \
  }

/// `f32({0.1})` is a vector of one element, rounded to f32, and `f32({0.1}, {})` has no axes.
struct Maker {
  DType dtype;

  Array operator()(const Reals& values) const { return (*this)(values, {std::ssize(values)}); }
  Array operator()(Reals values, Ints shape) const;
};

inline constexpr Maker b8{bool_}, i8{int8}, u8{uint8}, i32{int32}, i64{int64}, u64{uint64};
inline constexpr Maker f16{float16}, bf16{bfloat16}, f32{float32}, f64{float64};

inline const Array kNone = vector_of(bool_, {0});

/// Checks each example fused, with its operands as constants, and op by op on symbolic sizes.
void expect_answers(const std::vector<Example>& examples);

/// A formula, said to the library and to the reference.
struct Pair {
  std::string text;
  std::function<Tensor(const Tensors&)> build;
  std::function<Expected(const Arrays&)> evaluate;
};

/// Traces the pairs as one function and checks it on each of `calls`. The first is compiled for its
/// sizes, and the rest make them symbolic.
void expect_agreement(const std::vector<Pair>& pairs, const std::vector<Arrays>& calls);

}  // namespace jit::test
