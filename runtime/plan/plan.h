#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/size.h"

namespace jit {

/// All that running a compiled function needs, as plain data. It is the only thing that passes from
/// the compiler to the runtime, and what the disk cache stores. It holds no names and no source
/// lines: it cites the traced graph's ops by number.
struct Plan {
  struct Buffer {
    DType dtype = float32;
    Sizes shape{};
    /// Empty if the buffer is dense.
    Sizes strides{};
    /// Passed by value instead of by address.
    bool is_number = false;
    /// For an output, the launch that writes it. For an input, the first launch that may write over
    /// it: from then on it is dead, or is read only at the index being written.
    int launch = 0;
  };

  struct Guard {
    Size size;
    Relation relation = Relation::zero;
    /// The guard does not apply where this is 0.
    Size unless_zero = 1;
    int op = -1;
  };

  /// On the CPU a position-independent image; on CUDA a CUBIN or PTX.
  struct Module {
    /// A slot of the image that the runtime fills with the address of a library function.
    struct Import {
      std::string name;
      std::uint64_t offset = 0;
    };

    std::string code;
    std::vector<Import> imports{};
    bool is_ptx = false;
  };

  struct Kernel {
    std::string name;
    int module = 0;
    /// The offset in a CPU image.
    std::uint64_t entry = 0;
    /// The elements that one CPU iteration or one CUDA block takes at a time.
    int granule = 1;
    /// Of a CUDA block.
    int threads = 1;
  };

  /// A kernel's arguments are 64-bit words: one for each buffer, then one for each size.
  struct Launch {
    int kernel = 0;
    /// The last `store_count` are written, the rest read.
    std::vector<int> buffers;
    int store_count = 0;
    Sizes sizes;
    Size elements;
    Size bytes;
    Size flops;
    std::vector<int> ops;
  };

  std::string target;
  /// Each symbol is a size or a stride of a buffer that the caller supplies.
  int symbol_count = 0;
  int input_count = 0;
  int output_count = 0;
  /// The inputs, the outputs, then the temporaries.
  std::vector<Buffer> buffers;
  std::vector<Guard> guards;
  std::vector<Module> modules;
  std::vector<Kernel> kernels;
  std::vector<Launch> launches;
};

/// Whether an output can have the memory of an input. Both count among all buffers.
inline bool may_overwrite(const Plan& plan, std::size_t output, std::size_t input) {
  const Plan::Buffer& out = plan.buffers[output];
  const Plan::Buffer& in = plan.buffers[input];
  return in.launch <= out.launch && !in.is_number && itemsize(in.dtype) == itemsize(out.dtype) &&
         in.strides.empty() && out.strides.empty() && in.shape == out.shape;
}

/// The `plan` stage.
std::string to_string(const Plan& plan);

std::string encode(const Plan& plan);
/// Trusts its input: check a checksum first.
Plan decode_plan(std::string_view bytes);

/// A CPU kernel runs over the elements from `begin` to `end`. With `streaming` it may bypass the
/// cache, and needs its outputs aligned to kBufferAlignment.
using CpuKernel = void (*)(const std::uint64_t* arguments, std::int64_t begin, std::int64_t end,
                           std::int64_t streaming);

inline constexpr std::size_t kBufferAlignment = 64;

/// From this many bytes written by one launch, streaming stores pay.
inline constexpr std::int64_t kStreamingBytes = std::int64_t{16} << 20;

}  // namespace jit
