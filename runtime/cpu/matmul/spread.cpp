// A task owns a few images, or a band of one. It clears them, and then:
//
//     for each group, and each block of b:    pack it
//       for each chunk of the rows that reach them:
//         multiply into scratch memory, and add that to the images
//
// Chunks and bands depend on the shape alone, and so does the order of each sum.

#include "runtime/cpu/matmul/spread.h"

#include <bit>
#include <cstring>

#include "base/float_mode.h"
#include "runtime/backend.h"
#include "runtime/cpu/thread_pool.h"

namespace jit::runtime::cpu {
namespace {

// So many images occupy the threads by themselves.
constexpr std::int64_t kEnoughTasks = 8;
// Neighbouring bands both multiply the rows that reach into both.
constexpr std::int64_t kWindowsInBand = 4;
// The rows of a task should repay the packing of b.
constexpr std::int64_t kFewestRows = 512;

class Spreader {
 public:
  Spreader(const Product& product, const Routines& routines, const BatchAxis& steps, std::byte* c)
      : product_(product), patches_(*product.patches), routines_(routines), steps_(steps), c_(c) {
    depth_ = block_depth(product.k, routines);
    width_ = std::min(block_width(depth_, routines), routines.padded(product.n));
    tile_ = &routines.tile_for(product.m, routines.panel);
    chunk_ = chunk_rows(routines.row_stride(width_), tile_->rows);
  }

  std::int64_t images_in_chunk() const {
    return std::max<std::int64_t>(chunk_ / patches_.positions, 1);
  }

  void run(Span images, Span band, std::byte* scratch, Epilogue epilogue) const {
    const DefaultFloatMode mode;
    const std::int64_t line = patches_.elements / patches_.outer_axis().size;
    const Span owned{images.begin * patches_.elements + band.begin * line,
                     (images.end - 1) * patches_.elements + band.end * line};
    std::memset(c_ + owned.begin * routines_.sum_bytes, 0, owned.size() * routines_.sum_bytes);
    for (std::int64_t group = 0; group < product_.batches; ++group) {
      for (std::int64_t k = 0; k < product_.k; k += depth_) {
        for (std::int64_t column = 0; column < product_.n; column += width_) {
          spread_block(group, {k, std::min(k + depth_, product_.k)},
                       {column, std::min(column + width_, product_.n)}, images, band, scratch);
        }
      }
    }
    epilogue.add(owned.begin, owned.size());
    epilogue.flush();
  }

 private:
  void spread_block(std::int64_t group, Span k, Span columns, Span images, Span band,
                    std::byte* scratch) const {
    Source unpacked = product_.b.from(k.begin, columns.begin);
    unpacked.data += group * steps_.b_stride;
    const Panels b =
        product_.packed_b != nullptr
            ? product_.packed_b->panels(group * steps_.b_stride, k.begin, columns.begin)
            : routines_.pack_panels(scratch, unpacked, k.size(), columns.size());
    std::byte* sums = scratch + kScratchForB;
    const std::int64_t stride = routines_.row_stride(columns.size());

    const auto spread_chunk = [&](Span rows) {
      for (std::int64_t row = rows.begin; row < rows.end; row += tile_->rows) {
        Source a = product_.a.from(row, k.begin);
        a.data += group * steps_.a_stride;
        const Lookahead next{a.from(tile_->rows, 0).trickle(tile_->rows)};
        const std::int64_t height = std::min(tile_->rows, rows.end - row);
        const Run strip = a.run(height, k.size());
        tile_->run(sums + (row - rows.begin) * stride, stride, &strip, 1, a.column_stride, b.data,
                   b.row_stride, b.panel_stride, height, divide_up(columns.size(), routines_.panel),
                   0, &next);
      }
      patches_.add(c_ + group * steps_.c_stride * routines_.sum_bytes,
                   {sums, stride, routines_.sum_bytes}, rows, columns, band);
    };
    const Span reaching = patches_.rows_within(band);
    for (std::int64_t image = images.begin; image < images.end; image += images_in_chunk()) {
      const std::int64_t last = std::min(image + images_in_chunk(), images.end) - 1;
      const std::int64_t end = last * patches_.positions + reaching.end;
      for (std::int64_t row = image * patches_.positions + reaching.begin; row < end; row += chunk_)
        spread_chunk({row, std::min(row + chunk_, end)});
    }
  }

  const Product& product_;
  const PatchMatrix& patches_;
  const Routines& routines_;
  BatchAxis steps_;
  std::byte* c_;
  std::int64_t depth_;
  std::int64_t width_;
  const Tile* tile_;
  std::int64_t chunk_;
};

}  // namespace

void spread_product(const Product& product, const Routines& routines, const BatchAxis& steps,
                    std::byte* c, std::int64_t elements, int threads, const Epilogue& epilogue) {
  const Spreader spreader(product, routines, steps, c);
  const PatchMatrix::Axis& axis = product.patches->outer_axis();
  const std::int64_t images = elements / product.patches->elements;
  const std::int64_t reach = (axis.taps - 1) * axis.dilation + 1;
  const std::int64_t fewest_bands = images == 1 && axis.size >= 2 * reach ? 2 : 1;
  const auto bands = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
      images >= kEnoughTasks ? 1 : std::max(axis.size / (kWindowsInBand * reach), fewest_bands)));

  const std::int64_t unit = bands > 1 ? 1 : spreader.images_in_chunk();
  const std::int64_t wanted =
      threads * std::clamp<std::int64_t>(product.m / kFewestRows / threads, 1, kMaxChunksPerThread);
  const std::int64_t parts = bands > 1 ? images : std::min(divide_up(images, unit), wanted);
  threads = static_cast<int>(std::min<std::int64_t>(threads, parts * bands));
  const Storage scratch(backend_for(Device::cpu()),
                        std::bit_ceil<unsigned>(threads) * kScratchBytes);
  parallel_for(threads, parts * bands, [&](std::int64_t task, int thread) {
    spreader.run(part_of(images, unit, task / bands, parts),
                 part_of(axis.size, 1, task % bands, bands),
                 scratch.address() + thread * kScratchBytes, epilogue);
  });
}

}  // namespace jit::runtime::cpu
