#pragma once

#include <fmt/format.h>

namespace jit {

/// A vector of plain values that stays on the stack while it is short. A call's own bookkeeping
/// uses it, since on small tensors the heap would take longer than the kernel.
template <class T>
using SmallVector = fmt::basic_memory_buffer<T, 256 / sizeof(T)>;

}  // namespace jit
