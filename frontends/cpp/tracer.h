#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/collective_kind.h"
#include "base/map_kind.h"
#include "frontends/cpp/access.h"
#include "frontends/cpp/assumptions.h"

namespace mlir {
class Location;
class OpBuilder;
class Value;
}  // namespace mlir

namespace jit::ir {
class Graph;
}

namespace jit::detail {

/// A tensor that a traced function uses without being passed it.
struct Capture {
  runtime::Array array;
  SourceLine where;
};

/// The result of tracing, or of reading a file.
struct Recording {
  std::shared_ptr<ir::Graph> graph;
  /// They are the graph's last inputs.
  std::vector<Capture> captures;
  /// If there are none, the outputs go by their positions.
  std::vector<std::string> output_names{};
};

/// The attributes of a collective.
struct Exchange {
  CollectiveKind kind;
  int root;
  int ranks;
  std::string purpose{};
};

/// Records ops into a graph. While it lives, every op on this thread goes to it.
class Trace {
 public:
  /// `device` is nothing if the arguments do not settle it; the first capture then does. When
  /// compiling ahead, no tensor is made on `device` and captures may be anywhere.
  Trace(const std::string& name, std::optional<Device> device, bool is_ahead, SourceLine where);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// Null outside a trace.
  static Trace* current();
  /// The current trace, which must be the one with this id: otherwise its `what` has escaped.
  static Trace& owning(std::uint64_t id, std::string_view what, SourceLine origin);

  std::uint64_t id() const { return id_; }
  bool is_ahead() const { return is_ahead_; }
  Assumptions& sizes() { return assumptions_; }

  Device device();
  /// Fails if the trace is for another device.
  void require_device(Device device);

  /// The line that the following ops and guards cite.
  SourceLine where{nullptr};

  /// `like` gives the layout, and whether it is a number. Null means dense.
  Tensor add_input(const std::string& name, DType dtype, const Sizes& shape,
                   const runtime::Array* like);

  /// Makes any tensor a value of this graph: a number becomes a constant, and an array is captured.
  Traced lift(const Tensor& tensor);

  // The primitives. Their operands must already agree in dtype and shape.
  Traced constant(Scalar value, const Sizes& shape);
  Traced iota(const Size& formula, const Sizes& shape);
  Traced map(MapKind kind, std::span<const Traced> operands);
  Traced cast(const Traced& x, DType dtype);
  Traced view(const Traced& x, const Sizes& indices, const Sizes& shape);
  // ir/ops.td says what these mean.
  Traced reshape(const Traced& x, const Sizes& shape);
  Traced pad(const Traced& x, const Traced& fill, const Sizes& before);
  Traced reduce(MapKind kind, const Traced& x, std::span<const std::int64_t> axes);
  Traced prefix_sum(const Traced& x, int axis);
  Traced matmul(const Traced& a, const Traced& b);
  Traced position(const Traced& index, const Size& axis_size);
  Traced gather(const Traced& x, const Sizes& indices, int axis, const Traced& positions);
  Traced scatter(const Traced& base, int axis, const Traced& positions, const Traced& updates,
                 bool adds);
  Traced composite(std::string_view name, std::span<const std::int64_t> parameters,
                   std::span<const Traced> inputs, const Traced& result);
  Traced collective(const Traced& x, const Exchange& exchange, std::span<const Sizes> parts);

  // For the transforms, which work on the ops themselves.
  mlir::OpBuilder& builder();
  /// Of `where`.
  mlir::Location location();
  Traced wrap(mlir::Value value) const;
  static mlir::Value value_of(const Traced& traced);
  /// How many calls of `grad` are under way. A loop then keeps its carries, for the way back.
  int gradients = 0;

  /// Makes the first axis of these inputs one symbol, if nothing has yet relied on its size.
  void loosen_length(std::span<const Tensor> inputs);
  /// Tells that the tensor's sizes have been seen, and gives them.
  const Sizes& observe(const Traced& traced);
  /// For the latest input.
  void mark_donated();

  Recording finish(std::span<const Tensor> outputs, bool strided_outputs);

 private:
  struct Ir;

  Traced capture(const runtime::Array& array);

  std::unique_ptr<Ir> ir_;
  std::uint64_t id_;
  Trace* outer_;
  std::optional<Device> device_;
  bool is_ahead_;
  Assumptions assumptions_;
};

}  // namespace jit::detail
