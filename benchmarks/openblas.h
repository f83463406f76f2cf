#pragma once

#include <dlfcn.h>

#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace bench {

/// One row-major `c = a b`. A transposed operand lies in memory column by column.
struct Gemm {
  int m;
  int k;
  int n;
  bool a_is_transposed;
  bool b_is_transposed;
};

/// OpenBLAS, loaded at run time, so that the project builds without it.
class OpenBlas {
 public:
  /// After this pause its workers, and fusejit's, have stopped spinning.
  static constexpr std::chrono::milliseconds kQuietAfter{4};

  OpenBlas() {
    // Its workers spin for 2^22 cycles: from one call to the next, but not into the other's turn.
    setenv("OPENBLAS_THREAD_TIMEOUT", "22", 1);
    library_ = dlopen("libopenblas.so.0", RTLD_NOW);
    if (library_ == nullptr)
      throw std::runtime_error(std::string("install libopenblas-dev: ") + dlerror());
  }

  /// Its version, and the kernels that it chose for this processor.
  std::string description() const { return find<char*()>("openblas_get_config")(); }
  int threads() const { return find<int()>("openblas_get_num_threads")(); }
  void set_threads(int threads) const { find<void(int)>("openblas_set_num_threads")(threads); }

  /// Through the routine that a careful user would call.
  template <class T>
  void multiply(const Gemm& gemm, const T* a, const T* b, T* c) const {
    static const std::string prefix = sizeof(T) == 4 ? "cblas_s" : "cblas_d";
    static auto* const dot = find<T(int, const T*, int, const T*, int)>(prefix + "dot");
    static auto* const gemv =
        find<void(int, int, int, int, T, const T*, int, const T*, int, T, T*, int)>(prefix +
                                                                                    "gemv");
    static auto* const general =
        find<void(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int)>(
            prefix + "gemm");

    const auto [m, k, n, a_is_transposed, b_is_transposed] = gemm;
    const int a_stride = a_is_transposed ? m : k;
    const int b_stride = b_is_transposed ? k : n;
    if (m == 1 && n == 1) {
      *c = dot(k, a, 1, b, 1);
    } else if (n == 1) {
      gemv(a_is_transposed ? kColumnMajor : kRowMajor, kAsItIs, m, k, 1, a, a_stride, b, 1, 0, c,
           1);
    } else if (m == 1) {
      gemv(b_is_transposed ? kRowMajor : kColumnMajor, kAsItIs, n, k, 1, b, b_stride, a, 1, 0, c,
           1);
    } else {
      general(kRowMajor, a_is_transposed ? kTransposed : kAsItIs,
              b_is_transposed ? kTransposed : kAsItIs, m, n, k, 1, a, a_stride, b, b_stride, 0, c,
              n);
    }
  }

 private:
  static constexpr int kRowMajor = 101;
  static constexpr int kColumnMajor = 102;
  static constexpr int kAsItIs = 111;
  static constexpr int kTransposed = 112;

  template <class Signature>
  Signature* find(const std::string& name) const {
    void* address = dlsym(library_, name.c_str());
    if (address == nullptr) throw std::runtime_error("OpenBLAS lacks " + name);
    return reinterpret_cast<Signature*>(address);
  }

  void* library_;
};

}  // namespace bench
