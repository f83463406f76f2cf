#pragma once

#include <functional>
#include <vector>

#include "support/support.h"

namespace jit::test {

/// Notes what each result should be, to be compared once it has a value.
class Expect {
 public:
  struct Entry {
    Tensor result;
    Shape shape;
    std::vector<double> values;
    DType dtype;
    SourceLine where;
  };

  void operator()(const Tensor& result, const Shape& shape, const std::vector<double>& values,
                  DType dtype = float32, SourceLine where = SourceLine()) {
    entries.push_back({result, shape, values, dtype, where});
  }

  std::vector<Entry> entries;
};

/// Runs `ops` on `x` as one traced function, and then op by op. It does both again with the same
/// values in reversed and transposed memory. `tolerance` is relative above 1, and absolute below.
void check_ops(const Tensor& x, const std::function<void(const Tensor&, Expect&)>& ops,
               double tolerance = 0);

/// Checks that `ops`, compiled once, gives for each shape what it gives op by op on the CPU.
void check_one_compilation(const std::vector<Shape>& shapes,
                           const std::function<std::vector<Tensor>(const Tensor&)>& ops);

/// Small integers in no order, so that sums are exact.
Tensor scrambled(const Shape& shape);

}  // namespace jit::test
