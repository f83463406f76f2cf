#include "frontends/cpp/distributed/buckets.h"

#include "ir/loop.h"

namespace jit::detail {
namespace {

// Beyond this, copying a tensor into a bucket costs more than a message of its own.
constexpr std::int64_t kLargestShared = 64 << 10;
constexpr std::int64_t kFullBucket = 1 << 20;
// Filling a bucket is one kernel.
constexpr std::size_t kMostParts = 32;

struct Bucket {
  std::vector<std::size_t> members{};
  std::int64_t bytes = 0;
};

/// From the last tensor to the first, as gradients mostly come. The order in which they really
/// come may differ from rank to rank, so it must decide nothing.
std::vector<Bucket> fill_buckets(std::span<const Traced> values) {
  std::vector<Bucket> buckets;
  std::map<DType, std::size_t> open;
  for (std::size_t i = values.size(); i-- > 0;) {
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
  std::ranges::sort(buckets, std::greater(), [](const Bucket& x) { return x.members.back(); });
  return buckets;
}

/// Launches keep the order of the ops. So it goes back to the last that makes a part, but never
/// past another collective.
void go_back_to_makers(mlir::OpBuilder& builder, std::span<const Traced> parts) {
  llvm::SmallPtrSet<mlir::Operation*, kMostParts> makers;
  for (const Traced& part : parts) makers.insert(Trace::value_of(part).getDefiningOp());
  mlir::Block::iterator at = builder.getInsertionPoint();
  for (; at != builder.getBlock()->begin(); --at) {
    mlir::Operation* before = &*std::prev(at);
    if (makers.contains(before) || ir::has_collective(before)) break;
  }
  builder.setInsertionPoint(builder.getBlock(), at);
}

Traced send(Trace& trace, std::span<const Traced> parts, const Exchange& exchange) {
  std::vector<Sizes> shapes(parts.size());
  std::ranges::transform(parts, shapes.begin(), [](const Traced& part) { return *part.shape; });
  const mlir::OpBuilder::InsertionGuard guard(trace.builder());
  // A gradient that is under way follows only the ops that come after its start.
  if (trace.gradients == 0) go_back_to_makers(trace.builder(), parts);
  if (parts.size() == 1) return trace.collective(parts[0], exchange, shapes);
  std::vector<Tensor> flat(parts.size());
  std::ranges::transform(parts, flat.begin(), [&](const Traced& part) {
    return Access::make(trace.reshape(part, {product(*part.shape)}));
  });
  return trace.collective(trace.lift(concat(flat)), exchange, shapes);
}

}  // namespace

std::vector<Tensor> exchange_in_buckets(std::span<const Tensor> tensors, const Exchange& exchange) {
  Trace& trace = *Trace::current();
  std::vector<Traced> values(tensors.size());
  std::ranges::transform(tensors, values.begin(), [&](const Tensor& x) { return trace.lift(x); });

  std::vector<Tensor> results(tensors.size());
  for (const auto& [members, bytes] : fill_buckets(values)) {
    std::vector<Traced> parts(members.size());
    std::ranges::transform(members, parts.begin(), [&](std::size_t i) { return values[i]; });
    const Traced received = send(trace, parts, exchange);
    Size start = 0;
    for (const std::size_t i : members) {
      const Sizes& shape = *values[i].shape;
      const auto cut = [&] {
        return trace.view(received, {Size::index(0) + start}, {product(shape)});
      };
      results[i] = Access::make(members.size() == 1 ? received : trace.reshape(cut(), shape));
      start = start + product(shape);
    }
  }
  return results;
}

}  // namespace jit::detail
