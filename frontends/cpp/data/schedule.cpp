#include "frontends/cpp/data/schedule.h"

#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "base/size.h"

namespace jit::detail {

Schedule::Schedule(std::int64_t rows, const data::LoaderOptions& options)
    : rows_(rows),
      batch_size_(options.batch_size),
      steps_per_call_(options.steps_per_call),
      shard_(options.shard) {
  if (batch_size_ < 1) fail("batch_size must be at least 1, got {}", batch_size_);
  if (const std::int64_t steps = steps_per_call_.value_or(1); steps < 1)
    fail("steps_per_call must be at least 1, got {}", steps);
  if (shard_.index < 0 || shard_.index >= shard_.count)
    fail("there is no shard {} among {}", shard_.index, shard_.count);
  stride_ = checked_multiply(batch_size_, shard_.count);
  if (options.drop_last) rows_ -= rows_ % stride_;
}

std::int64_t Schedule::rows_before(std::int64_t batch) const {
  if (batch <= full_batches()) return batch * batch_size_;
  return full_batches() * batch_size_ + at(full_batches()).batch_size;
}

Delivery Schedule::at(std::int64_t batch) const {
  const std::int64_t first = batch * stride_;
  if (batch < full_batches()) {
    return {first + shard_.index * batch_size_,
            std::min(steps_per_call_.value_or(1), full_batches() - batch), batch_size_, stride_};
  }
  // The first shards get one row more of what does not divide.
  const std::int64_t each = (rows_ - first) / shard_.count;
  const std::int64_t left = (rows_ - first) % shard_.count;
  return {first + shard_.index * each + std::min(shard_.index, left), 1,
          each + (shard_.index < left ? 1 : 0), stride_};
}

std::vector<std::int64_t> Schedule::shape_of(const Delivery& delivery,
                                             std::vector<std::int64_t> shape) const {
  shape.front() = delivery.batch_size;
  if (steps_per_call_) shape.insert(shape.begin(), delivery.batches);
  return shape;
}

// The C++ standard fixes every bit of seed_seq and of the engine, but not of std::shuffle or of the
// distributions.

RowOrder::RowOrder(std::int64_t rows, std::optional<std::uint64_t> seed, std::uint64_t epoch)
    : order_(rows) {
  std::iota(order_.begin(), order_.end(), std::int64_t{0});
  if (!seed) return;
  std::seed_seq words{*seed, *seed >> 32, epoch, epoch >> 32};  // it takes 32 bits of each
  engine_.emplace(words);
}

std::span<const std::int64_t> RowOrder::rows_of(const Delivery& delivery) {
  const auto [first, batches, batch_size, stride] = delivery;
  const std::size_t end = first + (batches - 1) * stride + batch_size;
  for (; engine_ && drawn_ < end; ++drawn_)
    std::swap(order_[drawn_], order_[drawn_ + (*engine_)() % (order_.size() - drawn_)]);
  delivered_.resize(delivery.rows());
  for (std::int64_t batch = 0; batch < batches; ++batch)
    std::copy_n(order_.begin() + first + batch * stride, batch_size,
                delivered_.begin() + batch * batch_size);
  return delivered_;
}

}  // namespace jit::detail
