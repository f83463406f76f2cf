#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include <jit/data.h>

// Which rows an epoch yields, and when. `RowOrder` lists the rows, and `Schedule` cuts the list.

namespace jit::detail {

/// What a loader yields at once: one batch, or a stack of batches of one size.
struct Delivery {
  std::int64_t first_row;  // a place in the epoch's order
  std::int64_t batches;
  std::int64_t batch_size;
  /// From one batch's first row to the next's. The other shards' rows lie between.
  std::int64_t stride;

  std::int64_t rows() const { return batches * batch_size; }
};

class Schedule {
 public:
  /// Fails on bad options.
  Schedule(std::int64_t rows, const data::LoaderOptions& options);

  std::int64_t batches() const { return full_batches() + (rows_ % stride_ > 0 ? 1 : 0); }
  /// Both count this shard's.
  std::int64_t rows() const { return rows_before(batches()); }
  std::int64_t rows_before(std::int64_t batch) const;

  /// The one that starts at `batch`. None is larger than the first.
  Delivery at(std::int64_t batch) const;
  /// The shape of a delivery's part of a tensor that has this shape.
  std::vector<std::int64_t> shape_of(const Delivery& delivery,
                                     std::vector<std::int64_t> shape) const;

 private:
  std::int64_t full_batches() const { return rows_ / stride_; }

  std::int64_t rows_;
  std::int64_t batch_size_;
  std::optional<std::int64_t> steps_per_call_;
  data::Shard shard_;
  std::int64_t stride_ = 0;
};

/// One epoch's order. A run that is resumed with a later release relies on it, so it must never
/// change. It is drawn only as far as it is read, so the first batch does not wait for the rest.
class RowOrder {
 public:
  /// Without a seed, the rows stay in order.
  RowOrder(std::int64_t rows, std::optional<std::uint64_t> seed, std::uint64_t epoch);

  /// Good until the next call.
  std::span<const std::int64_t> rows_of(const Delivery& delivery);

 private:
  std::vector<std::int64_t> order_;
  std::vector<std::int64_t> delivered_;
  std::size_t drawn_ = 0;
  std::optional<std::mt19937_64> engine_;
};

}  // namespace jit::detail
