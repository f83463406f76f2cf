#include <limits>

#include <jit/distributed.h>

#include "frontends/cpp/distributed/buckets.h"
#include "frontends/cpp/promotion.h"
#include "runtime/cuda/devices.h"
#include "runtime/disk_cache.h"
#include "runtime/ranks/launcher.h"
#include "runtime/ranks/world.h"

namespace jit {

using distributed::Reduction;
using runtime::ranks::World;

namespace detail {
namespace {

using Tensors = std::vector<Tensor>;

constexpr std::size_t kLongestPurpose = 60;

DType carrier_of(DType dtype) {
  return itemsize(dtype) >= 4 ? dtype : is_float(dtype) ? float32 : int32;
}

/// The engines say nothing of NaN, so which elements have one travels beside them.
Tensors extremes(const Tensors& tensors, const Exchange& exchange) {
  const bool is_max = exchange.kind == CollectiveKind::maximum;
  Tensors sent = tensors;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!is_float(tensors[i].dtype())) continue;
    const Tensor is_nan = isnan(tensors[i]);
    sent[i] = where(is_nan, 0, tensors[i]);
    sent.push_back(is_nan.astype(tensors[i].dtype()) * (is_max ? 1 : -1));
  }
  Tensors results = exchange_in_buckets(sent, exchange);
  for (std::size_t i = 0, flags = tensors.size(); i < tensors.size(); ++i) {
    if (is_float(tensors[i].dtype()))
      results[i] =
          where(results[flags++] != 0, std::numeric_limits<double>::quiet_NaN(), results[i]);
  }
  results.resize(tensors.size());
  return results;
}

Tensors reduce(const Tensors& tensors, Reduction reduction, const Exchange& exchange) {
  Tensors results(tensors.size());
  std::ranges::transform(tensors, results.begin(),
                         [](const Tensor& x) { return x.astype(carrier_of(x.dtype())); });
  results = exchange.kind == CollectiveKind::sum ? exchange_in_buckets(results, exchange)
                                                 : extremes(results, exchange);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (reduction == Reduction::mean) results[i] = results[i] / exchange.ranks;
    results[i] = results[i].astype(tensors[i].dtype());
  }
  return results;
}

/// A number becomes a tensor, as it does when it is returned from a traced function.
Tensors firm(Tensors tensors, SourceLine where) {
  for (Tensor& tensor : tensors) tensor = asarray({tensor, where});
  return tensors;
}

/// What the messages themselves would not show: the tree's keys and static values, and dtypes that
/// travel as wider ones.
std::string purpose_of(const std::string& structure, const Tensors& tensors) {
  std::string text;
  // Python spells an object in angle brackets, by what may be its address.
  for (int depth = 0; const char c : structure == "_" ? "" : structure) {
    if (c == '<') ++depth;
    if (depth == 0) text += c;
    if (c == '>' && depth > 0) --depth;
  }
  for (const Tensor& x : tensors) {
    if (carrier_of(x.dtype()) != x.dtype())
      text += (text.empty() ? "" : " ") + to_string(x.dtype());
  }
  if (text.size() <= kLongestPurpose) return text;
  return fmt::format("{}... ({})", text.substr(0, kLongestPurpose),
                     runtime::disk_cache::make_key(text).substr(0, 8));
}

}  // namespace

Tensors reduce_over_ranks(const Leaves& tree, Reduction reduction, SourceLine where) {
  const int ranks = distributed::size(where);
  Tensors tensors = firm(tree.tensors, where);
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
  constexpr std::array kinds{CollectiveKind::sum, CollectiveKind::sum, CollectiveKind::maximum,
                             CollectiveKind::minimum};
  Exchange exchange{kinds.at(static_cast<int>(reduction)), 0, ranks,
                    purpose_of(tree.structure, tensors)};
  if (reduction == Reduction::mean)
    exchange.purpose.insert(0, exchange.purpose.empty() ? "a mean" : "a mean of ");
  const Op op{"all_reduce", where, fmt::format("{} {}", name_of(exchange.kind), exchange.purpose)};
  return run_formulas(op, tensors, [&](std::span<const Tensor> in) {
    return reduce({in.begin(), in.end()}, reduction, exchange);
  });
}

Tensors broadcast_from(const Leaves& tree, int root, SourceLine where) {
  const int ranks = distributed::size(where);
  Tensors tensors = firm(tree.tensors, where);
  located("broadcast", where, [&] {
    if (root < 0 || root >= ranks) fail("there is no rank {} among {}", root, ranks);
  });
  if (ranks == 1 || tensors.empty()) return tensors;
  const Exchange exchange{CollectiveKind::broadcast, root, ranks, purpose_of(tree.structure, {})};
  return run_formulas(
      {"broadcast", where, fmt::format("{} {}", root, exchange.purpose)}, tensors,
      [&](std::span<const Tensor> in) { return exchange_in_buckets(in, exchange); });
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
