#include <limits>

#include <jit/distributed.h>

#include "frontends/cpp/distributed/buckets.h"
#include "frontends/cpp/promotion.h"
#include "runtime/cuda/devices.h"
#include "runtime/ranks/launcher.h"
#include "runtime/ranks/world.h"

namespace jit {

using distributed::Reduction;
using runtime::ranks::World;

namespace detail {
namespace {

using Tensors = std::vector<Tensor>;

DType carrier_of(DType dtype) {
  return itemsize(dtype) >= 4 ? dtype : is_float(dtype) ? float32 : int32;
}

/// The engines say nothing of NaN, so which elements have one travels beside them.
Tensors extremes(const Tensors& tensors, bool is_max, int ranks) {
  Tensors sent = tensors;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!is_float(tensors[i].dtype())) continue;
    const Tensor is_nan = isnan(tensors[i]);
    sent[i] = where(is_nan, 0, tensors[i]);
    sent.push_back(is_nan.astype(tensors[i].dtype()) * (is_max ? 1 : -1));
  }
  Tensors results = exchange_in_buckets(
      sent, is_max ? CollectiveKind::maximum : CollectiveKind::minimum, 0, ranks);
  for (std::size_t i = 0, flags = tensors.size(); i < tensors.size(); ++i) {
    if (is_float(tensors[i].dtype()))
      results[i] =
          where(results[flags++] != 0, std::numeric_limits<double>::quiet_NaN(), results[i]);
  }
  results.resize(tensors.size());
  return results;
}

Tensors reduce(const Tensors& tensors, Reduction reduction, int ranks) {
  Tensors results(tensors.size());
  std::ranges::transform(tensors, results.begin(),
                         [](const Tensor& x) { return x.astype(carrier_of(x.dtype())); });
  results = reduction == Reduction::max || reduction == Reduction::min
                ? extremes(results, reduction == Reduction::max, ranks)
                : exchange_in_buckets(results, CollectiveKind::sum, 0, ranks);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (reduction == Reduction::mean) results[i] = results[i] / ranks;
    results[i] = results[i].astype(tensors[i].dtype());
  }
  return results;
}

/// A number becomes a tensor, as it does when it is returned from a traced function.
Tensors firm(Tensors tensors, SourceLine where) {
  for (Tensor& tensor : tensors) tensor = asarray({tensor, where});
  return tensors;
}

}  // namespace

Tensors reduce_over_ranks(const Tensors& given, Reduction reduction, SourceLine where) {
  const int ranks = distributed::size(where);
  Tensors tensors = firm(given, where);
  located("all_reduce", where, [&] {
    for (const Tensor& x : tensors) {
      if (reduction == Reduction::mean && !is_float(x.dtype()))
        fail("a mean needs floats, got {}{}", x.dtype(), describe(shape_of(x)));
      if (reduction == Reduction::sum && x.dtype() == bool_)
        fail("a sum needs numbers, got bool{}; `max` tells whether any is true",
             describe(shape_of(x)));
    }
  });
  if (ranks == 1 || tensors.empty()) return tensors;
  const Op op{"all_reduce", where, std::to_string(static_cast<int>(reduction))};
  return run_formulas(op, tensors, [&](std::span<const Tensor> in) {
    return reduce({in.begin(), in.end()}, reduction, ranks);
  });
}

Tensors broadcast_from(const Tensors& given, int root, SourceLine where) {
  const int ranks = distributed::size(where);
  Tensors tensors = firm(given, where);
  located("broadcast", where, [&] {
    if (root < 0 || root >= ranks) fail("there is no rank {} among {}", root, ranks);
  });
  if (ranks == 1 || tensors.empty()) return tensors;
  return run_formulas({"broadcast", where, std::to_string(root)}, tensors,
                      [&](std::span<const Tensor> in) {
                        return exchange_in_buckets(in, CollectiveKind::broadcast, root, ranks);
                      });
}

}  // namespace detail

int distributed::rank(SourceLine where) {
  return located("distributed", where, [] { return World::get().rank(); });
}

int distributed::size(SourceLine where) {
  return located("distributed", where, [] { return World::get().size(); });
}

void distributed::init(SourceLine where) {
  // A launcher that shows each rank just one GPU has chosen already, and so has a user who named
  // one.
  if (size(where) == 1 || default_device() != Device::cuda(0)) return;
  const auto gpus = static_cast<int>(runtime::cuda::survey().gpus.size());
  configure({.device = Device::cuda(runtime::ranks::local_rank() % gpus)}, where);
}

}  // namespace jit
