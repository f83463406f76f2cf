#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <jit/tree_map.h>

namespace jit {
namespace data {

/// Reads an IDX file, as MNIST's are, gzipped or not. The tensor is on the CPU.
JIT_API Tensor load_idx(const std::string& path, SourceLine where = SourceLine());

/// One of `count` parts of each batch.
struct Shard {
  std::int64_t index = 0;
  std::int64_t count = 1;
};

struct LoaderOptions {
  std::int64_t batch_size = 1;
  /// The order is a function of the seed, the epoch and the number of rows, and of nothing else.
  bool shuffle = false;
  std::uint64_t seed = 0;
  /// Leaves out a last batch that is short.
  bool drop_last = false;
  /// If set, the same batches come in stacks for `scan`: `[steps_per_call, batch_size, ...]`, then
  /// a shorter stack of those left over, then a short last batch as `[1, rest, ...]`.
  std::optional<std::int64_t> steps_per_call{};
  /// Where the batches go, if not to the default device.
  std::optional<Device> device{};
  /// The shards' batches together are those of one loader with `count` times the batch size. All
  /// have as many batches, so a shard's part of a short last one may have no rows.
  Shard shard{};
};

}  // namespace data

namespace detail {

class Dataset;

/// A Loader without its tree's type.
class JIT_API LoaderBase {
 public:
  /// In one epoch, however they are stacked.
  std::int64_t batches() const;
  /// In one epoch, so without those that `drop_last` leaves out, or that are other shards'.
  std::int64_t rows() const;

 protected:
  LoaderBase(const Leaves& data, const data::LoaderOptions& options, SourceLine where);

 private:
  friend class EpochBase;

  std::shared_ptr<Dataset> dataset_;
};

/// An Epoch without its tree's type.
class JIT_API EpochBase {
 public:
  /// Since the start of the epoch, with the last that was looked at. A run resumes at this batch.
  std::int64_t batches_done() const;
  std::int64_t rows_done() const;

 protected:
  EpochBase(const LoaderBase& loader, std::int64_t number, std::int64_t first_batch,
            SourceLine where);
  EpochBase(EpochBase&&) noexcept;
  EpochBase& operator=(EpochBase&&) noexcept;
  ~EpochBase();

  bool has_ended() const;
  /// Fails at the end.
  std::vector<Tensor> next();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace detail

namespace data {

template <class Tree>
class Loader;

/// One pass over a Loader's data, for a range-for. A thread works ahead while it lives. A second
/// loop over it goes on after the last batch that the first was given.
template <class Tree>
class Epoch : public detail::EpochBase {
 public:
  class Iterator {
   public:
    using value_type = Tree;
    using difference_type = std::ptrdiff_t;

    /// It is the caller's to keep, move from or donate.
    Tree& operator*() const { return epoch_->current(); }
    Tree* operator->() const { return &**this; }
    Iterator& operator++() {
      epoch_->current();
      epoch_->batch_.reset();  // so that the next one may have its memory
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const {
      return !epoch_->batch_ && epoch_->has_ended();
    }

   private:
    friend Epoch;
    explicit Iterator(Epoch* epoch) : epoch_(epoch) {}

    Epoch* epoch_;
  };

  Iterator begin() {
    batch_.reset();
    return Iterator(this);
  }
  std::default_sentinel_t end() const { return {}; }

 private:
  friend Loader<Tree>;

  Epoch(const detail::LoaderBase& loader, Tree outline, std::int64_t number,
        std::int64_t first_batch, SourceLine where)
      : EpochBase(loader, number, first_batch, where), outline_(std::move(outline)) {}

  /// A batch is taken only when it is wanted, so a loop that stops early loses none.
  Tree& current() {
    if (!batch_) batch_.emplace(detail::unflatten(outline_, next()));
    return *batch_;
  }

  Tree outline_;
  std::optional<Tree> batch_;
};

/// Cuts a tree of tensors with equal first axes into batches, which are trees of the same type:
///
///     jit::data::Loader loader(std::pair(images, labels), {.batch_size = 64, .shuffle = true});
///     for (const auto& [x, y] : loader.epoch(number)) ...
template <class Tree>
class Loader : public detail::LoaderBase {
  static_assert(std::is_default_constructible_v<Tree>,
                "a Loader's tree must hold tensors, not references as std::tie makes them");

 public:
  /// Data that is contiguous and on the CPU is shared; other data is copied there once.
  Loader(Tree data, const LoaderOptions& options, SourceLine where = SourceLine())
      : LoaderBase(detail::flatten(data), options, where), outline_(std::move(data)) {
    detail::for_each_tensor(outline_, [](Tensor& tensor) { tensor = Tensor(); });
  }

  /// Both count from 0.
  Epoch<Tree> epoch(std::int64_t number = 0, std::int64_t first_batch = 0,
                    SourceLine where = SourceLine()) const {
    return {*this, outline_, number, first_batch, where};
  }

 private:
  Tree outline_;
};

}  // namespace data
}  // namespace jit
