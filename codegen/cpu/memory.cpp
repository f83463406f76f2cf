// Loads and stores. A contiguous run is one vector access, masked if need be and if the processor
// can; all else goes lane by lane. Only streaming stores assume any alignment.

#include <llvm/Analysis/VectorUtils.h>

#include "codegen/cpu/control_flow.h"
#include "codegen/cpu/vectors.h"
#include "runtime/plan/plan.h"

namespace jit::codegen::cpu {
namespace {

constexpr llvm::Align kUnaligned;

/// Up to this count, LLVM makes a few plain accesses of a vector of odd length. They beat a mask,
/// as they do for any multiple of four.
constexpr std::int64_t kLongestOddVector = 15;

/// Where the processor has no fast gather, LLVM writes out each lane.
constexpr int kWidestGather = 16;

std::optional<std::int64_t> constant_of(llvm::Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
  return constant == nullptr ? std::nullopt : std::optional(constant->getSExtValue());
}

bool is_contiguous(const Vectors::Run& run) {
  return run.offsets == nullptr && constant_of(run.stride) == 1;
}

/// The length of the plain vector that the run is, if it is one.
std::optional<std::int64_t> plain_length(const Vectors::Run& run, int lanes) {
  if (lanes == 1) return 1;
  const std::optional<std::int64_t> count = constant_of(run.count);
  const bool is_plain = is_contiguous(run) && run.condition == nullptr && count &&
                        (*count == lanes || *count <= kLongestOddVector || *count % 4 == 0);
  return is_plain ? count : std::nullopt;
}

}  // namespace

Vectors::Run Vectors::run_at(DType dtype, llvm::Value* array, llvm::Value* index) {
  return {dtype, ir_.CreateGEP(memory_type(dtype)->getScalarType(), array, index), ir_.getInt64(1),
          ir_.getInt64(lanes_)};
}

bool Vectors::can_mask(const Run& run) const {
  return is_contiguous(run) && itemsize(run.dtype) >= machine_.narrowest_masked;
}

llvm::Value* Vectors::load(const Run& run) {
  llvm::Constant* zero = llvm::Constant::getNullValue(memory_type(run.dtype));
  llvm::Value* value = nullptr;
  if (run.condition == nullptr) {
    value = load_unconditionally(run);
  } else if (!llvm::isa<llvm::BitCastInst>(run.condition) &&
             (can_mask(run) || can_mask_and_shuffle(run))) {
    value = load_some(run);
  } else {
    // In a pad or a concatenation, most vectors are wanted whole or not at all.
    llvm::Value* bits = bits_of(run);
    const Run whole{run.dtype, run.address, run.stride, ir_.getInt64(lanes_), run.offsets};
    llvm::Value* all = ir_.CreateICmpEQ(bits, llvm::Constant::getAllOnesValue(bits->getType()));
    value = when(ir_, "load_any", ir_.CreateIsNotNull(bits), Odds::likely, {zero}, [&] {
      return branch(ir_, "load_all", all, [&](bool is_all) {
        return Values{is_all ? load_unconditionally(whole) : load_some(run)};
      });
    })[0];
  }
  // Borrowed memory may hold any byte for true.
  return run.dtype == bool_ ? ir_.CreateICmpNE(value, zero) : value;
}

llvm::Value* Vectors::load_unconditionally(const Run& run) {
  llvm::Type* stored = memory_type(run.dtype);
  const std::optional<std::int64_t> length = plain_length(run, lanes_);
  if (length == lanes_) return ir_.CreateAlignedLoad(stored, run.address, kUnaligned);
  if (length) {
    auto* part = llvm::FixedVectorType::get(stored->getScalarType(), *length);
    llvm::SmallVector<int, 16> lanes = llvm::createSequentialMask(0, *length, 0);
    lanes.resize(lanes_, static_cast<int>(*length));
    return ir_.CreateShuffleVector(ir_.CreateAlignedLoad(part, run.address, kUnaligned),
                                   llvm::Constant::getNullValue(part), lanes);
  }
  if (run.offsets != nullptr && constant_of(run.count) == lanes_ && lanes_ <= kWidestGather) {
    llvm::Value* offsets = ir_.CreateAdd(run.offsets, sequence(ir_.getInt64(0), run.stride));
    return ir_.CreateMaskedGather(
        stored, ir_.CreateGEP(stored->getScalarType(), run.address, offsets), kUnaligned);
  }
  const std::int64_t stride = constant_of(run.stride).value_or(0);
  const bool shuffles =
      stride == -1 ||
      (stride > 1 && stride <= std::min<std::int64_t>(kLongestShuffledStride, lanes_));
  if (run.offsets == nullptr && constant_of(run.count) == lanes_ && shuffles)
    return load_by_shuffle(run, stride);
  return load_some(run);
}

/// Reads from the run's lowest element to its highest, and no further.
llvm::Value* Vectors::load_by_shuffle(const Run& run, std::int64_t stride) {
  llvm::Type* stored = memory_type(run.dtype);
  const auto load_at = [&](std::int64_t offset) {
    return ir_.CreateAlignedLoad(
        stored, ir_.CreateGEP(stored->getScalarType(), run.address, ir_.getInt64(offset)),
        kUnaligned);
  };
  if (stride == -1) return ir_.CreateVectorReverse(load_at(1 - lanes_));
  // The last vector steps back, so as to end with the last lane.
  const auto gap = static_cast<int>(stride - 1);
  Values parts;
  for (int part = 0; part <= gap; ++part)
    parts.push_back(load_at(part * lanes_ - (part == gap ? gap : 0)));
  llvm::SmallVector<int, 16> picks = llvm::createStrideMask(0, stride, lanes_);
  for (int& pick : picks) pick += pick >= gap * lanes_ ? gap : 0;
  return ir_.CreateShuffleVector(llvm::concatenateVectors(ir_, parts), picks);
}

bool Vectors::can_mask_and_shuffle(const Run& run) const {
  const std::int64_t stride = constant_of(run.stride).value_or(0);
  return run.offsets == nullptr && stride > 1 && stride <= kLongestShuffledStride &&
         itemsize(run.dtype) >= machine_.narrowest_masked;
}

/// What lies between the lanes is masked off, as it may be beyond the tensor.
llvm::Value* Vectors::load_by_masked_shuffle(const Run& run) {
  const auto stride = static_cast<int>(constant_of(run.stride).value());
  llvm::SmallVector<int, 64> spread(static_cast<std::size_t>(lanes_) * stride, lanes_);
  for (int lane = 0; lane < lanes_; ++lane) spread[static_cast<std::size_t>(lane) * stride] = lane;
  llvm::Value* mask =
      ir_.CreateShuffleVector(mask_of(run), llvm::Constant::getNullValue(type(bool_)), spread);
  auto* all = llvm::FixedVectorType::get(memory_type(run.dtype)->getScalarType(), spread.size());
  return ir_.CreateShuffleVector(
      ir_.CreateMaskedLoad(all, run.address, kUnaligned, mask, llvm::Constant::getNullValue(all)),
      llvm::createStrideMask(0, stride, lanes_));
}

llvm::Value* Vectors::load_some(const Run& run) {
  if (can_mask_and_shuffle(run)) return load_by_masked_shuffle(run);
  llvm::Type* stored = memory_type(run.dtype);
  llvm::Constant* zero = llvm::Constant::getNullValue(stored);
  if (can_mask(run))
    return ir_.CreateMaskedLoad(stored, run.address, kUnaligned, mask_of(run), zero);
  llvm::Type* element = stored->getScalarType();
  llvm::Value* slot = spill(zero);
  for_each_element(run, [&](llvm::Value* lane, llvm::Value* address) {
    llvm::Value* loaded = ir_.CreateAlignedLoad(element, address, kUnaligned);
    ir_.CreateStore(loaded, ir_.CreateGEP(element, slot, lane));
  });
  return ir_.CreateAlignedLoad(stored, slot, kUnaligned);
}

void Vectors::store(const Run& run, llvm::Value* value, bool streaming) {
  if (run.dtype == bool_) value = ir_.CreateZExt(value, memory_type(bool_));
  if (run.condition != nullptr) {
    return when(ir_, "store_any", ir_.CreateIsNotNull(bits_of(run)),
                constant_of(run.stride) == 0 ? Odds::rare : Odds::likely,
                [&] { store_some(run, value); });
  }
  const std::optional<std::int64_t> length = plain_length(run, lanes_);
  if (!length) return store_some(run, value);
  if (*length < lanes_)
    value = ir_.CreateShuffleVector(value, llvm::createSequentialMask(0, *length, 0));
  llvm::StoreInst* store = ir_.CreateAlignedStore(value, run.address, kUnaligned);
  if (!streaming) return;
  store->setAlignment(llvm::Align(std::min(lanes_ * itemsize(run.dtype), kBufferAlignment)));
  store->setMetadata(
      llvm::LLVMContext::MD_nontemporal,
      llvm::MDNode::get(ir_.getContext(), llvm::ConstantAsMetadata::get(ir_.getInt32(1))));
}

void Vectors::store_some(const Run& run, llvm::Value* value) {
  if (can_mask(run)) {
    ir_.CreateMaskedStore(value, run.address, kUnaligned, mask_of(run));
    return;
  }
  llvm::Type* element = value->getType()->getScalarType();
  llvm::Value* slot = spill(value);
  for_each_element(run, [&](llvm::Value* lane, llvm::Value* address) {
    ir_.CreateAlignedStore(ir_.CreateLoad(element, ir_.CreateGEP(element, slot, lane)), address,
                           kUnaligned);
  });
}

}  // namespace jit::codegen::cpu
