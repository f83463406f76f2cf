// A pointwise kernel that reads some operand across its grain. It works in tiles that span the last
// loop, and the one along which that operand is contiguous:
//
//     for each tile:
//       transpose the tile of each such operand onto the stack
//       for each line of the tile, for each strip: as in any pointwise kernel
//
// The range is only a share of the work here: it stands for the same share of the tiles.

#include <bit>
#include <numeric>

#include "codegen/cpu/body.h"
#include "codegen/cpu/emitters.h"
#include "codegen/cpu/tiling.h"
#include "codegen/cpu/transpose.h"

namespace jit::codegen::cpu {
namespace {

/// Each side of a tile is at least a vector, and at least four cache lines if the stack has room.
constexpr std::int64_t kTileSide = 64;
constexpr std::int64_t kTileSideBytes = 4 * kCacheLine;
constexpr std::int64_t kShortestSide = 8;
constexpr std::size_t kMostStaged = 8;

bool is_short(const Quantity& extent) {
  return !extent.is_argument && extent.value < kShortestSide;
}

bool is_transposed(const Kernel& kernel, const Instruction& instruction, std::size_t across) {
  const auto& [prim, dtype, operands, access] = instruction;
  if (prim != Prim::load || operands[0] >= 0 || operands[1] >= 0) return false;
  const std::vector<Quantity>& strides = kernel.accesses[access].strides;
  return strides[across].is(1) &&
         (strides.back().is_argument || std::abs(strides.back().value) > 2);
}

class TileEmitter {
 public:
  TileEmitter(Frame& frame, std::size_t across)
      : frame_(frame),
        kernel_(frame.kernel),
        ir_(frame.ir),
        across_(across),
        last_(kernel_.extents.size() - 1),
        body_(frame, last_, choose_lanes(kernel_, frame.machine, last_)) {}

  int run() {
    lay_out_tile();
    streaming_ = streams(frame_, body_.lanes());
    if (streaming_ != ir_.getFalse())
      streaming_ =
          ir_.CreateAnd(streaming_, lines_are_aligned(frame_, std::max(body_.lanes(), 16)));

    llvm::Value* down = frame_.blocks_in(frame_.extent(across_), height_);
    llvm::Value* along = frame_.blocks_in(frame_.extent(last_), width_);
    llvm::Value* between = frame_.count({across_ + 1, last_});
    llvm::Value* planes = frame_.multiply(frame_.count({0, across_}), between);
    llvm::Value* tiles = frame_.multiply(planes, frame_.multiply(down, along));
    loop(ir_, "tile", share_of(tiles), [&](llvm::Value* rest) {
      const auto take = [&](llvm::Value* count) {
        llvm::Value* index = ir_.CreateURem(rest, count);
        rest = ir_.CreateUDiv(rest, count);
        return index;
      };
      llvm::Value* column = frame_.multiply(take(along), frame_.number(width_));
      llvm::Value* row = frame_.multiply(take(down), frame_.number(height_));
      Offsets plane = frame_.advance(frame_.origin(), Loops{across_ + 1, last_}, take(between));
      plane = frame_.advance(plane, Loops{0, across_}, rest);
      emit_tile(plane, row, column);
    });
    return static_cast<int>(height_ * width_);
  }

 private:
  void lay_out_tile() {
    std::int64_t bytes_per_element = 0;
    for (int i = 0; const Instruction& instruction : kernel_.body) {
      if (staged_.size() < kMostStaged && is_transposed(kernel_, instruction, across_)) {
        staged_[i] = nullptr;
        bytes_per_element += bytes_of(i);
      } else {
        computed_.push_back(i);
      }
      ++i;
    }
    width_ = height_ = std::max<std::int64_t>(
        kTileSide, std::bit_floor<std::uint64_t>(kTileSideBytes / bytes_per_element));
    while (height_ * width_ * bytes_per_element > kScratchBytes) height_ /= 2;
    for (auto& [i, array] : staged_) array = frame_.scratch(height_ * width_ * bytes_of(i));
  }

  std::int64_t bytes_of(int i) const {
    return static_cast<std::int64_t>(itemsize(kernel_.body[i].dtype));
  }

  /// A power of two that divides both sides of every tile.
  std::int64_t common_multiple() const {
    const Quantity& down = kernel_.extents[across_];
    const Quantity& along = kernel_.extents[last_];
    if (down.is_argument || along.is_argument) return 1;
    return std::gcd(std::gcd(down.value, along.value), height_);
  }

  /// Ranges that meet give shares that meet, from the first tile to the last.
  Range share_of(llvm::Value* tiles) {
    llvm::Value* elements = frame_.count({0, last_ + 1});
    llvm::Value* per_tile = ir_.CreateUDiv(elements, tiles);
    const auto tile_at = [&](llvm::Value* position) {
      return frame_.min(ir_.CreateUDiv(position, per_tile), tiles);
    };
    return {tile_at(frame_.begin()), tile_at(frame_.end())};
  }

  void emit_tile(const Offsets& plane, llvm::Value* row, llvm::Value* column) {
    llvm::Value* rows =
        frame_.min(ir_.CreateSub(frame_.extent(across_), row), frame_.number(height_));
    llvm::Value* columns =
        frame_.min(ir_.CreateSub(frame_.extent(last_), column), frame_.number(width_));
    const Offsets corner = frame_.advance(frame_.advance(plane, across_, row), last_, column);
    for (const auto [i, array] : staged_) {
      const auto access = static_cast<int>(kernel_.body[i].immediate);
      transpose(frame_, {bytes_of(i), rows, columns, frame_.address(access, corner[access]),
                         frame_.size(kernel_.accesses[access].strides.back()), array, width_,
                         common_multiple()});
    }

    Vectors& vectors = body_.vectors();
    const Cut cut = cut_of(kernel_.extents.back(), body_.lanes());
    loop(ir_, "line", {frame_.number(0), rows, 1, false}, [&](llvm::Value* line) {
      const Offsets offsets = frame_.advance(corner, across_, line);
      llvm::Value* start = frame_.multiply(line, frame_.number(width_));
      body_.emit_scalars(computed_, offsets);
      for_each_strip(frame_, {frame_.number(0), columns, 1, false}, cut, [&](const Strip& strip) {
        llvm::Value* index = frame_.add(start, strip.column);
        for (const auto [i, array] : staged_)
          body_.define(i, vectors.load(vectors.run_at(kernel_.body[i].dtype, array, index)));
        body_.emit_vectors(computed_, offsets, strip);
        body_.store(false, offsets, strip, streaming_);
      });
    });
  }

  Frame& frame_;
  const Kernel& kernel_;
  llvm::IRBuilder<>& ir_;
  std::size_t across_;
  std::size_t last_;
  Body body_;

  std::int64_t width_ = kTileSide;
  std::int64_t height_ = kTileSide;
  std::map<int, llvm::Value*> staged_;  // loads, and their tiles
  std::vector<int> computed_;           // all other instructions
  llvm::Value* streaming_ = nullptr;
};

}  // namespace

std::optional<std::size_t> transposed_loop(const Kernel& kernel) {
  if (kernel.is_epilogue || is_short(kernel.extents.back()) || kernel.element_count() == 0)
    return std::nullopt;
  for (std::size_t loop = kernel.extents.size() - 1; loop-- > 0;) {
    const auto crosses = [&](const Instruction& each) { return is_transposed(kernel, each, loop); };
    if (!is_short(kernel.extents[loop]) && llvm::any_of(kernel.body, crosses)) return loop;
  }
  return std::nullopt;
}

int emit_transposing(Frame& frame, std::size_t across) { return TileEmitter(frame, across).run(); }

}  // namespace jit::codegen::cpu
