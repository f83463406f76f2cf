// Shapes and layouts that reach each path of the CPU's matmul. The operands are small integers, so
// every sum is exact in f32, and the result must be the true one, rounded once.

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include <cmath>
#include <cstring>
#include <random>
#include <thread>

#include <fmt/format.h>

#include "support/support.h"

namespace jit::test {
namespace {

enum class Layout { rows, columns, spaced, reversed, broadcast };
constexpr std::array kDense{Layout::rows, Layout::columns};

/// A copy of `x` that lies against an unreadable page: after it, or else before it.
Tensor fenced(const Tensor& x, bool at_end) {
  const std::size_t page = sysconf(_SC_PAGESIZE);
  const std::size_t bytes = x.size().value() * itemsize(x.dtype());
  const std::size_t room = (bytes / page + 1) * page;
  auto* all = static_cast<char*>(
      mmap(nullptr, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(all + page, room, PROT_READ | PROT_WRITE);
  char* data = all + page + (at_end ? room - bytes : 0);
  if (bytes > 0) std::memcpy(data, x.data(), bytes);
  return from_blob(data, x.dtype(), x.shape(), {}, Device::cpu(),
                   [=](void*) { munmap(all, room + 2 * page); });
}

/// A stack of matrices, with NaN in the gaps between its elements.
struct Matrices {
  Matrices(int batch, int rows, int columns, Layout layout, DType dtype) {
    const int stride = std::max(rows * columns, 1);
    switch (layout) {
      case Layout::rows: strides = {stride, columns, 1}; break;
      case Layout::columns: strides = {stride, 1, rows}; break;
      case Layout::spaced: strides = {3 * stride + 1, 3 * columns, 2}; break;
      case Layout::reversed: strides = {-stride, -columns, -1}; break;
      case Layout::broadcast: strides = {0, 0, 1}; break;
    }
    const std::int64_t reach = std::abs(place(batch - 1, rows - 1, columns - 1));
    first = layout == Layout::reversed ? reach : 0;
    values.assign(reach + 1, NAN);
    static std::minstd_rand generator;  // NOLINT(bugprone-random-generator-seed): runs must repeat
    for (int i = 0; i < batch * rows * columns; ++i)
      values[place(i / columns / rows, i / columns % rows, i % columns)] =
          static_cast<int>(generator() % 9) - 4;

    const Tensor host = tensor(values, {values.size()}, Device::cpu()).astype(dtype);
    const Tensor memory = on_cuda() ? host.to(default_device()) : fenced(host, rows % 3 != 0);
    view = from_blob(static_cast<char*>(memory.data()) + first * itemsize(dtype), dtype,
                     {batch, rows, columns}, strides, default_device(), [memory](void*) {});
  }

  std::int64_t place(int batch, int row, int column) const {
    return first + batch * strides[0] + row * strides[1] + column * strides[2];
  }

  std::vector<std::int64_t> strides;
  std::int64_t first = 0;
  std::vector<double> values;
  Tensor view;
};

struct Case {
  int m, k, n;
  int batch = 1;
  Layout a = Layout::rows;
  Layout b = Layout::rows;
  DType dtype = float32;
};

using Multiply = std::function<Tensor(const Tensor&, const Tensor&)>;

std::vector<double> doubles(const Tensor& x) { return x.to(Device::cpu()).to_vector<double>(); }

/// Its sizes are symbolic.
Tensor eagerly(const Tensor& a, const Tensor& b) { return matmul(a, b); }

/// Its sizes are static, so it has only the routines that they need.
Tensor traced(const Tensor& a, const Tensor& b) {
  const Tensor c = empty({a.shape()[0], a.shape()[1], b.shape()[2]}, a.dtype());
  const Tensor out = on_cuda() ? c : fenced(c, true);
  trace([](Tensor x, Tensor y) { return matmul(x, y); }).call_into(out, a, b);
  return out;
}

Tensor with_constant_b(const Tensor& a, const Tensor& b) {
  return trace([&](Tensor x) { return matmul(x, b); })(a);
}

Tensor with_constant_a(const Tensor& a, const Tensor& b) {
  return trace([&](Tensor y) { return matmul(a, y); })(b);
}

/// The epilogue would leave another value if it missed an element or ran twice on one.
Tensor with_epilogue(const Tensor& a, const Tensor& b) {
  return -trace([](Tensor x, Tensor y) { return -matmul(x, y); })(a, b);
}

void check(const Case& c, const Multiply& multiply) {
  SCOPED_TRACE(fmt::format("{} of {} x {} x {} in {}, layouts {} and {}", c.batch, c.m, c.k, c.n,
                           to_string(c.dtype), static_cast<int>(c.a), static_cast<int>(c.b)));
  const Matrices a(c.batch, c.m, c.k, c.a, c.dtype);
  const Matrices b(c.batch, c.k, c.n, c.b, c.dtype);
  std::vector<double> sums(c.batch * c.m * c.n);
  for (int row = 0; row < c.batch * c.m; ++row) {
    double* sum = sums.data() + row * c.n;
    for (int k = 0; k < c.k; ++k) {
      const double x = a.values[a.place(row / c.m, row % c.m, k)];
      const double* y = &b.values[b.place(row / c.m, k, 0)];
      const std::int64_t step = b.strides[2];
      for (int column = 0; column < c.n; ++column) sum[column] += x * y[column * step];
    }
  }
  const std::vector<double> expected =
      doubles(tensor(sums, {sums.size()}, Device::cpu()).astype(c.dtype));
  const std::vector<double> actual = doubles(multiply(a.view, b.view));
  ASSERT_EQ(actual.size(), expected.size());
  const auto [wrong, right] = std::ranges::mismatch(actual, expected);
  ASSERT_TRUE(wrong == actual.end())
      << "element " << wrong - actual.begin() << " is " << *wrong << ", not " << *right;
}

void check_dense_layouts(Case c, const Multiply& multiply) {
  for (const Layout a : kDense) {
    for (const Layout b : kDense) {
      c.a = a;
      c.b = b;
      check(c, multiply);
    }
  }
}

/// Lets a test choose the threads.
class MatmulPaths : public testing::Test {
  void TearDown() override { configure({.threads = 2}); }
};

TEST_F(MatmulPaths, EveryEdgeOfATile) {
  for (const int m : {1, 2, 3, 5, 6, 7, 8, 13}) {
    for (const int n : {1, 2, 4, 7, 8, 9, 16, 24, 33, 64, 131}) {
      if (simulated() && (m + n) % 3 != 0) continue;
      check_dense_layouts({m, 5 + m, n}, eagerly);
    }
  }
}

TEST_F(MatmulPaths, StaticSizesHaveTheRoutinesThatTheyNeed) {
  const std::vector<Case> cases{{1, 1, 1},  {1, 37, 1},   {1, 9, 140}, {1, 3, 5},  {11, 35, 1},
                                {3, 1, 4},  {2, 6, 32},   {5, 7, 8},   {8, 9, 24}, {12, 4, 64},
                                {7, 3, 13}, {258, 2, 17}, {1, 5, 70}};
  for (int i = 0; Case c : cases) {
    c.a = kDense[i % 2];
    c.b = kDense[i++ / 2 % 2];
    check(c, traced);
    if (exhaustive()) check_dense_layouts(c, traced);
  }
}

TEST_F(MatmulPaths, AnyStrides) {
  for (const Layout layout : {Layout::spaced, Layout::reversed, Layout::broadcast}) {
    for (const Case& c : {Case{9, 13, 35}, Case{1, 21, 19}, Case{10, 21, 1}}) {
      check({c.m, c.k, c.n, 2, layout, Layout::columns}, eagerly);
      check({c.m, c.k, c.n, 2, Layout::rows, layout}, eagerly);
    }
  }
}

TEST_F(MatmulPaths, OtherDtypes) {
  for (const DType dtype : {float64, float16, bfloat16}) {
    for (Case c : {Case{13, 530, 37}, Case{1, 45, 70}, Case{9, 45, 1}, Case{3, 2100, 5}}) {
      c.dtype = dtype;
      check_dense_layouts(c, eagerly);
    }
    check({7, 9, 11, 2, Layout::spaced, Layout::reversed, dtype}, traced);
  }
}

TEST_F(MatmulPaths, SeveralBlocksAlongEachAxis) {
  configure({.threads = 3});
  // In turn: thin, one strip, one row, one column, split along k, and neither thin nor split.
  for (const Case& c : {Case{31, 530, 150}, Case{5, 20, 4200}, Case{1, 19, 4200}, Case{9, 4200, 1},
                        Case{5, 5000, 18, 2}, Case{50, 530, 140}}) {
    if (simulated() && c.m * c.k * c.n > 1'000'000) continue;
    check_dense_layouts(c, eagerly);
  }
  check({70, 520, 40, 1, Layout::rows, Layout::rows, float16}, eagerly);
}

TEST_F(MatmulPaths, MoreThanTheScratchMemoryHolds) {
  configure({.threads = 1});
  const int scale = simulated() ? 10 : 1;
  check({1500 / scale, 500, 33, 1, Layout::columns}, eagerly);
  check({9000 / scale, 2, 3}, eagerly);
  check({300 / scale, 3, 600, 1, Layout::rows, Layout::rows, bfloat16}, eagerly);
}

TEST_F(MatmulPaths, ManyTinyBatches) {
  check({2, 3, 2, 65'536}, traced);
  check({9, 8, 9, 300}, traced);  // too large to become sums of products
  check({1, 3, 1, simulated() ? 100 : 65'536}, eagerly);
}

TEST_F(MatmulPaths, BatchAxesBroadcast) {
  const Tensor a = counting({2, 1, 3, 2, 4});
  const Tensor b = counting({5, 1, 4, 3});
  const Tensor expected = sum(expand_dims(a, -1) * expand_dims(b, -3), -2);
  EXPECT_EQ(floats(eagerly(a, b)), floats(expected));
  EXPECT_EQ(floats(with_constant_b(a, b)), floats(expected));
}

TEST_F(MatmulPaths, AnEmptySumIsZeroAndGoesThroughTheEpilogue) {
  const auto f = trace([](Tensor a, Tensor b) { return matmul(a, b) + 1; });
  for (const int k : {0, 2, 0})
    EXPECT_THAT(floats(f(ones({3, k}), ones({k, 5}))), testing::Each(k + 1)) << k;
}

TEST_F(MatmulPaths, TheEpilogueSeesEachElementOnce) {
  configure({.threads = 3});
  for (const Case& c :
       {Case{13, 7, 21}, Case{3, 2, 3, 900}, Case{5, 2100, 7}, Case{1, 70, 150}, Case{27, 530, 150},
        Case{14, 70, 600}, Case{9, 9, 9, 1, Layout::rows, Layout::rows, float16}})
    check(c, with_epilogue);
}

TEST_F(MatmulPaths, TheEpilogueDoesNotWriteOverADonatedOperand) {
  const auto f = trace([](Tensor x, Tensor w) { return x + matmul(x, w); }, {.donate = {0}});
  const int width = simulated() ? 40 : 600;
  EXPECT_THAT(floats(f(ones({13, width}), ones({width, width}))), testing::Each(width + 1));
}

TEST_F(MatmulPaths, ConstantOperands) {
  for (const Case& c : {Case{8, 530, 37, 2}, Case{1, 40, 140}, Case{4, 2100, 9},
                        Case{7, 9, 20, 1, Layout::rows, Layout::columns, bfloat16}}) {
    check(c, with_constant_b);
  }
  check({9, 530, 7, 2, Layout::rows, Layout::rows, float16}, with_constant_a);
}

TEST_F(MatmulPaths, AConstantIsPackedOnceAndBelongsToItsModel) {
  const auto model = [](const Tensor& w) {
    return trace(
        [w](Tensor x) { return matmul(matmul(x, matrix_transpose(w)), matrix_transpose(w)); });
  };
  const auto twos = model(full({20, 20}, 2.0F));
  const auto threes = model(full({20, 20}, 3.0F));
  for (const int rows : {4, 1, 9}) {
    EXPECT_THAT(floats(twos(ones({rows, 20}))), testing::Each(1600));
    EXPECT_THAT(floats(threes(ones({rows, 20}))), testing::Each(3600));
  }
  EXPECT_EQ(count(twos.dump(Stage::plan), "prepare"), on_cuda() ? 0 : 1);
  EXPECT_EQ(count(twos.dump(Stage::assembly), "\ngather_f32:"), on_cuda() ? 0 : 1);
}

TEST_F(MatmulPaths, NanAndInfinityStayInTheirRowAndColumn) {
  for (const auto& [m, n] : {std::pair(7, 19), std::pair(1, 19), std::pair(7, 1)}) {
    std::vector<float> a(m * 5, 1);
    std::vector<float> b(n * 5, 1);
    if (m > 1) a.back() = NAN;
    if (n > 1) b.back() = INFINITY;
    const std::vector<float> c =
        floats(matmul(tensor(a, {m, 5}), matrix_transpose(tensor(b, {n, 5}))));
    for (int i = 0; i < m * n; ++i) {
      const float finite_or_not = n > 1 && i % n == n - 1 ? INFINITY : 5;
      EXPECT_THAT(c[i],
                  testing::NanSensitiveFloatEq(m > 1 && i / n == m - 1 ? NAN : finite_or_not));
    }
  }
}

TEST_F(MatmulPaths, LongSumsAreBlocked) {
  const int k = simulated() ? 20'000 : 20'000'000;
  const Tensor x = ones({k});
  EXPECT_EQ(matmul(x, x).item<float>(), k);
  EXPECT_NEAR(matmul(x, full({k}, 0.1F)).item<double>(), 0.1 * k, 1e-4 * k);
  const Tensor pair = broadcast_to(x, {2, k});
  EXPECT_THAT(floats(matmul(pair, matrix_transpose(pair))), testing::Each(k));
}

TEST_F(MatmulPaths, ThreadsChangeNoBit) {
  const int scale = simulated() ? 8 : 1;
  for (const Case& c :
       {Case{101, 600, 203}, Case{10, 9000, 21}, Case{1, 900, 1100}, Case{5, 300, 900}}) {
    const Tensor a = sin(counting({c.m, c.k / scale}));
    const Tensor b = cos(counting({c.k / scale, c.n / scale}));
    configure({.threads = 1});
    const std::vector<float> alone = floats(matmul(a, b));
    for (const int threads : {2, 7}) {
      configure({.threads = threads});
      EXPECT_TRUE(floats(matmul(a, b)) == alone) << c.m << " rows on " << threads;
    }
  }
}

TEST_F(MatmulPaths, SeveralThreadsMayMultiplyAtOnce) {
  const int size = simulated() ? 20 : 150;
  const auto f = trace([](Tensor x) { return matmul(x, matrix_transpose(x)); });
  std::array<std::jthread, 3> callers;
  for (int id = 0; id < 3; ++id) {
    callers[id] = std::jthread([&, id] {
      const Tensor x = full({size, size}, id + 1.0F);
      const std::vector<float> expected(size * size, size * (id + 1) * (id + 1));
      for (int i = 0; i < 10; ++i) ASSERT_TRUE(floats(f(x)) == expected);
    });
  }
}

TEST_F(MatmulPaths, TheCallersFloatModeChangesNoBit) {
  for (const Case& c : {Case{100, 128, 100}, Case{2, 4096, 2}}) {
    const Tensor tiny = full({c.m, c.k}, 0x1p-140F, float32, Device::cpu());
    const Tensor one = ones({c.k, c.n}, float32, Device::cpu());
    const unsigned before = _mm_getcsr();
    _mm_setcsr(before | 0x8040);  // flush denormals
    const Tensor product = matmul(tiny, one);
    _mm_setcsr(before);
    EXPECT_THAT(floats(product), testing::Each(0x1p-140F * c.k));
  }
}

TEST_F(MatmulPaths, TilesAreShapedForTheChosenProcessor) {
  const char* before = std::getenv("FUSEJIT_MATMUL_TILES");
  const std::string restored = before != nullptr ? before : "";
  const auto plan_for = [](const char* tiles) {
    setenv("FUSEJIT_MATMUL_TILES", tiles, 1);
    const auto f = trace([](Tensor x) { return matmul(x, x); });
    f(ones({192, 192}, float64, Device::cpu()));
    return f.dump(Stage::plan);
  };
  EXPECT_THAT(plan_for("sse2"), HasSubstr("tile_f64_6x4\n"));
  EXPECT_THAT(plan_for("avx512"), HasSubstr("tile_f64_6x32\n"));
  EXPECT_EQ(count(plan_for("neon"), "routine"), 2);
  EXPECT_THAT(error_of([&] { plan_for("mmx"); }), HasSubstr("FUSEJIT_MATMUL_TILES must be"));
  setenv("FUSEJIT_MATMUL_TILES", restored.c_str(), 1);
}

TEST_F(MatmulPaths, AForkedChildMayMultiply) {
  const Tensor x = ones({150, 150}, float32, Device::cpu());
  const std::vector<float> expected = floats(matmul(x, x));
  const pid_t child = fork();
  if (child == 0) _exit(floats(matmul(x, x)) == expected ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace jit::test
