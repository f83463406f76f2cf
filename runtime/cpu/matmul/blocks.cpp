#include "runtime/cpu/matmul/blocks.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace jit::runtime::cpu {
namespace {

using Axis = Block::Axis;

/// A block as runs of neighbouring bytes.
class Runs {
 public:
  Runs(const Block& block, std::int64_t element_bytes, bool reads)
      : bytes(element_bytes), to_(block.to), from_(block.from) {
    for (const Axis& axis : block.axes) {
      if (axis.count > 1) axes_[rank_++] = {axis.count, axis.to, reads ? axis.from : axis.to};
    }
    const auto extends = [&](const Axis& axis) { return axis.to == bytes && axis.from == bytes; };
    for (Axis* next = nullptr; (next = std::find_if(begin(), end(), extends)) != end(); --rank_) {
      bytes *= next->count;
      std::copy(next + 1, end(), next);
    }
    if (rank_ == 0) axes_[rank_++] = {1, 0, 0};
    // The longest loop goes innermost.
    Axis* longest = std::ranges::max_element(begin(), end(), {}, &Axis::count);
    std::rotate(longest, longest + 1, end());
  }

  template <class Move>
  void each(const Move& move) const {
    std::array<std::int64_t, 8> indices{};
    const Axis lines = axes_[rank_ - 1];
    std::int64_t to = 0;
    std::int64_t from = 0;
    for (int axis = 0; axis >= 0;) {
      std::byte* target = to_ + to;
      const std::byte* source = from_ + from;
      for (std::int64_t line = 0; line < lines.count; ++line)
        move(target + line * lines.to, source + line * lines.from);
      for (axis = rank_ - 2; axis >= 0; --axis) {
        const Axis& outer = axes_[axis];
        const std::int64_t step = indices[axis] + 1 < outer.count ? 1 : -indices[axis];
        indices[axis] += step;
        to += step * outer.to;
        from += step * outer.from;
        if (step > 0) break;
      }
    }
  }

  std::int64_t bytes;

 private:
  Axis* begin() { return axes_.data(); }
  Axis* end() { return axes_.data() + rank_; }

  std::byte* to_;
  const std::byte* from_;
  std::array<Axis, 8> axes_;
  int rank_ = 0;
};

/// A short run is two moves of a fixed width, which overlap in the middle.
template <std::int64_t Width>
void copy_runs(const Runs& runs) {
  const std::int64_t bytes = runs.bytes;
  if (bytes == Width) {
    runs.each([](std::byte* to, const std::byte* from) { std::memcpy(to, from, Width); });
  } else if (bytes < 2 * Width) {
    runs.each([last = bytes - Width](std::byte* to, const std::byte* from) {
      std::memcpy(to, from, Width);
      std::memcpy(to + last, from + last, Width);
    });
  } else if constexpr (Width < 64) {
    copy_runs<2 * Width>(runs);
  } else {
    runs.each([=](std::byte* to, const std::byte* from) { std::memcpy(to, from, bytes); });
  }
}

template <class Sum>
void add_runs(const Runs& runs) {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attributes from an alias
  typedef Sum Vector __attribute__((vector_size(16), aligned(sizeof(Sum)), may_alias));
  runs.each([bytes = runs.bytes](std::byte* to, const std::byte* from) {
    std::int64_t at = 0;
    for (; at + 16 <= bytes; at += 16)
      *reinterpret_cast<Vector*>(to + at) += *reinterpret_cast<const Vector*>(from + at);
    for (; at < bytes; at += sizeof(Sum))
      *reinterpret_cast<Sum*>(to + at) += *reinterpret_cast<const Sum*>(from + at);
  });
}

}  // namespace

void copy_block(const Block& block, std::int64_t element_bytes) {
  copy_runs<2>(Runs(block, element_bytes, true));
}

void clear_block(const Block& block, std::int64_t element_bytes) {
  const Runs runs({block.to, block.to, block.axes}, element_bytes, false);
  runs.each([&](std::byte* to, const std::byte*) { std::memset(to, 0, runs.bytes); });
}

void add_block(const Block& block, DType dtype) {
  const Runs runs(block, itemsize(dtype), true);
  dtype == float64 ? add_runs<double>(runs) : add_runs<float>(runs);
}

}  // namespace jit::runtime::cpu
