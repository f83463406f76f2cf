#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/collective_kind.h"
#include "base/size.h"

namespace jit {

/// A matrix that lies nowhere: it has a row for each position of a window in some dense images,
/// and a column for each of the window's channels and taps. Taps outside an image are zero.
template <class Number>
struct Patches {
  /// Which matrix of a matmul it is. As `c`, each sum is added to its place in the images.
  enum class Role : std::uint8_t { a, b, transposed_b, c };

  /// Tap j of position p lies at `p * stride + j * dilation - before`.
  struct Axis {
    Number size{};
    Number taps{};
    Number positions{};
    Number stride{};
    Number dilation{};
    Number before{};
  };

  Role role = Role::a;
  /// The window takes `channels` of an image's `all_channels`.
  Number channels{};
  Number all_channels{};
  /// In memory, and so along a row of the matrix.
  bool is_channels_last = false;
  std::vector<Axis> axes{};
};

/// `c[batch..., m, n] = sum over k of a[batch..., m, k] * b[batch..., k, n]`, on floats of one
/// dtype. Half types accumulate in f32. `Number` is a Size in a Plan, and an integer once it is
/// bound.
template <class Number>
struct Matmul {
  /// Strides are in elements. On the CPU they may be anything. On CUDA there is at most one batch
  /// axis, whose stride is not negative; and of the other two one is 1, and the other at least the
  /// length of that axis.
  struct Operand {
    int buffer = 0;
    Number offset{};
    Number row_stride{};
    Number column_stride{};
    std::vector<Number> batch_strides{};
  };

  /// `c += bias`, with one bias for each column, and then `c = maximum(c, 0)`. Each is optional.
  struct SimpleEpilogue {
    int bias = -1;
    Number bias_offset{};
    bool relu = false;
  };

  DType dtype = float32;
  std::vector<Number> batch{};
  Number m{};
  Number n{};
  Number k{};  // may be 0, which gives zeros
  Operand a{};
  Operand b{};
  /// A dense buffer, which overlaps no other that the launch reads.
  int c = 0;
  /// On the CPU its other axes may lie in any order, but its columns are neighbours.
  Number c_row_stride{};
  std::vector<Number> c_batch_strides{};
  /// On the CPU, for a convolution. That operand's own row and column strides then mean nothing.
  std::optional<Patches<Number>> patches{};
  /// Set if the launch's kernel does just this, so that a library may do it instead.
  std::optional<SimpleEpilogue> simple_epilogue{};
};

/// All that running a compiled function needs, as plain data. It is the only thing that passes from
/// the compiler to the runtime, and what the disk cache stores. It holds no names and no source
/// lines: it cites the traced graph's ops by number.
///
/// Exported programs hold Plans, so what is here keeps its meaning. A new member goes last in its
/// struct, with a default that means what its absence did (see fields.h).
struct Plan {
  struct Buffer {
    DType dtype = float32;
    Sizes shape{};
    /// Empty if the buffer is dense.
    Sizes strides{};
    /// Passed by value instead of by address.
    bool is_number = false;
    /// An input that holds the same values in every call.
    bool is_constant = false;
    /// For an output, the first launch that writes it. For an input, the first launch that may
    /// write over it: from then on it is dead, or is read only at the index being written.
    int launch = 0;
    /// For an input that a loop starts from and nothing reads later, the output that carries it on.
    int heir = -1;
  };

  struct Guard {
    Size size;
    Relation relation = Relation::zero;
    /// The guard does not apply where this is 0.
    Size unless_zero = 1;
    int op = -1;
  };

  /// Where kernels report an index that is out of range: a buffer of two i64 among the temporaries.
  /// The first starts as 0 and becomes 1, and the second becomes the index.
  struct Check {
    int buffer = 0;
    Size axis_size;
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
    /// What a CUBIN was made from, for the GPUs of later architectures.
    std::string ptx{};
  };

  struct Kernel {
    /// On CUDA, a row of symbolic length gets more threads as it grows, and a block takes fewer
    /// rows: `growth` times the product of these size arguments, as a power of two up to
    /// `most_size`.
    struct Teams {
      std::vector<int> sizes{};
      double growth = 0;
      int most_size = 0;
    };

    std::string name{};
    int module = 0;
    /// The offset in a CPU image.
    std::uint64_t entry = 0;
    /// The elements or rows that one CPU iteration or one CUDA block takes at a time.
    int granule = 1;
    /// Of a CUDA block.
    int threads = 1;
    /// For a CUDA kernel that can share even one row among blocks.
    int least_blocks = 0;
    Teams teams{};
  };

  /// Generated code that all of the CPU's matmuls share. routines.h says what each kind does.
  struct Routine {
    enum class Kind : std::uint8_t { tile, dot, axpy, copy, gather, store };

    Kind kind = Kind::tile;
    DType dtype = float32;
    /// What a routine that multiplies takes at a time.
    int rows = 0;
    int columns = 0;
    int module = 0;
    std::uint64_t entry = 0;

    auto operator<=>(const Routine&) const = default;
  };

  /// Matrices in a constant buffer, to be packed for the CPU's tiles when the Plan is loaded.
  struct Packing {
    int buffer = 0;
    std::int64_t offset = 0;
    /// The batch axes, then the rows and the columns.
    std::vector<std::int64_t> shape{};
    std::vector<std::int64_t> strides{};
    /// As a right operand is. A left one is packed in rows.
    bool in_panels = false;

    auto operator<=>(const Packing&) const = default;
  };

  /// Matrices of `rows` by `length` in all, such as attention's scores, that are never whole. These
  /// `buffers` have no memory but a band of rows for each thread.
  struct Band {
    Size rows{};
    Size length{};
    std::vector<int> buffers{};
  };

  /// An exchange among all ranks, from one dense buffer to another.
  struct Collective {
    CollectiveKind kind = CollectiveKind::sum;
    int root = 0;
    int ranks = 1;
    /// The shapes of the user's tensors, which lie end to end in the buffers.
    std::vector<Sizes> parts{};
    /// It goes on beside the launches before this one, but not beyond the edge of a loop.
    int until = 0;
    /// What else the ranks must agree on.
    std::string purpose{};
  };

  /// A kernel's arguments are 64-bit words: one for each buffer, then one for each size.
  struct Launch {
    /// "pointwise", "contraction", ...
    std::string kind;
    /// If there is one, it comes first, and the kernel is its epilogue: a pointwise kernel whose
    /// elements are those of `c`, in order. It reads `c`, and may write over it.
    std::optional<Matmul<Size>> matmul;
    /// None for a matmul with no epilogue.
    int kernel = -1;
    /// The last `store_count` are written, the rest read.
    std::vector<int> buffers;
    int store_count = 0;
    /// It copies one dense buffer to another, so has nothing to do if they are the same memory.
    bool is_plain_copy = false;
    Sizes sizes;
    /// What the work is divided by: the elements, or in a kernel that has rows, the rows.
    Size elements;
    Size bytes;
    Size bytes_written;
    Size flops;
    std::vector<int> ops;
    /// The entries of `prepare`, if any, that stand in for the matmul's operands.
    int packed_a = -1;
    int packed_b = -1;

    /// On the CPU a launch may be these instead, which run in turn on each band of rows. A stage's
    /// elements go by those rows, and so do its matmul's, unless that `sums_rows`: then its k does.
    std::vector<Launch> stages{};
    Band band{};
    bool sums_rows = false;

    /// A launch may also be this, and nothing else.
    std::optional<Collective> collective{};
  };

  /// Runs the launches from `begin` to `end` `count` times. Between passes only addresses change.
  struct Loop {
    /// `result` starts as a copy of `start`, and lends its memory to `buffer`. A pass reads that
    /// and writes `next`, which has either the same memory, or its own, and then the two trade
    /// places.
    struct Carry {
      int start = 0;
      int result = 0;
      int buffer = 0;
      int next = 0;
      bool is_in_place = false;
    };

    /// `buffer` has no memory of its own: in each pass it is one entry of the dense `whole`.
    struct Slice {
      int buffer = 0;
      int whole = 0;
    };

    int begin = 0;
    int end = 0;
    /// So many of the following loops lie within it.
    int inner_loops = 0;
    Size count{};
    /// It takes its slices from the last to the first.
    bool reverses = false;
    /// Its passes are the parts of one op, and not a user's steps.
    bool is_internal = false;
    std::vector<Carry> carries{};
    std::vector<Slice> slices{};
  };

  std::string target;
  /// Whether an f32 matmul may round its operands to TF32.
  bool tf32 = false;
  /// Each symbol is a size or a stride of a buffer that the caller supplies.
  int symbol_count = 0;
  int input_count = 0;
  int output_count = 0;
  /// The inputs, the outputs, then the temporaries.
  std::vector<Buffer> buffers;
  std::vector<Guard> guards;
  std::vector<Check> checks;
  std::vector<Module> modules;
  std::vector<Kernel> kernels;
  std::vector<Launch> launches;
  std::vector<Loop> loops{};
  std::vector<Routine> routines{};
  std::vector<Packing> prepare{};
  /// The width of the panels that the routines work on.
  int panel_bytes = 0;
  /// At most one, which runs when this Plan is loaded, before `prepare`. Its inputs are the
  /// captured tensors, and its outputs are the inputs of this Plan that follow those.
  std::vector<Plan> setup{};
};

inline bool has_collectives(const Plan& plan) {
  return std::ranges::any_of(plan.launches, [](auto& x) { return x.collective.has_value(); });
}

/// Whether an output can have the memory of an input. Both count among all buffers.
inline bool may_overwrite(const Plan& plan, std::size_t output, std::size_t input) {
  const Plan::Buffer& out = plan.buffers[output];
  const Plan::Buffer& in = plan.buffers[input];
  return (in.launch <= out.launch || in.heir == static_cast<int>(output)) && !in.is_number &&
         itemsize(in.dtype) == itemsize(out.dtype) && in.strides.empty() && out.strides.empty() &&
         in.shape == out.shape;
}

std::string name_of(const Plan& plan, const Plan::Launch& launch);
std::string name_of(const Plan::Collective& collective);
std::string name_of(const Plan::Routine& routine);

/// The `plan` stage.
std::string to_string(const Plan& plan);

std::string encode(const Plan& plan);
/// Trusts its input: check a checksum first.
Plan decode_plan(std::string_view bytes);

/// A CPU kernel runs over the elements or rows from `begin` to `end`. With `streaming` it may
/// bypass the cache, and needs its outputs aligned to kBufferAlignment.
using CpuKernel = void (*)(const std::uint64_t* arguments, std::int64_t begin, std::int64_t end,
                           std::int64_t streaming);

/// The most words that a kernel takes.
inline constexpr std::size_t kMaxKernelArguments = 512;

inline constexpr std::size_t kBufferAlignment = 64;

/// From this many bytes written by one launch, streaming stores pay.
inline constexpr std::int64_t kStreamingBytes = std::int64_t{16} << 20;

}  // namespace jit
