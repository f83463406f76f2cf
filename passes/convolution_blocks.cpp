// Each pass gathers its block of the operands that have images. Blocks of the output or the input
// are stacked and then put in order. The weights' gradient is a sum, which the loop carries.

#include "passes/convolution_blocks.h"

#include <map>

#include "ir/index_map.h"
#include "ir/loop.h"
#include "passes/convolution_cuts.h"
#include "passes/patches.h"

namespace jit::passes {
namespace {

using ir::Convolution;
using mlir::Value;
using Part = Convolution::Part;

class BlockLoop {
 public:
  BlockLoop(mlir::OpBuilder& builder, mlir::Location location, const Convolution& conv,
            DType working, Blocks blocks)
      : builder_(builder),
        location_(location),
        conv_(conv),
        working_(working),
        cuts_(std::move(blocks.cuts)),
        each_(std::move(blocks.each)) {
    for (const Cut& cut : cuts_) counts_.push_back(cut.count);
  }

  Value run(Value a, Value b) {
    const bool is_sum = conv_.gives == Convolution::weights;
    const Size count = product(counts_);
    llvm::SmallVector<Value> operands;
    if (is_sum)
      operands.push_back(constant(Scalar(working_, 0), conv_.shape(Convolution::weights)));
    operands.append({flattened(a, conv_.operand(0)), flattened(b, conv_.operand(1))});

    const auto block = ir::TensorType::get(
        builder_.getContext(), is_sum ? working_ : ir::dtype_of(a), each_.shape(conv_.gives));
    loop_ = ir::LoopOp::create(builder_, location_,
                               mlir::Type(is_sum ? block : ir::stack_of(block, count)),
                               Sizes{count}, is_sum, 0, false, operands);
    loop_->setAttr(ir::kInternal, builder_.getUnitAttr());
    write_body();
    return is_sum ? ir::cast(builder_, location_, loop_.getResult(0), ir::dtype_of(a))
                  : in_order(loop_.getResult(0));
  }

 private:
  void write_body() {
    const mlir::OpBuilder::InsertionGuard back_outside(builder_);
    mlir::Block* body = builder_.createBlock(&loop_.getRegion());
    for (const Value operand : loop_.getInputs()) body->addArgument(operand.getType(), location_);
    Value a = block_of(body->getArguments().end()[-2], conv_.operand(0));
    Value b = block_of(body->getArguments().back(), conv_.operand(1));

    Patches patches(builder_, location_, each_, existing_positions());
    Value result;
    if (conv_.gives == Convolution::weights) {
      for (Value* x : {&a, &b}) *x = ir::cast(builder_, location_, *x, working_);
      result = map(MapKind::add, {body->getArgument(0), patches.weights(patches.of(a), b)});
    } else {
      result = conv_.gives == Convolution::input ? patches.input(a, b)
                                                 : patches.output(patches.of(a), b);
    }
    ir::YieldOp::create(builder_, location_, result);
  }

  /// Which of the part's axes the cut is on.
  std::ptrdiff_t axis_of(const Cut& cut, Part part) const {
    const bool is_behind_channels = cut.axis > 0 && !conv_.is_channels_last(part);
    return static_cast<std::ptrdiff_t>(cut.axis) + (is_behind_channels ? 1 : 0);
  }

  /// A gather moves along one axis, so the axes from the first cut to the last become one.
  template <class Merge>
  Sizes merged(Sizes each, Part part, const Merge& merge) const {
    const auto first = each.begin() + axis_of(cuts_.front(), part);
    const auto end = each.begin() + axis_of(cuts_.back(), part) + 1;
    *first = merge(Sizes(first, end));
    each.erase(first + 1, end);
    return each;
  }

  Value flattened(Value x, Part part) {
    if (part == Convolution::weights || cuts_.size() == 1) return x;
    return reshape(x, merged(conv_.shape(part), part, product));
  }

  Value block_of(Value whole, Part part) {
    if (part == Convolution::weights) return whole;
    const Sizes shape = each_.shape(part);
    const Sizes sizes = conv_.shape(part);
    const std::ptrdiff_t first = axis_of(cuts_.front(), part);
    Sizes strides = dense_strides({sizes.begin(), sizes.begin() + axis_of(cuts_.back(), part) + 1});
    std::fill_n(strides.begin(), first, 0);

    Size start = 0;
    for (std::size_t i = 0; i < cuts_.size(); ++i)
      start = start + start_of(i, part) * strides[axis_of(cuts_[i], part)];
    Value positions = counted(start, ir::offset_of(identity_map(strides.size()), strides), shape);
    // Beyond the end of an inner axis lies the next row, where the gather would not give zero.
    for (std::size_t i = 1; i < cuts_.size(); ++i) {
      positions = map(MapKind::where, {is_inside(i, part, shape, axis_of(cuts_[i], part)),
                                       positions, constant(Scalar::of(std::int64_t{-1}), shape)});
    }
    const Sizes indices =
        merged(identity_map(shape.size()), part, [](const Sizes&) { return Size(0); });
    const auto type = ir::TensorType::get(builder_.getContext(), ir::dtype_of(whole), shape);
    return ir::GatherOp::create(builder_, location_, type, whole, indices, first, positions);
  }

  /// The output's gradient is zero beyond its positions, but times an infinity that would be NaN.
  Value existing_positions() {
    Sizes shape(each_.axes.size());
    std::ranges::transform(each_.axes, shape.begin(), &Convolution::Axis::positions);
    Value exists;
    for (const auto [i, cut] : llvm::enumerate(cuts_)) {
      if (conv_.gives == Convolution::output || cut.axis == 0) continue;
      const auto& [start, step, length] = cut.output;
      if (start == 0 && (cut.count - 1) * step + length == conv_.axes[cut.axis - 1].positions)
        continue;
      const Value own =
          is_inside(i, Convolution::output, shape, static_cast<std::ptrdiff_t>(cut.axis) - 1);
      exists = exists ? map(MapKind::bitwise_and, {exists, own}) : own;
    }
    return exists;
  }

  /// Where a block starts on the axis of cut `i`. Index i counts that cut's blocks.
  Size start_of(std::size_t i, Part part) const {
    const Cut::Span& span = cuts_[i].of(part);
    return span.start + span.step * Size::index(static_cast<int>(i));
  }

  /// `start`, which is in terms of the blocks, plus `offset`, which is in terms of `shape`. The
  /// loop gets the starts of all its passes as a slice.
  Value counted(const Size& start, const Size& offset, const Sizes& shape) {
    Value& own = starts_[start];
    if (!own) {
      mlir::OpBuilder outside(loop_);
      const Value all = ir::reshape(outside, location_,
                                    ir::iota(outside, location_, start, counts_), loop_.getCount());
      loop_->insertOperands(loop_.getCarries(), all);
      loop_.setSlices(loop_.getSlices() + 1);
      own = loop_.getBody()->insertArgument(loop_.getCarries(), ir::entry_of(ir::type_of(all)),
                                            location_);
    }
    return map(MapKind::add, {ir::view(builder_, location_, own, {}, shape),
                              ir::iota(builder_, location_, offset, shape)});
  }

  /// Whether the block's index on cut `i`, which runs along that `axis` of `shape`, is in the part.
  Value is_inside(std::size_t i, Part part, const Sizes& shape, std::ptrdiff_t axis) {
    const Value index = counted(start_of(i, part), Size::index(static_cast<int>(axis)), shape);
    const Value size =
        ir::iota(builder_, location_, conv_.shape(part)[axis_of(cuts_[i], part)], shape);
    // As unsigned, a negative index is beyond any size.
    return map(MapKind::less, {ir::cast(builder_, location_, index, uint64),
                               ir::cast(builder_, location_, size, uint64)});
  }

  /// Puts each cut's blocks side by side, and drops what lies beyond the end.
  Value in_order(Value stack) {
    Sizes joined = each_.shape(conv_.gives);
    Sizes nested = counts_;
    llvm::append_range(nested, joined);
    Sizes interleaved;
    Sizes indices(nested.size());
    const auto append = [&](std::size_t from) {
      indices[from] = Size::index(static_cast<int>(interleaved.size()));
      interleaved.push_back(nested[from]);
    };
    for (std::size_t axis = 0, i = 0; axis < joined.size(); ++axis) {
      if (i < cuts_.size() && std::cmp_equal(axis_of(cuts_[i], conv_.gives), axis)) {
        joined[axis] = joined[axis] * counts_[i];
        append(i++);
      }
      append(cuts_.size() + axis);
    }
    const Value blocks =
        ir::view(builder_, location_, reshape(stack, nested), indices, interleaved);
    return ir::view(builder_, location_, reshape(blocks, joined), identity_map(joined.size()),
                    conv_.shape(conv_.gives));
  }

  Value constant(Scalar value, const Sizes& shape) {
    return ir::constant(builder_, location_, value, shape);
  }
  Value reshape(Value x, const Sizes& shape) { return ir::reshape(builder_, location_, x, shape); }
  Value map(MapKind kind, mlir::ValueRange operands) {
    return ir::map(builder_, location_, kind, operands);
  }

  mlir::OpBuilder& builder_;
  mlir::Location location_;
  const Convolution& conv_;
  DType working_;
  std::vector<Cut> cuts_;
  Convolution each_;
  Sizes counts_;
  ir::LoopOp loop_;
  std::map<Size, Value> starts_;
};

}  // namespace

Value convolve_in_blocks(mlir::OpBuilder& builder, mlir::Location location, const Convolution& conv,
                         Value a, Value b, std::int64_t bytes) {
  // cuBLASLt would round each block's share of a sum to a half type.
  const DType dtype = ir::dtype_of(a);
  const bool sums_halves = conv.gives == Convolution::weights && is_half(dtype);
  const DType working = sums_halves ? float32 : Patches::dtype_for(conv, dtype);
  Blocks blocks = cut_into_blocks(conv, bytes / static_cast<std::int64_t>(itemsize(working)));
  if (blocks.cuts.empty()) return {};
  return BlockLoop(builder, location, conv, working, std::move(blocks)).run(a, b);
}

}  // namespace jit::passes
