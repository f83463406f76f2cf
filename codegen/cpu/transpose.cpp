#include "codegen/cpu/transpose.h"

#include <llvm/Analysis/VectorUtils.h>

namespace jit::codegen::cpu {
namespace {

/// x86 shuffles are cheap within each part of this size of a register, and dear across them.
constexpr int kPartBytes = 16;

class Transposer {
 public:
  Transposer(Frame& frame, const Transposition& matrix)
      : frame_(frame),
        ir_(frame.ir),
        matrix_(matrix),
        element_(ir_.getIntNTy(8 * matrix.element_bytes)),
        height_(kPartBytes / static_cast<int>(matrix.element_bytes)),
        parts_(height_ > 4 ? 1 : std::min(frame.machine.vector_bytes / kPartBytes, 2)),
        width_(height_ * parts_) {}

  void run() {
    llvm::Value* zero = frame_.number(0);
    loop(ir_, "columns", {zero, matrix_.columns, width_, false}, [&](llvm::Value* column) {
      const auto move_blocks = [&](const Range& rows) {
        loop(ir_, "rows", rows, [&](llvm::Value* row) { move_block(row, column); });
      };
      if (matrix_.multiple % width_ == 0) return move_blocks({zero, matrix_.rows, height_, false});

      llvm::Value* end = frame_.add(column, frame_.number(width_));
      llvm::Value* whole_rows = ir_.CreateSelect(ir_.CreateICmpSLE(end, matrix_.columns),
                                                 ir_.CreateAnd(matrix_.rows, -height_), zero);
      move_blocks({zero, whole_rows, height_});
      const Range columns{column, frame_.min(end, matrix_.columns), 1, false};
      loop(ir_, "edge_row", {whole_rows, matrix_.rows}, [&](llvm::Value* row) {
        loop(ir_, "edge_column", columns, [&](llvm::Value* each) {
          llvm::Value* value = ir_.CreateAlignedLoad(element_, source(row, each), llvm::Align());
          ir_.CreateStore(value, target(row, each));
        });
      });
    });
  }

 private:
  llvm::Value* source(llvm::Value* row, llvm::Value* column) {
    return ir_.CreateGEP(element_, matrix_.from,
                         frame_.add(frame_.multiply(column, matrix_.column_stride), row));
  }

  llvm::Value* target(llvm::Value* row, llvm::Value* column) {
    return ir_.CreateGEP(
        element_, matrix_.to,
        frame_.add(frame_.multiply(row, frame_.number(matrix_.row_stride)), column));
  }

  /// In each part, the lower or the upper halves of `a` and `b`, element by element in turn.
  llvm::Value* interleave(llvm::Value* a, llvm::Value* b, int half) {
    llvm::SmallVector<int, 16> lanes;
    for (int lane = 0; lane < width_; ++lane) {
      const int within = lane % height_;
      lanes.push_back(within % 2 * width_ + lane - within + half * height_ / 2 + within / 2);
    }
    return ir_.CreateShuffleVector(a, b, lanes);
  }

  /// Each part of the registers holds a square, which the rounds of interleaving transpose.
  void move_block(llvm::Value* row, llvm::Value* column) {
    auto* part = llvm::FixedVectorType::get(element_, height_);
    llvm::Value* from = source(row, column);
    Values registers;
    for (int i = 0; i < height_; ++i) {
      Values parts;
      for (int j = i; j < width_; j += height_) {
        llvm::Value* offset = frame_.multiply(matrix_.column_stride, frame_.number(j));
        parts.push_back(
            ir_.CreateAlignedLoad(part, ir_.CreateGEP(element_, from, offset), llvm::Align()));
      }
      registers.push_back(parts_ == 1 ? parts[0] : llvm::concatenateVectors(ir_, parts));
    }
    for (int round = 1; round < height_; round *= 2) {
      Values next;
      for (int i = 0; i < height_; ++i)
        next.push_back(interleave(registers[i / 2], registers[i / 2 + height_ / 2], i % 2));
      registers = next;
    }
    llvm::Value* to = target(row, column);
    for (const auto [i, value] : llvm::enumerate(registers)) {
      ir_.CreateAlignedStore(value, ir_.CreateConstGEP1_64(element_, to, i * matrix_.row_stride),
                             llvm::Align());
    }
  }

  Frame& frame_;
  llvm::IRBuilder<>& ir_;
  const Transposition& matrix_;
  llvm::Type* element_;
  int height_;  // of a block, like `width_`
  int parts_;
  int width_;
};

}  // namespace

void transpose(Frame& frame, const Transposition& matrix) { Transposer(frame, matrix).run(); }

}  // namespace jit::codegen::cpu
