#include "ir/convolution.h"

#include "base/errors.h"
#include "ir/checks.h"

namespace jit::ir {
namespace {

constexpr std::array<llvm::StringLiteral, 3> kPartNames{"input", "weights", "output"};
constexpr std::size_t kMostSpatialAxes = 3;

std::int64_t positive(std::string_view name, const Size& size) {
  if (size.constant().value_or(0) < 1) fail("needs {} of at least 1, got {}", name, size);
  return *size.constant();
}

Convolution::Part part_given_by(ConvOp op) {
  const auto* name = llvm::find(kPartNames, op.getGives());
  if (name == kPartNames.end()) fail(R"(must give "input", "weights" or "output")");
  return static_cast<Convolution::Part>(name - kPartNames.begin());
}

}  // namespace

Convolution Convolution::of(ConvOp op) {
  Convolution conv{.gives = part_given_by(op),
                   .groups = positive("groups", static_cast<std::int32_t>(op.getGroups())),
                   .last_in = op.getLastIn(),
                   .last_out = op.getLastOut()};

  const std::size_t rank = op.getStrides().size();
  if (rank < 1 || rank > kMostSpatialAxes || op.getDilations().size() != rank ||
      op.getBefore().size() != rank) {
    fail("needs a stride, a dilation and a start for each of 1 to {} axes", kMostSpatialAxes);
  }
  std::array<Sizes, 3> shapes;
  shapes[conv.gives] = op.getType().getShape();
  for (const unsigned i : {0U, 1U}) shapes[conv.operand(i)] = shape_of(op->getOperand(i));
  const Sizes stated = op.getShapes();
  if (!stated.empty()) shapes = {};
  for (std::size_t i = 0; i < stated.size(); ++i)
    shapes[3 * i / stated.size()].push_back(stated[i]);
  for (const Part part : {input, weights, output}) {
    Sizes& shape = shapes[part];
    if (shape.size() != rank + 2) fail("needs tensors of {} axes", rank + 2);
    if (conv.is_channels_last(part)) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  }

  conv.images = shapes[input][0];
  conv.input_channels = shapes[weights][1];
  const auto [each, rest] = long_division(shapes[weights][0], conv.groups);
  conv.output_channels = each;
  if (rest != 0 || shapes[input][1] != conv.input_channels * conv.groups ||
      shapes[output][0] != conv.images || shapes[output][1] != shapes[weights][0]) {
    fail("has an input {}, weights {} and an output {} that do not fit in {} groups",
         to_string(shapes[input]), to_string(shapes[weights]), to_string(shapes[output]),
         conv.groups);
  }
  conv.axes.resize(rank);
  for (std::size_t i = 0; i < rank; ++i) {
    conv.axes[i] = {shapes[input][i + 2],
                    shapes[weights][i + 2],
                    shapes[output][i + 2],
                    positive("strides", op.getStrides()[i]),
                    positive("dilations", op.getDilations()[i]),
                    op.getBefore()[i]};
  }
  return conv;
}

Sizes Convolution::shape(Part part) const {
  Sizes shape{part == weights ? output_channels * groups : images,
              part == weights ? input_channels
                              : (part == input ? input_channels : output_channels) * groups};
  for (const Axis& axis : axes)
    shape.push_back(part == input ? axis.size : part == weights ? axis.taps : axis.positions);
  if (is_channels_last(part)) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

mlir::Value Convolution::create(mlir::OpBuilder& builder, mlir::Location location, mlir::Value a,
                                mlir::Value b) const {
  const auto each = [&](auto member) {
    Sizes sizes(axes.size());
    std::ranges::transform(axes, sizes.begin(), member);
    return sizes;
  };
  return ConvOp::create(builder, location,
                        TensorType::get(builder.getContext(), dtype_of(a), shape(gives)), a, b,
                        kPartNames[gives], each(&Axis::stride), each(&Axis::dilation),
                        each(&Axis::before), groups, last_in, last_out, SizesAttr());
}

mlir::Value adjoint(mlir::OpBuilder& builder, mlir::Location location, ConvOp op, unsigned i,
                    mlir::Value cotangent) {
  const Convolution conv{.gives = part_given_by(op)};
  const mlir::Value other = op->getOperand(1 - i);
  const bool comes_first = conv.gives < conv.operand(1 - i);
  return ConvOp::create(builder, location, op->getOperand(i).getType(),
                        comes_first ? cotangent : other, comes_first ? other : cotangent,
                        kPartNames[conv.operand(i)], op.getStrides(), op.getDilations(),
                        op.getBefore(), op.getGroups(), op.getLastIn(), op.getLastOut(),
                        SizesAttr());
}

mlir::LogicalResult ConvOp::verify() {
  return check(*this, [&] {
    check_result(*this);
    if (getShapes().empty() == is_in_kernel(*this)) fail("states its shapes just in a kernel");
    check_indices(*this, getBefore(), 0);
    check_indices(*this, getShapes(), 0);
    for (const mlir::Value operand : getOperands()) {
      if (!is_float(dtype_of(operand)) || dtype_of(operand) != getType().getDtype())
        fail("needs floats of one dtype");
    }
    Convolution::of(*this);
  });
}

}  // namespace jit::ir
