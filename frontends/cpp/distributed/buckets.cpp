#include "frontends/cpp/distributed/buckets.h"

#include <numeric>

#include "ir/dialect.h"

namespace jit::detail {
namespace {

// Beyond this, copying a tensor into a bucket costs more than a message of its own.
constexpr std::int64_t kLargestShared = 64 << 10;
constexpr std::int64_t kFullBucket = 1 << 20;
// Filling a bucket is one kernel.
constexpr std::size_t kMostParts = 32;

struct Bucket {
  std::vector<std::size_t> members{};  // in the order in which they are computed
  std::int64_t bytes = 0;
};

/// Null if the value is there before the block that is being recorded starts.
mlir::Operation* maker_of(const Traced& x) {
  mlir::Operation* op = Trace::value_of(x).getDefiningOp();
  return op != nullptr && op->getBlock() == Trace::current()->builder().getBlock() ? op : nullptr;
}

bool comes_before(mlir::Operation* a, mlir::Operation* b) {
  return b != nullptr && (a == nullptr || a->isBeforeInBlock(b));
}

std::vector<Bucket> fill_buckets(std::span<const Traced> values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    mlir::Operation* first = maker_of(values[a]);
    mlir::Operation* second = maker_of(values[b]);
    return first == second ? a < b : comes_before(first, second);
  });

  std::vector<Bucket> buckets;
  std::map<DType, std::size_t> open;
  for (const std::size_t i : order) {
    const DType dtype = values[i].dtype;
    const std::int64_t elements = product(*values[i].shape).constant().value_or(kFullBucket);
    const auto bytes = static_cast<std::int64_t>(std::min(elements, kFullBucket) * itemsize(dtype));
    if (bytes > kLargestShared || bytes == 0) {
      buckets.push_back({{i}});
      continue;
    }
    if (open.try_emplace(dtype, buckets.size()).second) buckets.emplace_back();
    Bucket& bucket = buckets[open.at(dtype)];
    bucket.members.push_back(i);
    bucket.bytes += bytes;
    if (bucket.bytes >= kFullBucket || bucket.members.size() == kMostParts) open.erase(dtype);
  }
  return buckets;
}

}  // namespace

std::vector<Tensor> exchange_in_buckets(std::span<const Tensor> tensors, CollectiveKind kind,
                                        int root, int ranks) {
  Trace& trace = *Trace::current();
  std::vector<Traced> values(tensors.size());
  std::ranges::transform(tensors, values.begin(), [&](const Tensor& x) { return trace.lift(x); });

  std::vector<Tensor> results(tensors.size());
  for (const auto& [members, bytes] : fill_buckets(values)) {
    std::vector<Sizes> shapes(members.size());
    std::ranges::transform(members, shapes.begin(),
                           [&](std::size_t i) { return *values[i].shape; });
    const Traced received = [&] {
      // Launches keep the order of the ops. But a gradient under way follows only what comes last.
      const mlir::OpBuilder::InsertionGuard guard(trace.builder());
      if (mlir::Operation* last = maker_of(values[members.back()]); last && trace.gradients == 0)
        trace.builder().setInsertionPointAfter(last);
      if (members.size() == 1)
        return trace.collective(values[members[0]], kind, root, ranks, shapes);
      std::vector<Tensor> flat(members.size());
      std::ranges::transform(members, flat.begin(), [&](std::size_t i) {
        return Access::make(trace.reshape(values[i], {product(*values[i].shape)}));
      });
      return trace.collective(trace.lift(concat(flat)), kind, root, ranks, shapes);
    }();

    Size start = 0;
    for (const auto& [i, shape] : llvm::zip(members, shapes)) {
      const auto part = [&] {
        return trace.view(received, {Size::index(0) + start}, {product(shape)});
      };
      results[i] = Access::make(members.size() == 1 ? received : trace.reshape(part(), shape));
      start = start + product(shape);
    }
  }
  return results;
}

}  // namespace jit::detail
