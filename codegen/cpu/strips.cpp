#include "codegen/cpu/strips.h"

namespace jit::codegen::cpu {
namespace {

/// Threads do not split a line up to this length, so all about its strips is known when compiling.
constexpr std::int64_t kLongestWholeLine = 256;

std::optional<std::int64_t> length_of(Frame& frame, const Range& range) {
  if (!llvm::isa<llvm::Constant>(range.first) || !llvm::isa<llvm::Constant>(range.end))
    return std::nullopt;
  return llvm::cast<llvm::ConstantInt>(frame.ir.CreateSub(range.end, range.first))->getSExtValue();
}

}  // namespace

Cut cut_of(const Quantity& length, int lanes) {
  if (lanes == 1) return {1, 0};
  return {lanes, length.is_argument ? std::nullopt : std::optional(length.value % lanes)};
}

Values for_each_strip(Frame& frame, const Range& columns, const Cut& cut, const Values& initial,
                      llvm::function_ref<Values(const Strip&, const Values&)> body) {
  llvm::IRBuilder<>& ir = frame.ir;
  llvm::Value* lanes = frame.number(cut.lanes);
  if (cut.line_start != nullptr) {
    llvm::Value* mask = ir.CreateSelect(cut.aligns, frame.number(cut.lanes - 1), frame.number(0));
    return walk(ir, "strip", columns, initial, [&](llvm::Value*& column, const Values& carried) {
      llvm::Value* past = ir.CreateAnd(frame.add(cut.line_start, column), mask);
      llvm::Value* count = frame.min(ir.CreateSub(lanes, past), ir.CreateSub(columns.end, column));
      Values results = body({column, ir.CreateICmpEQ(count, lanes), count}, carried);
      column = ir.CreateAdd(column, count);
      return results;
    });
  }
  Range starts = columns;
  starts.step = cut.lanes;
  return loop(ir, "strip", starts, initial, [&](llvm::Value* column, const Values& carried) {
    if (cut.tail == 0) return body({column, ir.getTrue(), lanes}, carried);
    llvm::Value* left = ir.CreateSub(columns.end, column);
    return body({column, ir.CreateICmpSGE(left, lanes), cut.tail ? frame.number(*cut.tail) : left},
                carried);
  });
}

void for_each_strip(Frame& frame, const Range& columns, const Cut& cut,
                    llvm::function_ref<void(const Strip&)> body) {
  for_each_strip(frame, columns, cut, {}, [&](const Strip& strip, const Values& none) {
    body(strip);
    return none;
  });
}

Values for_each_block(Frame& frame, const Range& range, std::int64_t size, const Values& initial,
                      llvm::function_ref<Values(const Range&, const Values&)> body) {
  llvm::IRBuilder<>& ir = frame.ir;
  if (size == kOneBlock || length_of(frame, range).value_or(size + 1) <= size) {
    llvm::Value* runs =
        range.may_be_empty ? ir.CreateICmpSLT(range.first, range.end) : ir.getTrue();
    return when(ir, "not_empty", runs, Odds::likely, initial,
                [&] { return body({range.first, range.end, 1, false}, initial); });
  }
  return loop(ir, "block", {range.first, range.end, size, range.may_be_empty}, initial,
              [&](llvm::Value* first, const Values& carried) {
                llvm::Value* end = frame.min(frame.add(first, frame.number(size)), range.end);
                return body({first, end, 1, false}, carried);
              });
}

void for_each_block(Frame& frame, const Range& range, std::int64_t size,
                    llvm::function_ref<void(const Range&)> body) {
  for_each_block(frame, range, size, {}, [&](const Range& block, const Values& none) {
    body(block);
    return none;
  });
}

Lines::Lines(Frame& frame, std::size_t loop, int lanes, int share)
    : frame_(frame), loop_(loop), granule_(share), cut_(cut_of(frame.kernel.extents[loop], lanes)) {
  const auto [length, is_unknown] = frame.kernel.extents[loop];
  const bool takes_any_range = frame.kernel.is_epilogue;
  const std::int64_t longest =
      std::max<std::int64_t>(share, loop > 0 && lanes > 1 ? kLongestWholeLine : 0);
  are_whole_ = !takes_any_range && !is_unknown && length > 0 && length <= longest;
  if (are_whole_) {
    granule_ = static_cast<int>(length);
  } else if (takes_any_range || (loop > 0 && cut_.tail != 0)) {
    cut_.tail.reset();  // a range may start anywhere in a line
  }
}

void Lines::for_each(llvm::function_ref<void(const Line&)> body) const {
  llvm::IRBuilder<>& ir = frame_.ir;
  llvm::Value* zero = frame_.number(0);
  llvm::Value* length = frame_.extent(loop_);
  const Range range{frame_.begin(), frame_.end(), 1, false};
  const Range whole{zero, length, 1, false};
  if (loop_ == 0) return body({frame_.origin(), zero, are_whole_ ? whole : range});

  const Range lines{ir.CreateUDiv(range.first, length),
                    frame_.add(ir.CreateUDiv(ir.CreateSub(range.end, frame_.number(1)), length),
                               frame_.number(1)),
                    1, false};
  const auto emit_line = [&](llvm::Value* line, const Offsets& offsets) {
    llvm::Value* start = frame_.multiply(line, length);
    Range columns = whole;
    if (!are_whole_) {
      columns.first =
          ir.CreateBinaryIntrinsic(llvm::Intrinsic::smax, ir.CreateSub(range.first, start), zero);
      columns.end = frame_.min(ir.CreateSub(range.end, start), length);
    }
    body({offsets, start, columns});
  };
  if (loop_ == 1) {
    return loop(ir, "line", lines, [&](llvm::Value* line) {
      emit_line(line, frame_.advance(frame_.origin(), 0, line));
    });
  }
  // Finding a line's place takes divisions, so it is done once for all the lines of a plane.
  llvm::Value* height = frame_.extent(loop_ - 1);
  walk(ir, "plane", lines, {}, [&](llvm::Value*& first, const Values& none) {
    llvm::Value* plane = ir.CreateUDiv(first, height);
    llvm::Value* top = frame_.multiply(plane, height);
    llvm::Value* end = frame_.min(frame_.add(top, height), lines.end);
    const Offsets corner = frame_.advance(frame_.origin(), Loops{0, loop_ - 1}, plane);
    loop(ir, "line", {first, end, 1, false}, [&](llvm::Value* line) {
      emit_line(line, frame_.advance(corner, loop_ - 1, ir.CreateSub(line, top)));
    });
    first = end;
    return none;
  });
}

}  // namespace jit::codegen::cpu
