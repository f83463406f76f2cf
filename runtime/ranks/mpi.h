#pragma once

#include <string_view>

#include "base/collective_kind.h"

// Open MPI's binary interface, in which every handle is a pointer. It is loaded on first use, and
// building needs none of its headers.

namespace jit::runtime::ranks {

using Handle = void*;
using OnDelete = int (*)(Handle comm, int key, void* value, void* state);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define JIT_MPI_FUNCTIONS(X)                                                       \
  X(MPI_Abort, Handle, int)                                                        \
  X(MPI_Comm_create_keyval, void*, OnDelete, int*, void*)                          \
  X(MPI_Comm_dup, Handle, Handle*)                                                 \
  X(MPI_Comm_rank, Handle, int*)                                                   \
  X(MPI_Comm_set_attr, Handle, int, void*)                                         \
  X(MPI_Comm_set_errhandler, Handle, Handle)                                       \
  X(MPI_Comm_size, Handle, int*)                                                   \
  X(MPI_Error_string, int, char*, int*)                                            \
  X(MPI_Finalize, void)                                                            \
  X(MPI_Finalized, int*)                                                           \
  X(MPI_Iallgather, const void*, int, Handle, void*, int, Handle, Handle, Handle*) \
  X(MPI_Iallreduce, const void*, void*, int, Handle, Handle, Handle, Handle*)      \
  X(MPI_Ibcast, void*, int, Handle, int, Handle, Handle*)                          \
  X(MPI_Init_thread, int*, char***, int, int*)                                     \
  X(MPI_Initialized, int*)                                                         \
  X(MPI_Ireduce, const void*, void*, int, Handle, Handle, int, Handle, Handle*)    \
  X(MPI_Test, Handle*, int*, void*)

struct Mpi {
#define JIT_MEMBER(name, ...) int (*name)(__VA_ARGS__) = nullptr;
  JIT_MPI_FUNCTIONS(JIT_MEMBER)
#undef JIT_MEMBER
  // NOLINTEND(bugprone-macro-parentheses)

  /// For what `can_carry` allows.
  Handle type_of(DType dtype) const;
  Handle op_of(CollectiveKind kind) const;

  Handle world, self, errors_return, byte;
  Handle int32, int64, uint32, uint64, float32, float64;
  Handle sum, maximum, minimum;
  void* copy_nothing;
};

inline constexpr int kMpiThreadSerialized = 2;

/// Fails with what to do if it is missing.
const Mpi& mpi();

/// Fails unless `result` is success.
void check_mpi(int result, std::string_view action);

}  // namespace jit::runtime::ranks
