#pragma once

#include <string>
#include <vector>

#include "codegen/cuda/cuda_generator.h"
#include "codegen/cuda/source.h"
#include "codegen/cuda/survey.h"

namespace jit::codegen::cuda {

/// The `__global__` function of a kernel: its signature and its arithmetic on indices. In its text
/// b0, b1, ... are the buffers, n0, ... the sizes, i0, ... the loops' indices and v0, ... the
/// values.
class Function : public Source {
 public:
  Function(const NamedKernel& named, const Gpu& gpu, std::string& text);

  const Kernel& kernel() const { return named_.kernel; }
  /// "u32" or "u64".
  std::string_view index_type() const { return is_narrow_ ? "u32" : "u64"; }

  void define(int threads, const Body& body);

  /// The product of the loops' extents.
  std::string count(const Loops& loops) const;
  /// Statements that define the loops' indices from a row-major position among them.
  std::vector<std::string> split(const std::string& position, const Loops& loops) const;
  void lines(const std::vector<std::string>& statements);

  /// These two are for the element that is `step` places along the last loop from the indices, and
  /// for theirs if it is empty. So is `position`, if given, that element's in the whole loop nest.
  std::string iota(const Access& access, const std::string& position,
                   const std::string& step) const;
  std::string address(const Access& access, const std::string& position,
                      const std::string& step) const;

 private:
  const NamedKernel& named_;
  bool is_narrow_;
};

/// A number, or the name of a size argument.
std::string spell(const Quantity& quantity);

}  // namespace jit::codegen::cuda
