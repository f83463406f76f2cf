#include "codegen/cpu/body.h"

#include <llvm/Analysis/VectorUtils.h>

#include "codegen/cpu/dataflow.h"

namespace jit::codegen::cpu {
namespace {

/// Far within what an i32 counts, over any lanes.
constexpr std::int64_t kLongestBoundedStride = 1 << 16;

bool is_true(llvm::Value* condition) {
  const auto* known = llvm::dyn_cast<llvm::Constant>(condition);
  return known != nullptr && known->isAllOnesValue();
}

llvm::Value* unless_true(llvm::Value* condition) {
  return is_true(condition) ? nullptr : condition;
}

}  // namespace

Body::Body(Frame& frame, const Kernel& kernel, std::size_t loop, int lanes, Bounds bounds)
    : frame_(frame),
      kernel_(kernel),
      ir_(frame.ir),
      loop_(loop),
      bounds_(bounds),
      scalars_(ir_, frame.machine, 1),
      vectors_(ir_, frame.machine, lanes),
      is_wide_(differs_along(kernel_, loop)),
      values_(kernel_.body.size()),
      splats_(kernel_.body.size()),
      bits_(kernel_.body.size()) {}

void Body::define(int i, llvm::Value* value) {
  values_[i] = value;
  splats_[i] = nullptr;
  bits_[i] = nullptr;
}

void Body::assume(int i) {
  define(i, llvm::ConstantInt::getTrue((is_wide_[i] ? vectors_ : scalars_).type(bool_)));
}

llvm::Value* Body::vector(int i) {
  if (bits_[i] != nullptr) return ir_.CreateBitCast(bits_[i], vectors_.type(bool_));
  if (is_wide_[i]) return values_[i];
  if (splats_[i] == nullptr) {
    const llvm::IRBuilderBase::InsertPointGuard guard(ir_);
    auto* scalar = llvm::dyn_cast<llvm::Instruction>(values_[i]);
    if (scalar != nullptr && scalar->getParent() != ir_.GetInsertBlock())
      ir_.SetInsertPoint(scalar->getParent()->getTerminator());
    splats_[i] = vectors_.splat(values_[i]);
  }
  return splats_[i];
}

void Body::emit_scalars(llvm::ArrayRef<int> instructions, const Offsets& line) {
  for (const int i : instructions) {
    if (!is_wide_[i]) define(i, compute(i, line, first_lane(), frame_.number(1)));
  }
}

void Body::emit_vectors(llvm::ArrayRef<int> instructions, const Offsets& line, const Strip& strip) {
  // The loads that wait for no other vector share one test of the strip.
  const auto is_early = [&](int i) {
    const Instruction& instruction = kernel_.body[i];
    return is_wide_[i] && instruction.prim == Prim::load &&
           llvm::none_of(instruction.operands, [&](int j) { return j >= 0 && is_wide_[j]; });
  };
  if (const auto early = llvm::filter_to_vector(instructions, is_early); !early.empty()) {
    const Values loaded = branch(ir_, "load_whole", strip.is_whole, [&](bool whole) {
      Values values;
      for (const int i : early)
        values.push_back(
            load(i, line, strip, whole ? frame_.number(lanes()) : strip.partial_count));
      return values;
    });
    for (const auto [i, value] : llvm::zip(early, loaded)) define(i, value);
  }
  llvm::Value* count = count_of(strip);
  for (const int i : instructions) {
    if (!is_wide_[i] || is_early(i)) continue;
    llvm::Value* bits = compute_bits(i, line, strip);
    define(i, bits == nullptr ? compute(i, line, strip, count) : nullptr);
    bits_[i] = bits;
  }
}

llvm::Value* Body::bits_of(int i) {
  return is_wide_[i] ? bits_[i] : ir_.CreateSExt(values_[i], ir_.getIntNTy(lanes()));
}

/// The bounds of pads and concatenations hold for a run of lanes, which a few scalar operations
/// find. As vectors of i64 they would cost more than all the rest. Null for anything else.
llvm::Value* Body::compute_bits(int i, const Offsets& line, const Strip& strip) {
  const auto [prim, dtype, operands, immediate] = kernel_.body[i];
  if (dtype != bool_ || lanes() < 8 || bounds_ != Bounds::as_bits) return nullptr;
  if (prim == Prim::bit_and || prim == Prim::bit_or || prim == Prim::bit_xor) {
    llvm::Value* a = bits_of(operands[0]);
    llvm::Value* b = bits_of(operands[1]);
    return a != nullptr && b != nullptr ? scalars_.apply(prim, dtype, a, b) : nullptr;
  }
  const std::optional<int> counter = prim == Prim::less && !is_wide_[operands[1]]
                                         ? counter_behind(kernel_, operands[0], loop_)
                                         : std::nullopt;
  if (!counter) return nullptr;
  return vectors_.bits_below(offset_of(*counter, line, strip), values_[operands[1]],
                             kernel_.body[operands[0]].dtype);
}

/// The same as a vector, from narrow counters. Null for anything else.
llvm::Value* Body::compute_bound(int i, const Offsets& line, const Strip& strip) {
  const std::optional<Bound> bound = is_vector(i) ? as_bound(kernel_, i) : std::nullopt;
  if (!bound || is_vector(bound->limit) || is_vector(bound->shift)) return nullptr;
  const auto [stride, is_unknown] = kernel_.accesses[bound->access].strides[loop_];
  if (is_unknown || stride <= 0 || stride > kLongestBoundedStride) return nullptr;
  llvm::Value* first = offset_of(bound->access, line, strip);
  if (bound->shift >= 0) first = frame_.add(first, values_[bound->shift]);
  return vectors_.lanes_below(first, stride, values_[bound->limit]);
}

llvm::Value* Body::count_of(const Strip& strip) {
  return ir_.CreateSelect(strip.is_whole, frame_.number(lanes()), strip.partial_count);
}

llvm::Value* Body::compute(int i, const Offsets& line, const Strip& strip, llvm::Value* count) {
  const Instruction& instruction = kernel_.body[i];
  const auto [prim, dtype, operand_ids, immediate] = instruction;
  Vectors& width = is_wide_[i] ? vectors_ : scalars_;
  if (prim == Prim::load) return load(i, line, strip, count);
  if (llvm::Value* mask = compute_bound(i, line, strip)) return mask;
  if (prim == Prim::iota) {
    return width.sequence(offset_of(static_cast<int>(immediate), line, strip),
                          frame_.size(kernel_.accesses[immediate].strides[loop_]));
  }
  if (prim == Prim::random_bits && lanes() > 1 && !is_wide_[operand_ids[0]]) {
    if (const std::optional<int> counter = counter_behind(kernel_, operand_ids[1], loop_))
      return vectors_.random_run(dtype, values_[operand_ids[0]], offset_of(*counter, line, strip));
  }
  Values operands;
  DType source = dtype;
  for (const int operand : operand_ids) {
    if (operand < 0) break;
    // A select takes a scalar condition too, and a splat of bools is slow to use.
    const bool may_be_scalar = !is_wide_[i] || (prim == Prim::select && operands.empty());
    operands.push_back(may_be_scalar && !is_wide_[operand] ? values_[operand] : vector(operand));
    source = kernel_.body[operand].dtype;
  }
  if (prim == Prim::select && is_true(operands[0])) return operands[1];
  if (prim != Prim::prefix_sum) return width.spell(instruction, source, operands, count);

  const DType running = running_dtype(dtype);
  llvm::Value*& sum = running_sums_.at(i);
  sum = width.apply(Prim::add, running, sum, width.convert(operands[0], dtype, running, count));
  return width.convert(sum, running, dtype, count);
}

llvm::Value* Body::offset_of(int access, const Offsets& line, const Strip& strip) {
  llvm::Value* stride = frame_.size(kernel_.accesses[access].strides[loop_]);
  return frame_.add(line[access], frame_.multiply(strip.column, stride));
}

/// Leaves out a condition that is the same for all lanes: that is for a branch.
Vectors::Run Body::run_of(const Reference& reference, const Offsets& line, const Strip& strip,
                          llvm::Value* count) {
  const auto [id, extra, condition] = reference;
  const Access& access = kernel_.accesses[id];
  llvm::Value* offset = offset_of(id, line, strip);
  if (extra >= 0 && !is_vector(extra)) offset = frame_.add(offset, values_[extra]);
  return {.dtype = kernel_.buffers[access.buffer].dtype,
          .address = frame_.address(id, offset),
          .stride = frame_.size(access.strides[loop_]),
          .count = count,
          .offsets = is_vector(extra) ? values_[extra] : nullptr,
          .condition = is_vector(condition) ? unless_true(vector(condition)) : nullptr};
}

llvm::Value* Body::scalar_condition(const Reference& reference) {
  const int condition = reference.condition;
  return condition < 0 || is_vector(condition) ? ir_.getTrue() : values_[condition];
}

llvm::Value* Body::load(int i, const Offsets& line, const Strip& strip, llvm::Value* count) {
  const auto [prim, dtype, operands, access] = kernel_.body[i];
  const Reference reference{static_cast<int>(access), operands[0], operands[1]};
  Vectors& width = is_wide_[i] ? vectors_ : scalars_;
  llvm::Value* zero = llvm::Constant::getNullValue(width.type(dtype));
  return when(ir_, "load", scalar_condition(reference), Odds::likely, {zero}, [&]() -> Values {
    const int buffer = kernel_.accesses[reference.access].buffer;
    if (!kernel_.buffers[buffer].is_number)
      return {width.load(run_of(reference, line, strip, count))};
    llvm::Value* number = width.from_bits(kernel_.body[i].dtype, frame_.argument(buffer));
    if (!is_vector(reference.condition)) return {number};
    return {ir_.CreateSelect(vector(reference.condition), number, zero)};
  })[0];
}

void Body::prefetch(const Offsets& line, const Strip& strip, std::size_t loop) {
  for (const auto& [prim, dtype, operands, immediate] : kernel_.body) {
    if (prim != Prim::load || operands[0] >= 0) continue;
    const auto access = static_cast<int>(immediate);
    const std::vector<Quantity>& strides = kernel_.accesses[access].strides;
    if (!strides[loop_].is(1) || strides[loop].is(0)) continue;
    llvm::Value* next =
        frame_.add(frame_.add(line[access], frame_.size(strides[loop])), strip.column);
    frame_.prefetch(frame_.address(access, next),
                    lanes() * static_cast<std::int64_t>(itemsize(dtype)));
  }
}

void Body::store(bool per_row, const Offsets& line, const Strip& strip, llvm::Value* streaming) {
  llvm::SmallVector<const Kernel::Store*> plain;
  for (const Kernel::Store& store : kernel_.stores) {
    if (store.is_per_row != per_row) continue;
    if (store.offset < 0 && store.condition < 0) {
      plain.push_back(&store);
    } else {
      store_one(store, line, strip, count_of(strip), false);
    }
  }
  if (plain.empty()) return;
  const auto store_all = [&](llvm::Value* count, bool bypasses) {
    for (const Kernel::Store* store : plain) store_one(*store, line, strip, count, bypasses);
    return Values();
  };
  branch(ir_, "store_whole", strip.is_whole, [&](bool whole) {
    if (!whole) return store_all(strip.partial_count, false);
    return branch(ir_, "store_cached", ir_.CreateNot(streaming),
                  [&](bool cached) { return store_all(frame_.number(lanes()), !cached); });
  });
}

void Body::store_interleaved(const std::map<int, Values>& steps, const Offsets& line,
                             const Strip& strip) {
  const auto count = static_cast<int>(kernel_.extents.back().value);
  Vectors all(ir_, frame_.machine, count * lanes());
  const auto interleaved = [&](int i) {
    return ir_.CreateShuffleVector(llvm::concatenateVectors(ir_, steps.at(i)),
                                   llvm::createInterleaveMask(lanes(), count));
  };
  for (const Kernel::Store& store : kernel_.stores) {
    if (store.is_per_row) continue;
    llvm::Value* value = interleaved(store.value);
    Vectors::Run run{
        .dtype = kernel_.body[store.value].dtype,
        .address = frame_.address(store.access, offset_of(store.access, line, strip)),
        .stride = frame_.number(1),
        .count = frame_.number(all.lanes()),
        .condition = store.condition < 0 ? nullptr : unless_true(interleaved(store.condition))};
    branch(ir_, "store_whole", strip.is_whole, [&](bool whole) {
      if (!whole) run.count = frame_.multiply(strip.partial_count, frame_.number(count));
      all.store(run, value, false);
      return Values();
    });
  }
}

void Body::store_one(const Kernel::Store& store, const Offsets& line, const Strip& strip,
                     llvm::Value* count, bool streaming) {
  const Reference reference{store.access, store.offset, store.condition};
  const std::vector<Quantity>& strides = kernel_.accesses[store.access].strides;
  const bool is_along_row = loop_ >= kernel_.outer_loops();
  const bool is_scalar = (strides[loop_].is(0) || (store.is_per_row && is_along_row)) &&
                         !is_vector(store.value) && !is_vector(store.offset) &&
                         !is_vector(store.condition);
  // A store that has one place for all elements reports a fault.
  const bool is_report =
      store.offset < 0 && llvm::all_of(strides, [](const Quantity& each) { return each.is(0); });
  when(ir_, "store", scalar_condition(reference), is_report ? Odds::rare : Odds::likely, [&] {
    const Vectors::Run run = run_of(reference, line, strip, count);
    if (is_scalar) return scalars_.store(run, values_[store.value], false);
    vectors_.store(run, vector(store.value), streaming);
  });
}

}  // namespace jit::codegen::cpu
