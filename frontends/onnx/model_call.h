#pragma once

#include <exception>
#include <optional>
#include <span>
#include <vector>

#include <jit/detail/call.h>

#include "frontends/onnx/graph.h"

namespace jit::onnx::detail {

/// Tracing has found that an input's elements decide a shape. It must start again with them fixed.
struct DecidingInput : std::exception {
  explicit DecidingInput(int position) : position(position) {}

  int position;
};

/// The model as errors and dumps name it.
struct Label {
  std::string name;
  /// It lives for ever, like any SourceLine's.
  const char* file;
};

/// One call of a model. A fixed input is no tensor of the traced function, but a static argument:
/// its elements are part of the signature.
class ModelCall final : public jit::detail::Call {
 public:
  /// `given` has a tensor for each of the graph's inputs, or null to keep its default. Fails on one
  /// that is not as the model declares it.
  ModelCall(const Function& main, const Label& label, std::span<const Tensor* const> given,
            const std::vector<bool>& is_fixed, SourceLine where);

  jit::detail::TracedResult invoke(std::span<const Tensor> stand_ins) const override;
  std::vector<std::string> leaf_names() const override;

 private:
  const Port& port(int position) const { return main_.graph.inputs[position].port; }
  std::vector<std::string> output_names() const;
  std::vector<Tensor> trace(std::span<const Tensor> stand_ins) const;
  bool fix_ones(std::span<const Tensor> stand_ins) const;

  const Function& main_;
  const Label& label_;
  std::vector<std::pair<int, Known>> fixed_;
};

}  // namespace jit::onnx::detail
