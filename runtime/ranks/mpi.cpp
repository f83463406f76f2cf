#include "runtime/ranks/mpi.h"

#include <array>

#include "base/errors.h"
#include "runtime/os/os.h"

namespace jit::runtime::ranks {
namespace {

constexpr std::string_view kGetLibrary =
    "install Open MPI 4 or 5 and put it on the library path, or set FUSEJIT_MPI to its libmpi.so";

os::Library open_library() {
  try {
    return os::Library::open(os::environment("FUSEJIT_MPI").value_or("libmpi.so.40"));
  } catch (const Error& error) {
    fail("Open MPI is missing ({}); {}", error.what(), kGetLibrary);
  }
}

Mpi load_library() {
  const os::Library library = open_library();
  const auto load = [&]<class Pointer>(const char* name, Pointer& pointer) {
    pointer = library.find<Pointer>(name);
    if (pointer == nullptr) fail("the MPI library lacks {}; {}", name, kGetLibrary);
  };
  Mpi api{};
  load("ompi_mpi_comm_world", api.world);
  load("ompi_mpi_comm_self", api.self);
  load("ompi_mpi_errors_return", api.errors_return);
  load("ompi_mpi_byte", api.byte);
  load("ompi_mpi_int32_t", api.int32);
  load("ompi_mpi_int64_t", api.int64);
  load("ompi_mpi_uint32_t", api.uint32);
  load("ompi_mpi_uint64_t", api.uint64);
  load("ompi_mpi_float", api.float32);
  load("ompi_mpi_double", api.float64);
  load("ompi_mpi_op_sum", api.sum);
  load("ompi_mpi_op_max", api.maximum);
  load("ompi_mpi_op_min", api.minimum);
  load("OMPI_C_MPI_COMM_NULL_COPY_FN", api.copy_nothing);
#define JIT_LOAD(name, ...) load(#name, api.name);
  JIT_MPI_FUNCTIONS(JIT_LOAD)
#undef JIT_LOAD
  return api;
}

}  // namespace

Handle Mpi::type_of(DType dtype) const {
  const bool is_wide = itemsize(dtype) == 8;
  if (is_float(dtype)) return is_wide ? float64 : float32;
  if (is_signed_integer(dtype)) return is_wide ? int64 : int32;
  return is_wide ? uint64 : uint32;
}

Handle Mpi::op_of(CollectiveKind kind) const {
  return kind == CollectiveKind::maximum   ? maximum
         : kind == CollectiveKind::minimum ? minimum
                                           : sum;
}

const Mpi& mpi() {
  static const Mpi api = load_library();
  return api;
}

void check_mpi(int result, std::string_view action) {
  if (result == 0) return;
  std::array<char, 1024> text{};
  int length = 0;
  mpi().MPI_Error_string(result, text.data(), &length);
  fail("cannot {}: {}", action, text.data());
}

}  // namespace jit::runtime::ranks
