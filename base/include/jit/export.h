#pragma once

// Marks what the shared library exports. Everything else in it, LLVM included, stays hidden.
#if defined(_WIN32)
#define JIT_API
#else
#define JIT_API __attribute__((visibility("default")))
#endif
