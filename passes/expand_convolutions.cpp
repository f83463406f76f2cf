#include <map>

#include "passes/convolution_blocks.h"
#include "passes/passes.h"
#include "passes/patches.h"

namespace jit::passes {
namespace {

using ir::Convolution;
using mlir::Value;

/// Nothing if it varies.
std::optional<std::int64_t> patch_bytes_of(const Convolution& conv, DType dtype) {
  if (Patches::are_free(conv)) return 0;
  Size count = conv.images * conv.input_channels * conv.groups;
  for (const Convolution::Axis& axis : conv.axes) count = count * axis.positions * axis.taps;
  return (count * static_cast<std::int64_t>(itemsize(Patches::dtype_for(conv, dtype)))).constant();
}

class Expander {
 public:
  explicit Expander(std::int64_t most_bytes) : most_bytes_(most_bytes) {}

  Value expand(ir::ConvOp op) {
    mlir::OpBuilder builder(op);
    const Convolution conv = Convolution::of(op);
    const DType dtype = ir::dtype_of(op);
    const Value a = op.getA();
    const Value b = op.getB();
    const auto is_empty = [](Value x) { return llvm::is_contained(ir::shape_of(x), Size(0)); };
    if (is_empty(a) || is_empty(b) || is_empty(op))
      return ir::constant(builder, op.getLoc(), Scalar(dtype, 0), ir::shape_of(op));

    const std::optional<std::int64_t> bytes = patch_bytes_of(conv, dtype);
    if (!bytes || *bytes > most_bytes_) {
      if (const Value result = convolve_in_blocks(builder, op.getLoc(), conv, a, b, most_bytes_))
        return result;
    }
    Patches patches(builder, op.getLoc(), conv);
    if (conv.gives == Convolution::input) return patches.input(a, b);
    Value& made = earlier_[key_of(conv, a)];
    if (!made || !can_keep(bytes)) made = patches.of(a);
    return conv.gives == Convolution::output ? patches.output(made, b) : patches.weights(made, b);
  }

 private:
  using Key = std::pair<const void*, Sizes>;

  static Key key_of(const Convolution& conv, Value input) {
    Key key{input.getAsOpaquePointer(), {conv.groups, conv.last_in}};
    for (const auto& [size, taps, positions, stride, dilation, before] : conv.axes)
      key.second.insert(key.second.end(), {taps, positions, stride, dilation, before});
    return key;
  }

  /// Patches that wait for a second use, as for the way back, have one bound among them all.
  bool can_keep(std::optional<std::int64_t> bytes) {
    if (!bytes || *bytes > most_bytes_ - kept_bytes_) return false;
    kept_bytes_ += *bytes;
    return true;
  }

  std::int64_t most_bytes_;
  std::int64_t kept_bytes_ = 0;
  std::map<Key, Value> earlier_;
};

}  // namespace

void expand_convolutions(mlir::Block& body, const Options& options) {
  if (!options.for_gpu) return;
  Expander expander(options.patch_bytes);
  for (ir::ConvOp op : llvm::make_early_inc_range(body.getOps<ir::ConvOp>())) {
    op.replaceAllUsesWith(expander.expand(op));
    op.erase();
  }
}

}  // namespace jit::passes
