#pragma once

#include <memory>
#include <string>
#include <vector>

#include <jit/detail/argument.h>
#include <jit/report.h>
#include <jit/tensor.h>
#include <jit/tree.h>

namespace jit {
namespace detail {
class ProgramImpl;
}

/// The forms that a function takes on its way to machine code.
enum class Stage {
  traced,     ///< as recorded; the only one that later releases can read
  optimized,  ///< after folding, simplification, CSE and dead-code removal
  fused,      ///< grouped into kernels
  plan,       ///< buffers, guards and launches
  source,     ///< LLVM IR or CUDA C++
  assembly,   ///< the CPU's assembly or PTX
};

/// Stands in for a tensor when compiling ahead: `jit::Spec{jit::float32, {"batch", 784}}`.
struct JIT_API Spec {
  /// A size, or the name of a symbolic one. Axes of one name are equal.
  struct Axis {
    template <std::integral T>
    Axis(T size) : size(static_cast<std::int64_t>(size)) {}
    Axis(std::string name) : name(std::move(name)) {}
    Axis(const char* name) : name(name) {}

    std::int64_t size = 0;
    std::string name;
  };

  /// Its axes, which also convert from a Shape or a vector of integers.
  struct Axes : std::vector<Axis> {
    using vector::vector;
    Axes(const Shape& sizes) {
      for (const Dim& size : sizes) emplace_back(size.value());
    }
    template <std::integral T>
    Axes(const std::vector<T>& sizes) : vector(sizes.begin(), sizes.end()) {}
  };

  DType dtype = float32;
  Axes shape{};

  operator Tensor() const;
};

/// One signature of a function, compiled. It never compiles again: arguments that do not fit are an
/// error. Its inputs and outputs are the tensors of the function's trees, in order.
class JIT_API Program {
 public:
  /// An input or an output. A symbolic axis has a name, which for an output may be a formula.
  struct Port {
    std::string name;
    DType dtype = float32;
    Spec::Axes shape{};
  };

  // There is no move, so a Program is never left empty.
  Program(const Program&) = default;
  Program& operator=(const Program&) = default;

  /// Inputs can be donated by moving the vector.
  std::vector<Tensor> call(detail::Argument<std::vector<Tensor>> inputs,
                           SourceLine where = SourceLine()) const;
  void call_into(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                 SourceLine where = SourceLine()) const;

  /// Flattens tensors, numbers and trees into the inputs of `call`.
  template <class... Rest>
  std::vector<Tensor> operator()(detail::Flattened first, const Rest&... rest) const {
    (first.append(rest), ...);
    return call_flattened(first);
  }
  std::vector<Tensor> operator()(SourceLine where = SourceLine()) const { return call({}, where); }

  /// Named by their places in the trees: "arg0.bias", "output[1]".
  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;

  /// Writes one file with the captured tensors and with code for each target, by default its own.
  /// `jit::load` and libfusejit_runtime run it. It replaces `path` whole or not at all.
  void save(const std::string& path, const std::vector<Target>& targets = {},
            SourceLine where = SourceLine()) const;

  std::string dump(Stage stage) const;
  /// Each kernel with its lines, bytes and flops, and why what it stores was not fused further.
  std::string explain() const;
  Report report() const;
  void reset_report() const;

 private:
  friend detail::Access;

  explicit Program(std::shared_ptr<detail::ProgramImpl> impl) : impl_(std::move(impl)) {}

  std::vector<Tensor> call_flattened(const detail::Flattened& arguments) const;

  std::shared_ptr<detail::ProgramImpl> impl_;
};

namespace detail {
JIT_API Program load_program(const std::string& path, SourceLine where);
}

/// Opens an exported program. That is executable code: trust it as you would a shared library.
// As a template it gives way to a `load` of the user's own, under `using namespace jit`.
template <class = void>
Program load(const std::string& path, SourceLine where = SourceLine()) {
  return detail::load_program(path, where);
}

}  // namespace jit
