// The routines that move elements into panels of sums, and sums back out.

#include <llvm/Analysis/VectorUtils.h>

#include "codegen/cpu/matmul/routine_builder.h"
#include "runtime/plan/routines.h"

namespace jit::codegen::cpu {
namespace {

// A block's lines are too short and too far apart for the processor to fetch ahead by itself.
constexpr int kLinesAhead = 4;
// Shuffles are cheapest within groups of this many bytes.
constexpr int kShuffleBytes = 16;

/// `rows` are two square matrices side by side. Transposes each, by interleaving.
Values transpose_both(llvm::IRBuilder<>& ir, Values rows) {
  const int side = static_cast<int>(rows.size());
  for (int done = 1; done < side; done *= 2) {
    Values next;
    for (int i = 0; i < side; ++i) {
      llvm::SmallVector<int> mask;
      for (int lane = 0; lane < 2 * side; ++lane) {
        const int source = lane / side * side + (i % 2 * side + lane % side) / 2;
        mask.push_back(lane % 2 * 2 * side + source);
      }
      next.push_back(ir.CreateShuffleVector(rows[i / 2], rows[(i + side) / 2], mask));
    }
    rows = next;
  }
  return rows;
}

}  // namespace

/// For lines that are contiguous.
void RoutineBuilder::emit_copy() {
  const auto [to, to_stride, to_panel_stride, from, from_stride, from_step, lines, length] =
      parameters("*to", "to_stride", "to_panel_stride", "*from", "from_stride", "from_step",
                 "lines", "length");
  loop(ir_, "line", up_to(lines), [&](llvm::Value* line) {
    llvm::Value* source = at(from, line, from_stride);
    llvm::Value* ahead = at(source, number(kLinesAhead), from_stride);
    whole_then_rest(length, panel_, {at(to, line, to_stride)},
                    [&](llvm::Value* i, llvm::Value* rest, const Values& target) {
                      for (int byte = 0; byte < panel_ * element_bytes_; byte += kCacheLine)
                        prefetch(at(at(ahead, i, number(element_bytes_)), byte));
                      llvm::Value* address = at(source, i, number(element_bytes_));
                      store(sum_, widen(load(routine_.dtype, panel_, address, rest)), target[0]);
                      return Values{ir_.CreatePtrAdd(target[0], to_panel_stride)};
                    });
  });
}

/// For any strides. Where the lines lie side by side, it transposes several at once.
void RoutineBuilder::emit_gather() {
  const auto [to, to_stride, to_panel_stride, from, from_stride, from_step, lines, length] =
      parameters("*to", "to_stride", "to_panel_stride", "*from", "from_stride", "from_step",
                 "lines", "length");
  const int side = kShuffleBytes / static_cast<int>(sum_bytes_);
  const int lanes = 2 * side;
  llvm::Value* transposed = ir_.CreateSelect(ir_.CreateICmpEQ(from_stride, number(element_bytes_)),
                                             ir_.CreateAnd(lines, number(-side)), number(0));
  llvm::Value* padded = ir_.CreateAnd(ir_.CreateAdd(length, number(panel_ - 1)), number(-panel_));

  loop(ir_, "group", up_to(padded, lanes), [&](llvm::Value* first) {
    const Values sources = lines_from(from, from_step, first, lanes, length);
    llvm::Value* panel = at(to, ir_.CreateUDiv(first, number(panel_)), to_panel_stride);
    llvm::Value* target = at(panel, ir_.CreateURem(first, number(panel_)), number(sum_bytes_));

    loop(ir_, "square", {number(0), transposed, side}, [&](llvm::Value* line) {
      const auto part = [&](int i) {
        return load(routine_.dtype, side, at(sources[i], line, number(element_bytes_)));
      };
      // Each pass also fetches two cache lines of the next group, which is as much as it takes.
      llvm::Value* turn =
          ir_.CreateAnd(ir_.CreateShl(ir_.CreateUDiv(line, number(side)), 1), lanes - 1);
      llvm::Value* ahead = at(at(at(sources[0], number(lanes), from_step), turn, from_step), line,
                              number(element_bytes_));
      prefetch(ahead, true);
      prefetch(ir_.CreatePtrAdd(ahead, from_step), true);

      Values rows;
      for (int i = 0; i < side; ++i)
        rows.push_back(widen(llvm::concatenateVectors(ir_, {part(i), part(i + side)})));
      llvm::Value* address = at(target, line, to_stride);
      for (llvm::Value* column : transpose_both(ir_, rows)) {
        store(sum_, column, address);
        address = ir_.CreatePtrAdd(address, to_stride);
      }
    });
    loop(ir_, "line", {transposed, lines}, [&](llvm::Value* line) {
      llvm::Value* elements = llvm::PoisonValue::get(type(routine_.dtype, lanes));
      for (const auto [lane, source] : llvm::enumerate(sources)) {
        llvm::Value* element = load(routine_.dtype, 1, at(source, line, from_stride));
        elements = ir_.CreateInsertElement(elements, element, lane);
      }
      store(sum_, widen(elements), at(target, line, to_stride));
    });
  });
}

void RoutineBuilder::emit_store() {
  const auto [to, to_stride, from, from_stride, lines, length] =
      parameters("*to", "to_stride", "*from", "from_stride", "lines", "length");
  loop(ir_, "line", up_to(lines), [&](llvm::Value* line) {
    llvm::Value* source = at(from, line, from_stride);
    llvm::Value* target = at(to, line, to_stride);
    whole_then_rest(length, lanes_, {}, [&](llvm::Value* i, llvm::Value* rest, const Values& none) {
      llvm::Value* sums = load(sum_, lanes_, at(source, i, number(sum_bytes_)));
      store(routine_.dtype, cast(sums, sum_, routine_.dtype), at(target, i, number(element_bytes_)),
            rest);
      return none;
    });
  });
}

}  // namespace jit::codegen::cpu
