#include <map>

#include "api/op_check.h"

namespace jit::test {
namespace {

TEST(Linalg, Matmul) {
  check_ops(counting({2, 3}), [](const Tensor& x, Expect& expect) {
    const Tensor t = matrix_transpose(x);
    expect(matmul(x, t), {2, 2}, {5, 14, 14, 50});
    expect(matmul(x, x[1]), {2}, {14, 50});
    expect(matmul(t[1], x), {3}, {12, 17, 22});
    expect(matmul(x[0], x[1]), {}, {14});
    expect(matmul(reshape(x, {2, 1, 1, 3}), reshape(x, {2, 3, 1})), {2, 2, 1, 1}, {5, 14, 14, 50});
    expect(matmul(x[{ellipsis, Slice{3}}], t[Slice{3}]), {2, 2}, {0, 0, 0, 0});
  });
}

TEST(Linalg, MatmulPromotes) {
  check_ops(counting({2, 3}).astype(int8), [](const Tensor& x, Expect& expect) {
    const Tensor t = matrix_transpose(x);
    expect(matmul(x, t * 4), {2, 2}, {20, 56, 56, -56}, int8);
    expect(matmul(x > 2, t > 0), {2, 2}, {0, 0, 1, 1}, bool_);
    expect(matmul(x, t.astype(float64)), {2, 2}, {5, 14, 14, 50}, float64);
    expect(matmul(x.astype(bfloat16), t), {2, 2}, {5, 14, 14, 50}, bfloat16);
  });
}

TEST(Linalg, VecdotAndTensordot) {
  check_ops(counting({2, 3}), [](const Tensor& x, Expect& expect) {
    expect(vecdot(x, x[1]), {2}, {14, 50});
    expect(vecdot(x, x, -2), {3}, {9, 17, 29});
    expect(tensordot(x, x), {}, {55});
    expect(tensordot(x, x[1], 1), {2}, {14, 50});
    expect(tensordot(x[{ellipsis, 1}], x[1], 0), {2, 3}, {3, 4, 5, 12, 16, 20});
    expect(tensordot(x, x, {{1}, {-1}}), {2, 2}, {5, 14, 14, 50});
    expect(tensordot(x, matrix_transpose(x), {{0, 1}, {1, 0}}), {}, {55});
  });
}

/// The labels are letters, and the sum is spelled out over all their values.
std::vector<double> by_definition(const std::vector<std::string>& terms, const std::string& output,
                                  const std::vector<Tensor>& operands, Shape& shape) {
  std::map<char, std::int64_t> sizes;
  std::vector<std::vector<float>> values;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    values.push_back(floats(operands[i]));
    for (std::size_t axis = 0; const char label : terms[i])
      sizes[label] = operands[i].shape()[axis++].value();
  }
  std::int64_t steps = 1;
  std::int64_t results = 1;
  for (const auto& [label, size] : sizes) steps *= size;
  for (const char label : output) results *= shape.emplace_back(sizes[label]).value();

  std::vector<double> sums(results);
  for (std::int64_t step = 0; step < steps; ++step) {
    std::map<char, std::int64_t> at;
    for (std::int64_t rest = step; const auto& [label, size] : sizes)
      at[label] = std::exchange(rest, rest / size) % size;
    const auto offset = [&](const std::string& labels) {
      std::int64_t position = 0;
      for (const char label : labels) position = position * sizes[label] + at[label];
      return position;
    };
    double product = 1;
    for (std::size_t i = 0; i < terms.size(); ++i) product *= values[i][offset(terms[i])];
    sums[offset(output)] += product;
  }
  return sums;
}

TEST(Einsum, FollowsItsDefinition) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"bij", "bjk"}, "bik"},
      {{"ij", "jk"}, "ki"},
      {{"ibjd", "kbjd"}, "bjik"},
      {{"ijk", "kjd"}, "di"},
      {{"iji"}, "ji"},
      {{"ii"}, ""},
      {{"ij", "kb"}, "bi"},
      {{"bi", "bi"}, "b"},
      {{"bi", "ijk", "bk"}, "bj"},
      {{"i", "j", "ij"}, ""},
      {{"ij", "jk", "kd", "d"}, "i"},
      {{"", "iu", "uk"}, "ik"},
      {{"iz", "zk"}, "ik"}};
  const std::map<char, int> sizes{{'b', 2}, {'i', 3}, {'j', 4}, {'k', 5},
                                  {'d', 2}, {'u', 1}, {'z', 0}};
  check_ops(asarray(1.0), [&](const Tensor& one, Expect& expect) {
    for (const auto& [terms, output] : cases) {
      std::string text;
      std::vector<Tensor> operands;
      for (const std::string& term : terms) {
        text += (operands.empty() ? "" : ",") + term;
        Shape shape;
        for (const char label : term) shape.emplace_back(sizes.at(label));
        operands.push_back(scrambled(shape));
      }
      Shape shape;
      const std::vector<double> values = by_definition(terms, output, operands, shape);
      operands[0] *= one;
      expect(einsum(text.append("->").append(output), operands), shape, values);
    }
  });
}

TEST(Einsum, ReadsEllipsesAndImplicitOutputs) {
  check_ops(counting({2, 3}), [](const Tensor& x, Expect& expect) {
    expect(einsum("ij,kj", x, x), {2, 2}, {5, 14, 14, 50});
    expect(einsum("aB", {x}), {3, 2}, {0, 3, 1, 4, 2, 5});
    expect(einsum("i...", x), {3, 2}, {0, 3, 1, 4, 2, 5});
    expect(einsum(" ...i ,\t...i -> ...\r\n", x, x[1]), {2}, {14, 50});
    expect(einsum("...i,...i", x[{Slice{}, newaxis}], x), {2, 2}, {5, 14, 14, 50});
    expect(einsum("ij,j->i", x, x[{0, Slice{2}}]), {2}, {6, 24});
    expect(einsum("ij,->j", x.astype(int16), 2), {3}, {6, 10, 14}, int16);
  });
}

TEST(Einsum, ContractsTheCheapestPairFirst) {
  const auto chain =
      trace([](const Tensor& m, const Tensor& v) { return einsum("ij,jk,k", m, m, v); });
  const std::string text =
      chain.compile(Spec{float32, {64, 64}}, Spec{float32, {64}}, "cpu").dump(Stage::traced);
  EXPECT_EQ(count(text, "jit.matmul"), 2);
  EXPECT_EQ(count(text, "f32[64, 64], f32[64, 64]"), 0) << text;
}

TEST(Linalg, OneCompilationServesEverySize) {
  check_one_compilation({{3, 5, 4}, {1, 1, 4}, {0, 2, 4}, {2, 0, 4}, {2, 19, 4}},
                        [](const Tensor& x) {
                          const Tensor w = reshape(arange(12, float32, x.device()), {4, 3});
                          return std::vector{matmul(x, w), matmul(matrix_transpose(x), x),
                                             einsum("bid,bjd->bij", x, x),
                                             tensordot(x, x, {{0, 1}, {0, 1}}), vecdot(x, x, 1)};
                        });
}

}  // namespace
}  // namespace jit::test
