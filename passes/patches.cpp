#include "passes/patches.h"

#include "ir/index_map.h"
#include "ir/overlap_add.h"
#include "passes/passes.h"

namespace jit::passes {
namespace {

using ir::Convolution;
using mlir::Value;

/// Channels and filters are those of one group. The positions and the taps follow.
enum Name : std::uint8_t { kImage, kGroup, kChannel, kFilter };

template <class Axes>
Axes join(std::initializer_list<Axes> parts) {
  Axes all;
  for (const Axes& part : parts) llvm::append_range(all, part);
  return all;
}

/// The index that runs over the named axis of a tensor with these `axes`.
Size index_of(int name, llvm::ArrayRef<int> axes) {
  return Size::index(static_cast<int>(llvm::find(axes, name) - axes.begin()));
}

}  // namespace

Patches::Patches(mlir::OpBuilder& builder, mlir::Location location, const Convolution& conv,
                 Value exists)
    : builder_(builder),
      location_(location),
      conv_(conv),
      exists_(exists),
      extents_{conv.images, conv.groups, conv.input_channels, conv.output_channels} {
  for (const Convolution::Axis& axis : conv.axes) {
    positions_.push_back(static_cast<int>(extents_.size()));
    taps_.push_back(positions_.back() + 1);
    extents_.insert(extents_.end(), {axis.positions, axis.taps});
  }
  places_ = join<Axes>({{kImage}, positions_});
  // They end in the axis that the input ends in, so that reads and writes both coalesce.
  patch_ = conv.last_in ? join<Axes>({taps_, {kChannel}}) : join<Axes>({{kChannel}, taps_});
  axes_ = conv.last_in ? join<Axes>({{kGroup}, places_, patch_})
                       : join<Axes>({{kGroup}, patch_, places_});

  // With its channels first, an image is a matrix of its own. cuBLASLt has only one batch axis.
  const bool is_by_image =
      conv.groups == 1 && (!conv.last_out || (!conv.last_in && are_free(conv)));
  batch_ = is_by_image ? Axes{kImage, kGroup} : Axes{kGroup};
  within_batch_ = is_by_image ? positions_ : places_;
}

bool Patches::are_free(const Convolution& conv) {
  return llvm::all_of(conv.axes, [](const Convolution::Axis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.before == 0 && axis.positions == axis.size;
  });
}

DType Patches::dtype_for(const Convolution& conv, DType operands) {
  const bool overlaps = llvm::any_of(conv.axes, [](const Convolution::Axis& axis) {
    return !(axis.stride - 1 - (axis.taps - 1) * axis.dilation).is_nonnegative();
  });
  return conv.gives == Convolution::input && overlaps && is_half(operands) ? float32 : operands;
}

Value Patches::of(Value input) {
  const Axes axes = axes_of(Convolution::input);
  Value source = ir::reshape(builder_, location_, input, shape_of_input());
  Sizes padded = shape_of_input();
  Sizes before(axes.size(), 0);
  for (const auto [name, axis] : llvm::zip(positions_, conv_.axes)) {
    const Size needed = (axis.positions - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
    if (axis.before == 0 && (axis.size - needed).is_nonnegative()) continue;
    const auto place = llvm::find(axes, name) - axes.begin();
    padded[place] = positive_part(needed);
    before[place] = axis.before;
  }
  if (padded != shape_of_input() || before != Sizes(axes.size(), 0)) {
    const Value zeros = ir::constant(builder_, location_, Scalar(ir::dtype_of(input), 0), padded);
    source = ir::pad(builder_, location_, source, zeros, before);
  }
  const Sizes shape = shape_of(axes_);
  const Value patches = where_it_exists(
      ir::view(builder_, location_, source, ir::canonical(windows(axes_), shape), shape), axes_);
  patches.getDefiningOp()->setAttr(kWorkspace, builder_.getUnitAttr());
  return patches;
}

Value Patches::output(Value patches, Value weights) {
  const Factor x{patches, axes_};
  const Factor w{weights, axes_of(Convolution::weights)};
  return as_part(conv_.last_out ? multiply(x, w, batch_, within_batch_, patch_, {kFilter})
                                : multiply(w, x, batch_, {kFilter}, patch_, within_batch_),
                 Convolution::output);
}

Value Patches::weights(Value patches, Value output) {
  return as_part(multiply({output, axes_of(Convolution::output)}, {patches, axes_}, {kGroup},
                          {kFilter}, places_, patch_),
                 Convolution::weights);
}

Value Patches::input(Value weights, Value output) {
  const DType dtype = ir::dtype_of(output);
  const auto factor = [&](Value value, Convolution::Part part) {
    return Factor{ir::cast(builder_, location_, value, dtype_for(conv_, dtype)), axes_of(part)};
  };
  const Factor w = factor(weights, Convolution::weights);
  const Factor y = factor(output, Convolution::output);
  const Factor patches = conv_.last_in ? multiply(y, w, batch_, within_batch_, {kFilter}, patch_)
                                       : multiply(w, y, batch_, patch_, {kFilter}, within_batch_);
  const Axes axes = join<Axes>({{kGroup}, places_, patch_});
  Sizes indices = windows(axes);
  const Axes of_input = axes_of(Convolution::input);
  for (const auto [name, axis] : llvm::zip(positions_, conv_.axes)) {
    Size& index = indices[llvm::find(of_input, name) - of_input.begin()];
    index = index - axis.before;
  }
  const Value sums =
      ir::overlap_add(builder_, location_, where_it_exists(arrange(patches, axes), axes),
                      ir::canonical(indices, shape_of(axes)), shape_of_input());
  return ir::reshape(builder_, location_, ir::cast(builder_, location_, sums, dtype),
                     conv_.shape(Convolution::input));
}

/// The input's spatial axes go by the names of the positions.
Patches::Axes Patches::axes_of(Convolution::Part part) const {
  if (part == Convolution::weights) return join<Axes>({{kGroup, kFilter}, patch_});
  const Axes channels{kGroup, part == Convolution::input ? kChannel : kFilter};
  return conv_.is_channels_last(part) ? join<Axes>({places_, channels})
                                      : join<Axes>({{kImage}, channels, positions_});
}

Sizes Patches::shape_of(const Axes& axes) const {
  Sizes shape(axes.size());
  std::ranges::transform(axes, shape.begin(), [&](int name) { return extents_[name]; });
  return shape;
}

/// With an axis for the groups.
Sizes Patches::shape_of_input() const {
  Sizes shape = conv_.shape(Convolution::input);
  const auto channels = conv_.last_in ? shape.end() - 1 : shape.begin() + 1;
  *channels = conv_.input_channels;
  shape.insert(channels, conv_.groups);
  return shape;
}

/// Where in the padded input each element of patches with these `axes` lies.
Sizes Patches::windows(const Axes& axes) const {
  const Axes of_input = axes_of(Convolution::input);
  Sizes indices(of_input.size());
  std::ranges::transform(of_input, indices.begin(), [&](int name) { return index_of(name, axes); });
  for (const auto [position, tap, axis] : llvm::zip(positions_, taps_, conv_.axes)) {
    Size& index = indices[llvm::find(of_input, position) - of_input.begin()];
    index = index * axis.stride + index_of(tap, axes) * axis.dilation;
  }
  return indices;
}

/// Transposes, and broadcasts along the axes that `x` lacks.
Value Patches::arrange(const Factor& x, const Axes& axes) {
  Value source = x.value;
  if (ir::shape_of(source) != shape_of(x.axes))
    source = ir::reshape(builder_, location_, source, shape_of(x.axes));
  if (axes == x.axes) return source;
  Sizes indices(x.axes.size());
  std::ranges::transform(x.axes, indices.begin(),
                         [&](int name) { return extents_[name] == 1 ? 0 : index_of(name, axes); });
  return ir::view(builder_, location_, source, indices, shape_of(axes));
}

Patches::Factor Patches::multiply(const Factor& a, const Factor& b, const Axes& batch,
                                  const Axes& rows, const Axes& depth, const Axes& columns) {
  const auto flat = [&](const Axes& first, const Axes& second) {
    return Sizes{product(shape_of(batch)), product(shape_of(first)), product(shape_of(second))};
  };
  const auto matrices = [&](const Factor& x, const Axes& first, const Axes& second) {
    return ir::reshape(builder_, location_, arrange(x, join({batch, first, second})),
                       flat(first, second));
  };
  const Value left = matrices(a, rows, depth);
  const Value right = matrices(b, depth, columns);
  const auto type =
      ir::TensorType::get(builder_.getContext(), ir::dtype_of(left), flat(rows, columns));
  return {ir::MatmulOp::create(builder_, location_, type, left, right),
          join({batch, rows, columns})};
}

Value Patches::as_part(const Factor& x, Convolution::Part part) {
  return ir::reshape(builder_, location_, arrange(x, axes_of(part)), conv_.shape(part));
}

Value Patches::where_it_exists(Value patches, const Axes& axes) {
  if (!exists_) return patches;
  return ir::map(
      builder_, location_, MapKind::where,
      {arrange({exists_, positions_}, axes), patches,
       ir::constant(builder_, location_, Scalar(ir::dtype_of(patches), 0), shape_of(axes))});
}

}  // namespace jit::passes
