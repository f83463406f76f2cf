// The routines that multiply. Each sum is one chain of multiply-adds along k, in a tile of any
// shape, so how the driver cuts up a product cannot change a bit of it.

#include "codegen/cpu/matmul/routine_builder.h"
#include "codegen/cpu/vectors.h"
#include "runtime/plan/routines.h"

namespace jit::codegen::cpu {

std::pair<llvm::Value*, llvm::Value*> RoutineBuilder::look_ahead(llvm::Value* lookahead,
                                                                 llvm::Value* tile) {
  using Lines = Lookahead::Lines;
  const auto lines_at = [&](std::size_t lines) {
    const auto word = [&](std::size_t field) {
      return load(int64, 1, at(lookahead, lines + field));
    };
    llvm::Value* data =
        ir_.CreateLoad(ir_.getPtrTy(), at(lookahead, lines + offsetof(Lines, data)));
    return std::tuple(data, word(offsetof(Lines, stride)), word(offsetof(Lines, count)),
                      word(offsetof(Lines, bytes)));
  };
  const auto [data, stride, count, bytes] = lines_at(offsetof(Lookahead, burst));
  loop(ir_, "ahead", {number(0), bytes, kCacheLine}, [&](llvm::Value* byte) {
    llvm::Value* first = ir_.CreatePtrAdd(at(data, tile, bytes), byte);
    loop(ir_, "row", up_to(count),
         [&](llvm::Value* row) { prefetch(at(first, row, stride), true); });
  });
  const auto [first, apart, lines, step] = lines_at(offsetof(Lookahead, trickle));
  return {at(first, min(tile, ir_.CreateSub(lines, number(1))), apart), step};
}

/// Elements of a are broadcast from wherever they lie, so a seldom needs packing.
void RoutineBuilder::emit_tile() {
  const auto [c, c_stride, a, runs, a_step, b, b_step, b_panel_stride, rows, count, adds, next] =
      parameters("*c", "c_stride", "*a", "runs", "a_step", "*b", "b_step", "b_panel_stride", "rows",
                 "count", "adds", "*next");
  // The last vector of a narrow tile may be short.
  const auto lanes_from = [&](int column) { return std::min(lanes_, routine_.columns - column); };
  const Values c_rows = lines_from(c, c_stride, number(0), routine_.rows, rows);

  const auto add_outer_product = [&](Values& sums, const Values& a_rows, llvm::Value* a_offset,
                                     llvm::Value* b_row) {
    Values ys;
    for (int column = 0; column < routine_.columns; column += lanes_)
      ys.push_back(load(sum_, lanes_from(column), at(b_row, column * sum_bytes_)));
    auto* sum = sums.begin();
    for (llvm::Value* a_row : a_rows) {
      llvm::Value* x = load(sum_, 1, ir_.CreatePtrAdd(a_row, a_offset));
      for (llvm::Value* y : ys) {
        *sum = multiply_add(Vectors(ir_, machine_, lanes_of(y)).splat(x), y, *sum);
        ++sum;
      }
    }
  };

  loop(ir_, "tile", up_to(count), [&](llvm::Value* tile) {
    Values outputs;
    Values sums;
    for (llvm::Value* c_row : c_rows) {
      llvm::Value* first = at(c_row, tile, number(routine_.columns * sum_bytes_));
      for (int column = 0; column < routine_.columns; column += lanes_) {
        outputs.push_back(at(first, column * sum_bytes_));
        sums.push_back(llvm::Constant::getNullValue(type(sum_, lanes_from(column))));
        if (column * sum_bytes_ % kCacheLine == 0) claim(outputs.back());
      }
    }
    const auto [trickle, trickle_step] = look_ahead(next, tile);
    llvm::Value* panel = at(b, tile, b_panel_stride);

    // After the sums are carried the trickle, and an offset: into b among runs, and into a within.
    const auto add_run = [&](llvm::Value* index, Values carried) {
      llvm::Value* run = at(a, index, number(sizeof(Run)));
      Values a_rows;
      for (int row = 0; row < routine_.rows; ++row)
        a_rows.push_back(ir_.CreateLoad(ir_.getPtrTy(), at(run, row * sizeof(Run::rows[0]))));
      llvm::Value* length = load(int64, 1, at(run, offsetof(Run, length)));
      llvm::Value* first = std::exchange(carried.back(), number(0));
      llvm::Value* end = ir_.CreateAdd(first, ir_.CreateMul(length, b_step));

      const auto pass = [&](llvm::Value*& b_offset, Values inner) {
        llvm::Value*& a_offset = inner.back();
        llvm::Value*& ahead = inner.end()[-2];
        prefetch(ahead, true);
        ahead = ir_.CreatePtrAdd(ahead, trickle_step);
        add_outer_product(inner, a_rows, a_offset, ir_.CreatePtrAdd(panel, b_offset));
        a_offset = ir_.CreateAdd(a_offset, a_step);
        b_offset = ir_.CreateAdd(b_offset, b_step);
        return inner;
      };
      carried = walk(ir_, "k", {first, end, 1, false}, carried, pass);
      carried.back() = end;
      return carried;
    };
    sums.append({trickle, number(0)});
    sums = loop(ir_, "run", up_to(runs), sums, add_run);
    sums.pop_back_n(2);
    accumulate(sums, outputs, ir_.CreateIsNotNull(adds));
  });
}

/// Here the vectors run along k, for a matrix that lies that way and meets only one vector.
void RoutineBuilder::emit_dot() {
  const auto [c, a, b, b_stride, k, count] = parameters("*c", "*a", "*b", "b_stride", "k", "count");
  const int lanes = routine_.columns;

  loop(ir_, "dots", up_to(count, routine_.rows), [&](llvm::Value* first) {
    const Values lines = lines_from(b, b_stride, first, routine_.rows, count);
    const Values zeros(routine_.rows, llvm::Constant::getNullValue(type(sum_, lanes)));
    Values sums =
        whole_then_rest(k, lanes, zeros, [&](llvm::Value* i, llvm::Value* rest, Values carried) {
          llvm::Value* x = load(sum_, lanes, at(a, i, number(sum_bytes_)), rest);
          for (const auto [line, sum] : llvm::zip(lines, carried)) {
            llvm::Value* y = load(routine_.dtype, lanes, at(line, i, number(element_bytes_)), rest);
            sum = multiply_add(x, widen(y), sum);
          }
          return carried;
        });
    for (llvm::Value*& sum : sums) {
      llvm::CallInst* total =
          ir_.CreateFAddReduce(llvm::ConstantFP::getNegativeZero(type(sum_, 1)), sum);
      total->setHasAllowReassoc(true);
      sum = total;
    }
    accumulate(sums, lines_from(c, number(sum_bytes_), first, routine_.rows, count), ir_.getTrue());
  });
}

/// A few elements of a stay in registers while as many rows of b stream past.
void RoutineBuilder::emit_axpy() {
  const auto [c, a, b, b_stride, k, count] = parameters("*c", "*a", "*b", "b_stride", "k", "count");
  const int lanes = routine_.columns;

  const auto add_rows = [&](llvm::Value* first, llvm::Value* end, int rows) {
    loop(ir_, "rows", {first, end, rows}, [&](llvm::Value* row) {
      Values scales;
      Values lines;
      for (int i = 0; i < rows; ++i) {
        llvm::Value* scale = load(sum_, 1, at(at(a, row, number(sum_bytes_)), i * sum_bytes_));
        scales.push_back(ir_.CreateVectorSplat(lanes, scale));
        lines.push_back(i == 0 ? at(b, row, b_stride) : ir_.CreatePtrAdd(lines.back(), b_stride));
      }
      whole_then_rest(count, lanes, {}, [&](llvm::Value* j, llvm::Value* rest, const Values& none) {
        llvm::Value* sum = nullptr;
        for (const auto [scale, line] : llvm::zip(scales, lines)) {
          llvm::Value* y =
              widen(load(routine_.dtype, lanes, at(line, j, number(element_bytes_)), rest));
          sum = sum == nullptr ? ir_.CreateFMul(scale, y) : multiply_add(scale, y, sum);
        }
        llvm::Value* address = at(c, j, number(sum_bytes_));
        store(sum_, ir_.CreateFAdd(load(sum_, lanes, address, rest), sum), address, rest);
        return none;
      });
    });
  };
  llvm::Value* whole = ir_.CreateAnd(k, number(-routine_.rows));
  add_rows(number(0), whole, routine_.rows);
  add_rows(whole, k, 1);
}

}  // namespace jit::codegen::cpu
