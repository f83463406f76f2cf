#pragma once

#include "base/collective_kind.h"
#include "base/map_kind.h"
#include "base/scalar.h"
#include "base/size.h"
#include "ir/mlir.h"

namespace jit {
llvm::hash_code hash_value(const Sizes& sizes);
inline llvm::hash_code hash_value(DType dtype) { return llvm::hash_value(static_cast<int>(dtype)); }
}  // namespace jit

// clang-format off
#include "ir/dialect_decls.inc"
#define GET_TYPEDEF_CLASSES
#include "ir/typedef_decls.inc"
#define GET_ATTRDEF_CLASSES
#include "ir/attrdef_decls.inc"
// clang-format on

namespace jit::ir {

inline TensorType type_of(mlir::Value value) { return llvm::cast<TensorType>(value.getType()); }
inline DType dtype_of(mlir::Value value) { return type_of(value).getDtype(); }
inline const Sizes& shape_of(mlir::Value value) { return type_of(value).getShape(); }

}  // namespace jit::ir

#define GET_OP_CLASSES
#include "ir/op_decls.inc"

namespace jit::ir {

/// The version of the `traced` text form that this release writes.
inline constexpr int kFormatVersion = 5;

/// How an input lies in memory. Strides that are not fixed here are run-time arguments.
enum class Layout : std::uint8_t {
  dense,
  dense_rows,  ///< the last stride is 1
  strided,
  dense_columns,  ///< the one before it is
  transposed,     ///< dense, once the last two axes are swapped
};

/// What a graph knows of an input besides its type.
struct Input {
  std::string name;
  /// A host number, passed by value.
  bool number = false;
  /// Not passed by the caller but frozen at trace time.
  bool captured = false;
  /// Outputs will probably take over its memory.
  bool donated = false;
  Layout layout = Layout::dense;
  /// In a dump, a small capture's bytes in hexadecimal.
  std::string data{};

  /// Fails on a dictionary that `to_attribute` could not have made.
  static Input from(mlir::DictionaryAttr attribute);
  mlir::DictionaryAttr to_attribute(mlir::MLIRContext* context) const;
};

std::vector<Input> inputs_of(GraphOp graph);
/// Nothing unless the value is an argument of a graph or of a loop's body. A carry counts as
/// donated, and what a loop only passes in is described as it is outside.
std::optional<Input> input_of(mlir::Value value);
void set_inputs(GraphOp graph, llvm::ArrayRef<Input> inputs);

// These create an op at the builder's insertion point.
mlir::Value constant(mlir::OpBuilder& builder, mlir::Location location, Scalar value,
                     const Sizes& shape);
mlir::Value iota(mlir::OpBuilder& builder, mlir::Location location, const Size& formula,
                 const Sizes& shape);
mlir::Value map(mlir::OpBuilder& builder, mlir::Location location, MapKind kind,
                mlir::ValueRange operands);
mlir::Value cast(mlir::OpBuilder& builder, mlir::Location location, mlir::Value operand, DType to);
mlir::Value view(mlir::OpBuilder& builder, mlir::Location location, mlir::Value source,
                 const Sizes& indices, const Sizes& shape);
mlir::Value reshape(mlir::OpBuilder& builder, mlir::Location location, mlir::Value source,
                    const Sizes& shape);
mlir::Value pad(mlir::OpBuilder& builder, mlir::Location location, mlir::Value source,
                mlir::Value fill, const Sizes& before);
mlir::Value reduce(mlir::OpBuilder& builder, mlir::Location location, MapKind kind,
                   mlir::Value source, llvm::ArrayRef<std::int64_t> axes);
/// An identity view, which gives the value an op of its own.
mlir::Value copy(mlir::OpBuilder& builder, mlir::Location location, mlir::Value source);

/// Whether the value is known to lie in row-major order: all do but some inputs.
bool is_dense(mlir::Value value);
/// Nothing for an input whose strides are known only at run time.
std::optional<Sizes> known_strides(mlir::Value value);
/// Whether some axis of its result repeats the same elements.
bool is_broadcast(ViewOp op);
/// Whether it reduces its operand's last axis that is longer than 1.
bool reduces_rows(ReduceOp op);
/// The shape that the indices of a view, a gather or a read must stay within.
Sizes reach_of(mlir::Operation* op);

Sizes without_axes(const Sizes& shape, llvm::ArrayRef<std::int64_t> axes);

/// The type of one entry along the first axis, and of `count` values stacked.
TensorType entry_of(TensorType type);
TensorType stack_of(TensorType type, const Size& count);

/// The constant that `value` is, if it is one.
std::optional<Scalar> constant_value(mlir::Value value);

}  // namespace jit::ir
