// The function runs over a range of positions in the flattened loop nest, so threads can split it
// anywhere:
//
//     what never varies
//     for each row that the range touches:
//       what varies by row
//       for each vector of the row:
//         loads (whole or partial); the body; stores (whole, streaming or partial)
//
// Only the loads and stores differ for a row's ragged end, so the body is compiled once.

#include "codegen/cpu/emit_kernel.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include "codegen/cpu/tiling.h"
#include "codegen/cpu/vectors.h"

namespace jit::codegen::cpu {
namespace {

class Emitter {
 public:
  Emitter(const Kernel& kernel, const Machine& machine, const Tiling& tiling,
          llvm::Function* function)
      : kernel_(kernel),
        tiling_(tiling),
        function_(function),
        ir_(llvm::BasicBlock::Create(function->getContext(), "entry", function)),
        scalars_(ir_, machine, 1),
        vectors_(ir_, machine, tiling.lanes),
        variances_(variances(kernel)),
        hoisted_(kernel.body.size()),
        wide_(kernel.body.size()) {}

  void run() {
    for (std::size_t i = 0; i < kernel_.buffers.size() + kernel_.size_count; ++i) {
      const bool is_address = i < kernel_.buffers.size() && !kernel_.buffers[i].is_number;
      llvm::Value* slot = ir_.CreateConstGEP1_64(ir_.getInt64Ty(), function_->getArg(0), i);
      arguments_.push_back(ir_.CreateLoad(
          is_address ? ir_.getPtrTy() : static_cast<llvm::Type*>(ir_.getInt64Ty()), slot));
    }
    for (const Access& access : kernel_.accesses) row_offsets_.push_back(size(access.offset));
    emit_hoisted(Variance::constant);

    llvm::Value* begin = function_->getArg(1);
    llvm::Value* end = function_->getArg(2);
    if (kernel_.extents.size() == 1) {
      emit_row(ir_.getInt64(0), begin, end);
    } else {
      emit_rows(begin, end);
    }
    ir_.CreateRetVoid();
  }

 private:
  llvm::Value* size(const Quantity& quantity) {
    if (quantity.is_argument) return arguments_[kernel_.buffers.size() + quantity.value];
    return ir_.getInt64(quantity.value);
  }

  llvm::Value* min(llvm::Value* a, llvm::Value* b) {
    return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
  }

  llvm::Value* advance(llvm::Value* offset, llvm::Value* index, const Quantity& stride) {
    if (stride.is(0)) return offset;
    llvm::Value* distance = stride.is(1) ? index : ir_.CreateMul(index, size(stride));
    return offset == ir_.getInt64(0) ? distance : ir_.CreateAdd(offset, distance);
  }

  /// Runs `body` from `first` until the position that it returns reaches `end`, at least once.
  void loop(const char* name, llvm::Value* first, llvm::Value* end,
            llvm::function_ref<llvm::Value*(llvm::Value*)> body) {
    llvm::BasicBlock* before = ir_.GetInsertBlock();
    llvm::BasicBlock* header = vectors_.new_block(name);
    ir_.CreateBr(header);
    ir_.SetInsertPoint(header);
    llvm::PHINode* position = ir_.CreatePHI(ir_.getInt64Ty(), 2, llvm::Twine(name) + "_start");
    llvm::Value* next = body(position);
    position->addIncoming(first, before);
    position->addIncoming(next, ir_.GetInsertBlock());
    llvm::BasicBlock* after = vectors_.new_block("done");
    ir_.CreateCondBr(ir_.CreateICmpSLT(next, end), header, after);
    ir_.SetInsertPoint(after);
  }

  using Values = llvm::SmallVector<llvm::Value*>;

  /// Emits both sides unless `condition` is a constant, and merges what they return.
  Values branch(llvm::Value* condition, const char* name, llvm::function_ref<Values(bool)> side) {
    if (auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) return side(known->isOne());
    const std::array starts{vectors_.new_block(name), vectors_.new_block("otherwise")};
    llvm::BasicBlock* merge = vectors_.new_block("merge");
    ir_.CreateCondBr(condition, starts[0], starts[1],
                     llvm::MDBuilder(ir_.getContext()).createBranchWeights(15, 1));
    Values merged;
    for (llvm::BasicBlock* start : starts) {
      ir_.SetInsertPoint(start);
      for (const auto [i, value] : llvm::enumerate(side(start == starts[0]))) {
        if (i == merged.size())
          merged.push_back(llvm::PHINode::Create(value->getType(), 2, "", merge));
        llvm::cast<llvm::PHINode>(merged[i])->addIncoming(value, ir_.GetInsertBlock());
      }
      ir_.CreateBr(merge);
    }
    ir_.SetInsertPoint(merge);
    return merged;
  }

  void emit_rows(llvm::Value* begin, llvm::Value* end) {
    llvm::Value* length = size(kernel_.extents.back());
    loop("row", begin, end, [&](llvm::Value* position) {
      llvm::Value* rest = ir_.CreateUDiv(position, length);
      llvm::Value* row_start = ir_.CreateMul(rest, length);
      for (std::size_t loop = kernel_.extents.size() - 1; loop-- > 0;) {
        llvm::Value* index = loop == 0 ? rest : ir_.CreateURem(rest, size(kernel_.extents[loop]));
        if (loop > 0) rest = ir_.CreateUDiv(rest, size(kernel_.extents[loop]));
        for (const auto [access, offset] : llvm::zip(kernel_.accesses, row_offsets_)) {
          offset = access.is_dense ? row_start : advance(offset, index, access.strides[loop]);
        }
      }
      emit_hoisted(Variance::row);
      emit_row(row_start, ir_.CreateSub(position, row_start),
               min(ir_.CreateSub(end, row_start), length));
      return ir_.CreateAdd(row_start, length);
    });
  }

  void emit_row(llvm::Value* row_start, llvm::Value* begin, llvm::Value* end) {
    llvm::Value* lanes = ir_.getInt64(tiling_.lanes);
    llvm::Value* streaming = ir_.getFalse();
    if (tiling_.may_stream) {
      llvm::Value* is_long =
          ir_.CreateICmpSGE(size(kernel_.extents.back()), ir_.getInt64(kShortestStreamedRow));
      streaming = ir_.CreateAnd(ir_.CreateIsNotNull(function_->getArg(3)), is_long);
    }
    loop("vector", begin, end, [&](llvm::Value* column) {
      llvm::Value* count = lanes;
      if (tiling_.is_ragged && tiling_.may_stream && kernel_.extents.size() > 1) {
        // A short first vector brings the stores of the row into alignment.
        llvm::Value* past = ir_.CreateAnd(ir_.CreateAdd(row_start, column), tiling_.lanes - 1);
        count = ir_.CreateSub(count, ir_.CreateSelect(streaming, past, ir_.getInt64(0)));
      }
      if (tiling_.is_ragged) count = min(count, ir_.CreateSub(end, column));
      emit_vector(column, count, streaming);
      return ir_.CreateAdd(column, count);
    });
  }

  void emit_vector(llvm::Value* column, llvm::Value* count, llvm::Value* streaming) {
    llvm::Value* lanes = ir_.getInt64(tiling_.lanes);
    llvm::Value* is_whole = ir_.CreateICmpEQ(count, lanes);
    const auto is_load = [&](int i) {
      return variances_[i] == Variance::element && kernel_.body[i].prim == Prim::load;
    };
    const auto loads = llvm::filter_to_vector(llvm::seq<int>(kernel_.body.size()), is_load);
    const Values loaded = branch(is_whole, "load_whole", [&](bool whole) {
      Values values;
      for (const int i : loads) {
        values.push_back(
            vectors_.load(run_of(kernel_.body[i].immediate, column, whole ? lanes : count)));
      }
      return values;
    });
    for (const auto [i, value] : llvm::zip(loads, loaded)) wide_[i] = value;

    for (int i = 0; i < std::ssize(kernel_.body); ++i) {
      if (variances_[i] == Variance::element && !is_load(i))
        wide_[i] = emit(i, vectors_, wide_, column, count);
    }

    const auto store_all = [&](llvm::Value* stored_count, bool streams) {
      for (const auto& [access, value] : kernel_.stores) {
        vectors_.store(run_of(access, column, stored_count), wide_[value], streams);
      }
      return Values();
    };
    branch(is_whole, "store_whole", [&](bool whole) {
      if (!whole) return store_all(count, false);
      return branch(ir_.CreateNot(streaming), "store_cached",
                    [&](bool cached) { return store_all(lanes, !cached); });
    });
  }

  /// Computes these as scalars, and splats those that the innermost loop uses.
  void emit_hoisted(Variance variance) {
    for (int i = 0; i < std::ssize(kernel_.body); ++i) {
      if (variances_[i] != variance) continue;
      hoisted_[i] = emit(i, scalars_, hoisted_, ir_.getInt64(0), ir_.getInt64(1));
    }
    const auto splat = [&](int i) {
      if (i >= 0 && variances_[i] == variance && wide_[i] == nullptr)
        wide_[i] = vectors_.splat(hoisted_[i]);
    };
    for (const auto [instruction, varies] : llvm::zip(kernel_.body, variances_)) {
      if (varies == Variance::element) llvm::for_each(instruction.operands, splat);
    }
    for (const Kernel::Store& store : kernel_.stores) splat(store.value);
  }

  llvm::Value* emit(int i, Vectors& width, const std::vector<llvm::Value*>& known,
                    llvm::Value* column, llvm::Value* count) {
    const Instruction& instruction = kernel_.body[i];
    if (instruction.prim == Prim::iota) {
      const Quantity& stride = kernel_.accesses[instruction.immediate].strides.back();
      return width.sequence(advance(row_offsets_[instruction.immediate], column, stride),
                            size(stride));
    }
    if (instruction.prim == Prim::load) {
      const int buffer = kernel_.accesses[instruction.immediate].buffer;
      if (kernel_.buffers[buffer].is_number)
        return width.from_bits(instruction.dtype, arguments_[buffer]);
      return width.load(run_of(instruction.immediate, column, count));
    }
    llvm::SmallVector<llvm::Value*, 3> operands;
    DType source = instruction.dtype;
    for (const int operand : instruction.operands) {
      if (operand < 0) break;
      operands.push_back(known[operand]);
      source = kernel_.body[operand].dtype;
    }
    return width.spell(instruction, source, operands, count);
  }

  Vectors::Run run_of(std::size_t id, llvm::Value* column, llvm::Value* count) {
    const Access& access = kernel_.accesses[id];
    const DType dtype = kernel_.buffers[access.buffer].dtype;
    llvm::Value* offset = advance(row_offsets_[id], column, access.strides.back());
    llvm::Value* address =
        ir_.CreateGEP(ir_.getIntNTy(bit_width(dtype)), arguments_[access.buffer], offset);
    return {dtype, address, size(access.strides.back()), count};
  }

  const Kernel& kernel_;
  const Tiling& tiling_;
  llvm::Function* function_;
  llvm::IRBuilder<> ir_;
  Vectors scalars_;
  Vectors vectors_;
  std::vector<Variance> variances_;

  std::vector<llvm::Value*> arguments_;
  std::vector<llvm::Value*> row_offsets_;  // of each access
  std::vector<llvm::Value*> hoisted_;      // of each hoisted instruction, as a scalar
  std::vector<llvm::Value*> wide_;         // of each instruction, as a vector
};

}  // namespace

int emit_kernel(const NamedKernel& named, const Machine& machine, llvm::Module& module) {
  llvm::IRBuilder<> types(module.getContext());
  llvm::Type* word = types.getInt64Ty();
  auto* signature =
      llvm::FunctionType::get(types.getVoidTy(), {types.getPtrTy(), word, word, word}, false);
  auto* function =
      llvm::Function::Create(signature, llvm::Function::ExternalLinkage, named.name, module);
  for (const auto [argument, name] :
       llvm::zip(function->args(), std::array{"arguments", "begin", "end", "streaming"})) {
    argument.setName(name);
  }
  function->setDoesNotThrow();
  function->addFnAttr("prefer-vector-width", std::to_string(8 * machine.vector_bytes));

  const Tiling tiling = choose_tiling(named.kernel, machine);
  Emitter(named.kernel, machine, tiling, function).run();
  return tiling.lanes;
}

}  // namespace jit::codegen::cpu
