#pragma once

#include <array>
#include <string_view>

#include "runtime/cuda/driver.h"

// NCCL 2's binary interface. It is loaded on first use, and building needs none of its headers.

namespace jit::runtime::cuda {

struct NcclId {
  std::array<char, 128> bytes;
};
using NcclComm = void*;

enum NcclType : int {  // NOLINT(performance-enum-size)
  kNcclUint8 = 1,
  kNcclInt32 = 2,
  kNcclUint32 = 3,
  kNcclInt64 = 4,
  kNcclUint64 = 5,
  kNcclFloat32 = 7,
  kNcclFloat64 = 8,
};
enum NcclOp : int { kNcclSum = 0, kNcclMax = 2, kNcclMin = 3 };  // NOLINT(performance-enum-size)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define JIT_NCCL_FUNCTIONS(X)                                                                  \
  X(int, ncclAllReduce, const void*, void*, std::size_t, NcclType, NcclOp, NcclComm, CUstream) \
  X(int, ncclBroadcast, const void*, void*, std::size_t, NcclType, int, NcclComm, CUstream)    \
  X(int, ncclCommAbort, NcclComm)                                                              \
  X(int, ncclCommInitRank, NcclComm*, int, NcclId, int)                                        \
  X(const char*, ncclGetErrorString, int)                                                      \
  X(int, ncclGetUniqueId, NcclId*)                                                             \
  X(int, ncclGetVersion, int*)                                                                 \
  X(int, ncclReduce, const void*, void*, std::size_t, NcclType, NcclOp, int, NcclComm, CUstream)

struct Nccl {
#define JIT_MEMBER(Result, name, ...) Result (*name)(__VA_ARGS__) = nullptr;
  JIT_NCCL_FUNCTIONS(JIT_MEMBER)
#undef JIT_MEMBER
};
// NOLINTEND(bugprone-macro-parentheses)

/// Fails with what to do if it is missing.
const Nccl& nccl();

/// Fails unless `result` is success.
void check_nccl(int result, std::string_view action);

}  // namespace jit::runtime::cuda
