#include "frontends/cpp/contraction.h"

#include <algorithm>
#include <map>

#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"

namespace jit::detail {
namespace {

// What a size with no value counts as, in choosing an order.
constexpr double kTypicalSize = 1024;

using LabelSizes = std::map<std::int64_t, Size>;

Labels among(Labels labels, const Labels& others, bool is_wanted = true) {
  std::erase_if(labels, [&](std::int64_t label) { return contains(others, label) != is_wanted; });
  return labels;
}

Labels without(const Labels& labels, const Labels& others) { return among(labels, others, false); }

Labels joined(std::initializer_list<Labels> lists) {
  Labels all;
  for (const Labels& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

AxisList axes_of(const Labelled& term, Labels labels) {
  for (std::int64_t& label : labels)
    label = std::ranges::find(term.labels, label) - term.labels.begin();
  return labels;
}

/// The term with its axes in this order, and one of size 1 for each label that it lacks.
Tensor arranged(const Labelled& term, const Labels& order, const LabelSizes& sizes) {
  if (term.labels == order) return term.tensor;
  Sizes indices(term.labels.size());
  Sizes shape(order.size(), 1);
  for (int axis = 0; const std::int64_t own : axes_of(term, order)) {
    if (own < std::ssize(indices)) {
      indices[own] = Size::index(axis);
      shape[axis] = sizes.at(order[axis]);
    }
    ++axis;
  }
  return view(term.tensor, indices, shape, op_line());
}

/// An axis for each batch label, and then one for each group.
Shape merged_shape(const Labels& batch, std::initializer_list<Labels> groups,
                   const LabelSizes& sizes) {
  Sizes shape;
  for (const std::int64_t label : batch) shape.push_back(sizes.at(label));
  for (const Labels& group : groups) {
    Size& size = shape.emplace_back(1);
    for (const std::int64_t label : group) size = size * sizes.at(label);
  }
  return dims_of(shape);
}

Labelled contract_pair(const Labelled& a, const Labelled& b, const Labels& kept,
                       const LabelSizes& sizes) {
  const Labels shared = among(a.labels, b.labels);
  const Labels batch = among(shared, kept);
  const Labels inner = without(shared, kept);
  const Labels rows = without(a.labels, shared);
  const Labels columns = without(b.labels, shared);
  const Labels labels = joined({batch, rows, columns});
  if (inner.empty()) return {arranged(a, labels, sizes) * arranged(b, labels, sizes), labels};

  const auto merged = [&](const Labelled& term, std::initializer_list<Labels> groups) {
    return reshape(arranged(term, joined({batch, joined(groups)}), sizes),
                   merged_shape(batch, groups, sizes));
  };
  if (labels == batch) return {vecdot(merged(a, {inner}), merged(b, {inner})), labels};
  const Tensor result = matmul(merged(a, {rows, inner}), merged(b, {inner, columns}));
  return {reshape(result, merged_shape(labels, {}, sizes)), labels};
}

/// Outer products come last, and otherwise the fewest multiplications first.
std::pair<bool, double> cost(const Labelled& a, const Labelled& b, const LabelSizes& sizes) {
  double products = 1;
  for (const std::int64_t label : joined({a.labels, without(b.labels, a.labels)})) {
    const Size& size = sizes.at(label);
    products *=
        assumptions().is_known(size) ? static_cast<double>(assumptions().hint(size)) : kTypicalSize;
  }
  return {among(a.labels, b.labels).empty(), products};
}

std::pair<std::size_t, std::size_t> cheapest_pair(const std::vector<Labelled>& terms,
                                                  const LabelSizes& sizes) {
  std::pair<std::size_t, std::size_t> best{0, 1};
  std::pair<bool, double> lowest = cost(terms[0], terms[1], sizes);
  for (std::size_t j = 2; j < terms.size(); ++j) {
    for (std::size_t i = 0; i < j; ++i) {
      if (const auto own = cost(terms[i], terms[j], sizes); own < lowest) {
        lowest = own;
        best = {i, j};
      }
    }
  }
  return best;
}

/// The labels that the output or any other term still needs.
Labels needed(Labels output, const std::vector<Labelled>& terms, std::size_t i, std::size_t j) {
  for (std::size_t other = 0; other < terms.size(); ++other) {
    if (other != i && other != j) output = joined({output, without(terms[other].labels, output)});
  }
  return output;
}

}  // namespace

Tensor contract(std::vector<Labelled> terms, const Labels& output) {
  std::vector<Tensor> tensors;
  LabelSizes sizes;
  for (const auto& [tensor, labels] : terms) {
    tensors.push_back(tensor);
    for (std::size_t axis = 0; const Size& size : shape_of(tensor)) sizes[labels[axis++]] = size;
  }
  const DType dtype = common_dtype(tensors);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Labels own = without(terms[i].labels, needed(output, terms, i, i));
    terms[i] = {sum(terms[i].tensor, axes_of(terms[i], own), dtype), without(terms[i].labels, own)};
  }

  while (terms.size() > 1) {
    const auto [i, j] = cheapest_pair(terms, sizes);
    // The term with the output's last axis gives the columns, which spares a transpose.
    const bool swaps =
        !output.empty() && contains(without(terms[i].labels, terms[j].labels), output.back());
    terms[i] = contract_pair(terms[swaps ? j : i], terms[swaps ? i : j],
                             needed(output, terms, i, j), sizes);
    terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(j));
  }
  return arranged(terms[0], output, sizes);
}

}  // namespace jit::detail
