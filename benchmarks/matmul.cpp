// matmul [WORD]: the CPU's matmul against the FMA peak and against OpenBLAS, on all shapes or those
// whose label has WORD in it. It prints Markdown, and fails only if the results differ.

#include <cmath>
#include <functional>
#include <random>
#include <thread>

#include <fmt/format.h>
#include <jit/jit.h>

#include "fma_peak.h"
#include "measure.h"
#include "openblas.h"

namespace bench {
namespace {

using jit::Tensor;

struct Case {
  const char* kind;
  int m, k, n;
  /// For a and b: N as it is, T transposed.
  std::string_view layout = "NN";
  int batch = 1;
  jit::DType dtype = jit::float32;
};

const std::vector<Case> kCases{
    {"square", 64, 64, 64},
    {"square", 128, 128, 128},
    {"square", 256, 256, 256},
    {"square", 512, 512, 512},
    {"square", 1024, 1024, 1024},
    {"square", 1536, 1536, 1536},
    {"layer", 1024, 384, 1536},
    {"layer", 1024, 1536, 384},
    {"layer", 64, 784, 512},
    {"layer", 500, 128, 128},
    {"ragged", 127, 131, 137},
    {"ragged", 509, 521, 523},
    {"ragged", 1001, 1001, 1001},
    {"transposed", 1024, 1024, 1024, "NT"},
    {"transposed", 1024, 1024, 1024, "TN"},
    {"transposed", 1024, 1024, 1024, "TT"},
    {"transposed", 64, 512, 784, "NT"},
    {"transposed", 784, 64, 512, "TN"},
    {"transposed", 128, 500, 128, "TN"},
    {"thin", 4, 1024, 4096},
    {"thin", 16, 1024, 1024},
    {"thin", 32, 4096, 1024},
    {"thin", 8, 1024, 1024, "NT"},
    {"thin", 4096, 1024, 4},
    {"thin", 4096, 512, 10},
    {"thin", 4096, 1024, 32},
    {"short k", 1024, 8, 1024},
    {"short k", 2048, 64, 2048},
    {"long k", 32, 16384, 32},
    {"long k", 256, 16384, 256},
    {"long k", 50, 16384, 500, "TN"},
    {"one row", 1, 768, 3072},
    {"one row", 1, 768, 3072, "NT"},
    {"one row", 1, 4096, 4096},
    {"one column", 2048, 1024, 1},
    {"one column", 1, 16384, 1},
    {"batched", 128, 32, 128, "NT", 96},
    {"batched", 128, 128, 32, "NN", 96},
    {"batched", 256, 256, 256, "NN", 8},
    {"batched", 16, 16, 16, "NN", 4096},
    {"batched", 4, 4, 4, "NN", 65536},
    {"tiny", 32, 32, 32},
    {"tiny", 8, 8, 8},
    {"f64", 1024, 1024, 1024, "NN", 1, jit::float64},
    {"f64", 509, 521, 523, "NT", 1, jit::float64},
    {"f64", 64, 4096, 64, "TN", 1, jit::float64},
    {"f64", 1, 768, 3072, "NN", 1, jit::float64},
};

constexpr int kRounds = 9;
constexpr double kTurnMs = 12;

/// Does its work this many times.
using Side = std::function<void(int repeats)>;

template <class Work>
Side repeating(Work work) {
  return [work](int repeats) {
    for (int i = 0; i < repeats; ++i) work();
  };
}

/// The threads start once for all the repeats, and never wait for each other.
template <class Work>
Side on_each_thread(int threads, Work work) {
  return [=](int repeats) {
    const auto share = [&](int thread) { repeating([&] { work(thread); })(repeats); };
    std::vector<std::jthread> others;
    for (int thread = 1; thread < threads; ++thread) others.emplace_back(share, thread);
    share(0);
  };
}

/// The median milliseconds of each side's work. The sides take turns.
std::vector<double> race(const std::vector<Side>& sides, int rounds = kRounds) {
  std::vector<std::vector<double>> times(sides.size());
  std::vector<int> repeats(sides.size(), 1);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < sides.size(); ++i) {
      std::this_thread::sleep_for(OpenBlas::kQuietAfter);
      // This wakes the workers and fills the caches.
      const int warm_up = repeats[i] / 4 + 1;
      double ms = time_ms([&] { sides[i](warm_up); }) / warm_up;
      for (bool is_enough = false; !is_enough; is_enough = ms * repeats[i] > kTurnMs / 2) {
        repeats[i] = static_cast<int>(std::ceil(kTurnMs / ms));
        ms = time_ms([&] { sides[i](repeats[i]); }) / repeats[i];
      }
      times[i].push_back(ms);
    }
  }
  std::vector<double> medians(sides.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
}

Tensor random_tensor(const jit::Shape& shape, jit::DType dtype = jit::float32) {
  static std::minstd_rand generator;  // NOLINT(bugprone-random-generator-seed): runs must repeat
  std::vector<float> values(jit::empty(shape).size().value());
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(generator);
  return jit::tensor(values, shape).astype(dtype);
}

/// Both sides read the same memory. Ours allocates its result in each call, as a user's does.
template <class T>
std::vector<double> compare(const Case& shape, const OpenBlas& blas, int threads) {
  const Gemm gemm{shape.m, shape.k, shape.n, shape.layout[0] == 'T', shape.layout[1] == 'T'};
  const auto operand = [&](int rows, int columns, bool is_transposed) {
    if (is_transposed) std::swap(rows, columns);
    return random_tensor({shape.batch, rows, columns}, shape.dtype);
  };
  const Tensor a = operand(gemm.m, gemm.k, gemm.a_is_transposed);
  const Tensor b = operand(gemm.k, gemm.n, gemm.b_is_transposed);
  const Tensor c = jit::empty({shape.batch, gemm.m, gemm.n}, shape.dtype);
  const auto f = jit::trace([&](Tensor x, Tensor y) {
    return matmul(gemm.a_is_transposed ? matrix_transpose(x) : x,
                  gemm.b_is_transposed ? matrix_transpose(y) : y);
  });

  const auto batches = [&, x = static_cast<const T*>(a.data()), y = static_cast<const T*>(b.data()),
                        z = static_cast<T*>(c.data())](std::int64_t first, std::int64_t end) {
    for (std::int64_t i = first; i < end; ++i)
      blas.multiply(gemm, x + i * gemm.m * gemm.k, y + i * gemm.k * gemm.n,
                    z + i * gemm.m * gemm.n);
  };
  const auto with_threads = [&](int count, const Side& side) -> Side {
    return [&blas, count, side](int repeats) {
      blas.set_threads(count);
      side(repeats);
    };
  };
  // OpenBLAS gets the best of its own threads, and of one thread on each share of the batch.
  const int shares = std::min(threads, shape.batch);
  const std::vector<Side> ways{with_threads(threads, repeating([&] { batches(0, shape.batch); })),
                               with_threads(1, on_each_thread(shares, [&](std::int64_t share) {
                                              batches(shape.batch * share / shares,
                                                      shape.batch * (share + 1) / shares);
                                            }))};

  ways[0](1);
  const std::vector<T> ours = f(a, b).template to_vector<T>();
  const T bound = 4 * std::numeric_limits<T>::epsilon() * static_cast<T>(gemm.k);
  if (!std::ranges::equal(ours, c.to_vector<T>(),
                          [&](T x, T y) { return std::abs(x - y) <= bound; }))
    throw std::runtime_error("the results differ");

  const std::vector<double> trial = race(ways, 2);
  return race({repeating([&] { f(a, b); }), ways[trial[1] < trial[0] ? 1 : 0]});
}

void print_sweep(const OpenBlas& blas, int threads, std::string_view word) {
  fmt::print("| Kind | M x K x N | fusejit, us | OpenBLAS, us | GFLOP/s | Speed over OpenBLAS |\n");
  fmt::print("| --- | --- | ---: | ---: | ---: | ---: |\n");
  for (const Case& shape : kCases) {
    const std::string label =
        fmt::format("{} | {}{} x {} x {}{}", shape.kind,
                    shape.batch > 1 ? fmt::format("{} of ", shape.batch) : "", shape.m, shape.k,
                    shape.n, shape.layout == "NN" ? "" : fmt::format(" {}", shape.layout));
    if (label.find(word) == std::string::npos) continue;
    const std::vector<double> ms =
        (shape.dtype == jit::float64 ? compare<double> : compare<float>)(shape, blas, threads);
    fmt::print("| {} | {:.2f} | {:.2f} | {:.0f} | {:.2f} |\n", label, 1e3 * ms[0], 1e3 * ms[1],
               2e-6 * shape.batch * shape.m * shape.k * shape.n / ms[0], ms[1] / ms[0]);
    std::fflush(stdout);
  }
}

void print_against_peak(int threads) {
  const Tensor a = random_tensor({1024, 1024});
  const Tensor b = random_tensor({1024, 1024});
  const Tensor x = random_tensor({1024, 384});
  const Tensor w = random_tensor({384, 1536}) * 0.1;
  const Tensor bias = random_tensor({1536});
  const auto product = jit::trace([](Tensor p, Tensor q) { return matmul(p, q); });
  const auto dense =
      jit::trace([&](Tensor p, Tensor q) { return jit::nn::gelu(matmul(p, q) + bias); });
  const auto frozen = jit::trace([&](Tensor p) { return jit::nn::gelu(matmul(p, w) + bias); });
  const std::vector<double> ms =
      race({on_each_thread(threads, [](int) { run_at_peak(); }), repeating([&] { product(a, b); }),
            repeating([&] { dense(x, w); }), repeating([&] { frozen(x); })},
           3 * kRounds);

  const double peak = 1e-6 * threads * kPeakFlops / ms[0];
  fmt::print("| | ms | GFLOP/s | Of the FMA peak, {:.0f} GFLOP/s | Compiling, ms |\n", peak);
  fmt::print("| --- | ---: | ---: | ---: | ---: |\n");
  const auto row = [&](const char* name, double flops, double time, const jit::Report& report) {
    fmt::print("| {} | {:.2f} | {:.0f} | {:.0f}% | {:.1f} |\n", name, time, 1e-6 * flops / time,
               1e-4 * flops / time / peak, report.compile_ms);
  };
  row("1024 x 1024 x 1024", 2.0 * 1024 * 1024 * 1024, ms[1], product.report());
  row("`dense_gelu`", 2.0 * 1024 * 384 * 1536, ms[2], dense.report());
  row("`dense_gelu`, constant weights", 2.0 * 1024 * 384 * 1536, ms[3], frozen.report());
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const bench::OpenBlas blas;
  const int threads = blas.threads();
  jit::configure({.device = jit::Device::cpu(), .threads = threads, .cache_dir = ""});
  fmt::print("Matmul on {} threads, against {}\n\n", threads, blas.description());
  const std::string_view word = argc > 1 ? argv[1] : "";
  if (word.empty() || word == "peak") bench::print_against_peak(threads);
  fmt::print("\n");
  if (word != "peak") bench::print_sweep(blas, threads, word);
} catch (const std::exception& error) {
  fmt::print(stderr, "matmul: {}\n", error.what());
  return 1;
}
