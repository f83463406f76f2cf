// The range counts positions in the flattened loop nest:
//
//     what never varies
//     for each line that the range touches, and each piece that the line touches:
//       what varies by line
//       for each strip: the rest, and the stores

#include <deque>

#include "codegen/cpu/body.h"
#include "codegen/cpu/emitters.h"
#include "codegen/cpu/pieces.h"
#include "codegen/cpu/tiling.h"

namespace jit::codegen::cpu {
namespace {

/// Threads do not split a line of pieces up to this length, so their ends need no masks.
constexpr std::int64_t kLongestWholeLine = 4096;

class PieceEmitter {
 public:
  PieceEmitter(Frame& frame, const Pieces::Piece& piece, int lanes)
      : frame_(frame),
        piece_(piece),
        body_(frame, piece.kernel, piece.kernel.extents.size() - 1, lanes),
        streaming_(streams(frame, lanes)) {
    for (const auto [i, variance] : llvm::enumerate(variances(piece.kernel)))
      varying_[variance].push_back(static_cast<int>(i));
    body_.emit_scalars(varying_[Variance::constant], frame.origin());
  }

  void emit_line(const Lines::Line& line, const Cut& cut) {
    emit(line.offsets, line.columns, aligned(frame_, cut, line.start, streaming_), streaming_);
  }

  /// For a piece of an outer loop, along which `index` moves.
  void emit_line_if_within(const Lines::Line& line, const Cut& cut, int index, std::size_t loop) {
    llvm::IRBuilder<>& ir = frame_.ir;
    const Access& access = frame_.kernel.accesses[index];
    llvm::Value* place =
        ir.CreateUDiv(ir.CreateSub(line.offsets[index], frame_.size(access.offset)),
                      frame_.size(access.strides[loop]));
    llvm::Value* is_within = ir.CreateICmpULT(ir.CreateSub(place, frame_.number(piece_.begin)),
                                              frame_.number(piece_.end - piece_.begin));
    when(ir, "piece", is_within, Odds::likely, [&] { emit_line(line, cut); });
  }

  /// For a piece of the last loop.
  void emit_part_of_line(const Lines::Line& line, bool is_whole) {
    llvm::IRBuilder<>& ir = frame_.ir;
    const std::int64_t length = piece_.end - piece_.begin;
    Range columns{frame_.number(piece_.begin), frame_.number(piece_.end), 1, !is_whole};
    if (!is_whole) {
      columns.first =
          ir.CreateBinaryIntrinsic(llvm::Intrinsic::smax, columns.first, line.columns.first);
      columns.end = frame_.min(columns.end, line.columns.end);
    }
    if (streaming_ == ir.getFalse() || length < kShortestStreamedLine)
      return emit(line.offsets, columns, cut_of({length, !is_whole}, body_.lanes()), ir.getFalse());
    emit(line.offsets, columns,
         {.lanes = body_.lanes(), .line_start = line.start, .aligns = streaming_}, streaming_);
  }

 private:
  void emit(const Offsets& line, const Range& columns, const Cut& cut, llvm::Value* streaming) {
    body_.emit_scalars(varying_[Variance::row], line);
    for_each_strip(frame_, columns, cut, [&](const Strip& strip) {
      body_.emit_vectors(varying_[Variance::element], line, strip);
      body_.store(false, line, strip, streaming);
    });
  }

  Frame& frame_;
  const Pieces::Piece& piece_;
  Body body_;
  llvm::Value* streaming_;
  std::map<Variance, std::vector<int>> varying_;
};

int emit_pieces_of_lines(Frame& frame, const Pieces& cut) {
  std::deque<PieceEmitter> pieces;
  int widest = 1;
  for (const Pieces::Piece& piece : cut.pieces) {
    Kernel alone = piece.kernel;
    if (piece.end != Pieces::kNoEnd) alone.extents.back() = {piece.end - piece.begin};
    const int lanes = choose_lanes(alone, frame.machine, cut.loop);
    pieces.emplace_back(frame, piece, lanes);
    widest = std::max(widest, lanes);
  }
  const std::int64_t length = cut.pieces.back().end;
  const bool is_short = length <= kLongestWholeLine && !frame.kernel.is_epilogue;
  const Lines lines(frame, cut.loop, widest,
                    is_short ? std::max(static_cast<int>(length), widest) : widest);
  lines.for_each([&](const Lines::Line& line) {
    for (PieceEmitter& piece : pieces) piece.emit_part_of_line(line, is_short);
  });
  return lines.granule();
}

int emit_whole_lines(Frame& frame, const Pieces& cut) {
  const std::size_t last = frame.kernel.extents.size() - 1;
  int lanes = std::numeric_limits<int>::max();
  for (const Pieces::Piece& piece : cut.pieces)
    lanes = std::min(lanes, choose_lanes(piece.kernel, frame.machine, last));
  std::deque<PieceEmitter> pieces;
  for (const Pieces::Piece& piece : cut.pieces) pieces.emplace_back(frame, piece, lanes);

  const Lines lines(frame, last, lanes, lanes);
  lines.for_each([&](const Lines::Line& line) {
    if (pieces.size() == 1) return pieces[0].emit_line(line, lines.cut());
    for (PieceEmitter& piece : pieces)
      piece.emit_line_if_within(line, lines.cut(), cut.access, cut.loop);
  });
  return lines.granule();
}

}  // namespace

int emit_pointwise(Frame& frame) {
  const Pieces cut = cut_at_bounds(frame.kernel);
  const bool cuts_lines = cut.pieces.size() > 1 && cut.loop + 1 == frame.kernel.extents.size();
  return cuts_lines ? emit_pieces_of_lines(frame, cut) : emit_whole_lines(frame, cut);
}

}  // namespace jit::codegen::cpu
