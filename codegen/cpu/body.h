#pragma once

#include <map>

#include "codegen/cpu/strips.h"
#include "codegen/cpu/vectors.h"

namespace jit::codegen::cpu {

/// Emits a kernel's instructions and stores, with lanes along one loop. What differs along that
/// loop is wide, and is computed as a vector; the rest as scalars. It remembers each instruction's
/// latest value, so hoisting is only a matter of where the caller emits it.
///
/// Only loads and stores differ for a partial strip, so the arithmetic is compiled once.
class Body {
 public:
  /// How it tests a pad's bounds. Bits let it skip the masks of most strips of a long line, and
  /// vectors spare it the branches where most strips need them.
  enum class Bounds : std::uint8_t { as_bits, as_vectors };

  Body(Frame& frame, std::size_t loop, int lanes, Bounds bounds = Bounds::as_bits)
      : Body(frame, frame.kernel, loop, lanes, bounds) {}
  /// `kernel` differs from the frame's only in its instructions and stores.
  Body(Frame& frame, const Kernel& kernel, std::size_t loop, int lanes,
       Bounds bounds = Bounds::as_bits);

  int lanes() const { return vectors_.lanes(); }
  Vectors& vectors() { return vectors_; }
  bool is_wide(int i) const { return is_wide_[i]; }

  /// Emits those of the `instructions` that are not wide. `line` is where the lanes' loop is at 0.
  void emit_scalars(llvm::ArrayRef<int> instructions, const Offsets& line);
  /// Emits those that are.
  void emit_vectors(llvm::ArrayRef<int> instructions, const Offsets& line, const Strip& strip);

  /// Gives an instruction a value that was got in another way.
  void define(int i, llvm::Value* value);
  /// Makes a condition true.
  void assume(int i);
  llvm::Value* scalar(int i) const { return values_[i]; }
  /// A scalar is splatted once, where it was computed.
  llvm::Value* vector(int i);
  /// What a `prefix_sum` adds to, in the dtype of `running_dtype`.
  llvm::Value*& running_sum(int i) { return running_sums_[i]; }

  /// Emits the stores for each row, or those for each element.
  void store(bool per_row, const Offsets& line, const Strip& strip, llvm::Value* streaming);
  /// Emits those for each element, for all steps of the last loop at once. `steps` has, for each of
  /// their operands, its vector at each step. Together the steps must be contiguous.
  void store_interleaved(const std::map<int, Values>& steps, const Offsets& line,
                         const Strip& strip);

  /// Asks for what the strip's contiguous loads will read at the next index of `loop`.
  void prefetch(const Offsets& line, const Strip& strip, std::size_t loop);

  /// A strip that is right for whatever is not wide.
  Strip first_lane() { return {frame_.number(0), ir_.getFalse(), frame_.number(1)}; }

 private:
  /// A load or store, with its operands.
  struct Reference {
    int access;
    int offset;
    int condition;
  };

  bool is_vector(int i) const { return i >= 0 && is_wide_[i] && lanes() > 1; }
  llvm::Value* count_of(const Strip& strip);
  llvm::Value* offset_of(int access, const Offsets& line, const Strip& strip);
  Vectors::Run run_of(const Reference& reference, const Offsets& line, const Strip& strip,
                      llvm::Value* count);
  llvm::Value* scalar_condition(const Reference& reference);

  llvm::Value* bits_of(int i);
  llvm::Value* compute_bits(int i, const Offsets& line, const Strip& strip);
  llvm::Value* compute_bound(int i, const Offsets& line, const Strip& strip);
  llvm::Value* compute(int i, const Offsets& line, const Strip& strip, llvm::Value* count);
  llvm::Value* load(int i, const Offsets& line, const Strip& strip, llvm::Value* count);
  void store_one(const Kernel::Store& store, const Offsets& line, const Strip& strip,
                 llvm::Value* count, bool streaming);

  Frame& frame_;
  const Kernel& kernel_;
  llvm::IRBuilder<>& ir_;
  std::size_t loop_;
  Bounds bounds_;
  Vectors scalars_;
  Vectors vectors_;
  std::vector<bool> is_wide_;
  std::vector<llvm::Value*> values_;
  std::vector<llvm::Value*> splats_;
  /// Of a condition that is held as a scalar with one bit for each lane.
  std::vector<llvm::Value*> bits_;
  std::map<int, llvm::Value*> running_sums_;
};

/// Long sums of f32 are carried in f64.
inline DType running_dtype(DType dtype) { return dtype == float32 ? float64 : dtype; }

}  // namespace jit::codegen::cpu
