#include "frontends/onnx/fold.h"

#include <algorithm>
#include <numeric>

#include "base/scalar.h"
#include "frontends/cpp/op.h"

namespace jit::onnx::detail {
namespace {

using Dims = std::vector<Dim>;
using jit::detail::size_of;

/// It never reaches the user.
void need(bool condition) {
  if (!condition) fail("it does not fold");
}

std::int64_t count_of(const Integers& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    need(size >= 0 && size <= Known::kMostElements);
    count *= size;
    need(count <= Known::kMostElements);
  }
  return count;
}

/// Only for sizes that are not symbolic, so that folding fixes none.
Integers constants(const Dims& dims) {
  Integers numbers;
  for (const Dim& each : dims) {
    need(size_of(each).constant().has_value());
    numbers.push_back(each.value());
  }
  return numbers;
}

const Known& input(const Node& node, int i) {
  const Known* known = node.value(i).known();
  need(known != nullptr &&
       (known->dtype == int64 || known->dtype == int32 || known->dtype == bool_));
  return *known;
}

const Dims& list(const Node& node, int i) {
  need(input(node, i).shape.size() == 1);
  return input(node, i).integers;
}

const Dim& single(const Node& node, int i) {
  need(input(node, i).integers.size() == 1);
  return input(node, i).integers[0];
}

/// What later opsets take as an input, earlier ones have as an attribute.
Dims argument(const Node& node, int i, std::string_view name, int input_since) {
  if (node.opset() >= input_since) return node.has_input(i) ? list(node, i) : Dims();
  return Shape(node.get<Integers>(name, {}));
}

std::int64_t position(std::int64_t index, std::int64_t size) {
  need(index >= -size && index < size);
  return index < 0 ? index + size : index;
}

Dim narrowed(const Dim& x, DType dtype) {
  if (dtype == bool_) return x != 0;
  need(dtype == int64 || dtype == int32);
  if (dtype == int64) return x;
  if (const auto constant = size_of(x).constant()) return static_cast<std::int32_t>(*constant);
  for (const Dim& room : {INT32_MAX - x, x - INT32_MIN})
    need(jit::detail::assumptions().require(size_of(room), Relation::nonnegative, SourceLine()));
  return x;
}

/// The inputs have one shape, but for those with one element.
template <class Formula>
Known map(const Node& node, DType dtype, const Formula& formula) {
  Known out{dtype};
  std::size_t rank = 0;
  for (int i = 0; i < node.input_count(); ++i) {
    const Known& in = input(node, i);
    rank = std::max(rank, in.shape.size());
    if (in.integers.size() == 1) continue;
    need(out.shape.empty() || out.shape == in.shape);
    out.shape = in.shape;
  }
  out.shape.insert(out.shape.begin(), rank - out.shape.size(), 1);
  for (std::int64_t at = 0; at < count_of(out.shape); ++at) {
    Dims x;
    for (const Value& value : node.values()) {
      const Dims& elements = value.known()->integers;
      x.push_back(elements[elements.size() == 1 ? 0 : at]);
    }
    out.integers.push_back(narrowed(formula(x), dtype));
  }
  return out;
}

template <auto Formula>
Known arithmetic(const Node& node) {
  return map(node, node.value(node.input_count() - 1).dtype(), Formula);
}

template <auto Formula>
Known comparison(const Node& node) {
  return map(node, bool_, Formula);
}

/// Towards zero.
Dim quotient(const Dims& x) {
  // Exporters recover a size as `batch * length / batch`.
  const auto [exact, rest] = long_division(size_of(x[0]), size_of(x[1]));
  if (rest == 0 && x[1] != 0) return jit::detail::dim_of(exact, jit::detail::op_line());
  const auto magnitude = [](const Dim& each) { return each < 0 ? -each : each; };
  const Dim whole = magnitude(x[0]) / magnitude(x[1]);
  return (x[0] < 0) == (x[1] < 0) ? whole : -whole;
}

Known modulo(const Node& node) {
  const bool truncates = node.get("fmod", false);
  return map(node, node.value(0).dtype(),
             [&](const Dims& x) { return truncates ? x[0] - quotient(x) * x[1] : x[0] % x[1]; });
}

Known cast(const Node& node) {
  // These are for types that we lack.
  node.ignore("saturate");
  node.ignore("round_mode");
  const DType dtype = node.type() == "Cast" ? node.get<DType>("to") : node.value(1).dtype();
  Known out = input(node, 0);
  out.dtype = dtype;
  for (Dim& element : out.integers) element = narrowed(element, dtype);
  need(!is_float(dtype));
  return out;
}

Known reshaped(Known known, Integers shape) {
  need(count_of(shape) == std::ssize(known.integers) && shape.size() <= kMaxRank);
  known.shape = std::move(shape);
  return known;
}

Known reshape(const Node& node) {
  Integers shape = constants(list(node, 1));
  node.ignore("allowzero");
  need(std::ranges::count(shape, 0) == 0);
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = std::ssize(input(node, 0).integers) / count_of(shape);
  }
  return reshaped(input(node, 0), shape);
}

Known unsqueeze(const Node& node) {
  const Integers axes = constants(argument(node, 1, "axes", 13));
  need(axes.size() == 1);
  Integers shape = input(node, 0).shape;
  shape.insert(shape.begin() + position(axes[0], std::ssize(shape) + 1), 1);
  return reshaped(input(node, 0), shape);
}

Known squeeze(const Node& node) {
  const Integers axes = constants(argument(node, 1, "axes", 13));
  Integers shape = input(node, 0).shape;
  need(axes.size() == 1 || (axes.empty() && !node.has_input(1)));
  if (axes.empty()) {
    std::erase(shape, 1);
  } else {
    const auto dropped = shape.begin() + position(axes[0], std::ssize(shape));
    need(*dropped == 1);
    shape.erase(dropped);
  }
  return reshaped(input(node, 0), shape);
}

Known filled(const Known& one, const Dims& sizes) {
  const Integers shape = constants(sizes);
  need(one.integers.size() == 1);
  return reshaped({one.dtype, {}, Dims(count_of(shape), one.integers[0])}, shape);
}

Known constant_of_shape(const Node& node) {
  const auto value = node.get<Value>("value");
  need(value.known() != nullptr);
  return filled(*value.known(), list(node, 0));
}

Known expand(const Node& node) {
  need(input(node, 0).shape.size() <= list(node, 1).size());
  return filled(input(node, 0), list(node, 1));
}

Known gather(const Node& node) {
  const Dims& data = list(node, 0);
  position(node.get<std::int64_t>("axis", 0), 1);
  Known out{node.value(0).dtype(), input(node, 1).shape};
  for (const std::int64_t index : constants(input(node, 1).integers))
    out.integers.push_back(data[position(index, std::ssize(data))]);
  return out;
}

Known concat(const Node& node) {
  position(node.get<std::int64_t>("axis"), 1);
  Known out{node.value(0).dtype()};
  for (int i = 0; i < node.input_count(); ++i)
    std::ranges::copy(list(node, i), std::back_inserter(out.integers));
  return reshaped(out, {std::ssize(out.integers)});
}

Known slice(const Node& node) {
  const Dims& data = list(node, 0);
  const auto bound = [&](int i, std::string_view name) {
    const Integers bounds = constants(argument(node, i, name, 10));
    need(bounds.size() == 1);
    return std::clamp<std::int64_t>(bounds[0] + (bounds[0] < 0 ? std::ssize(data) : 0), 0,
                                    std::ssize(data));
  };
  const Integers axes = constants(argument(node, 3, "axes", 10));
  need(axes.empty() || axes == Integers{0} || axes == Integers{-1});
  need(!node.has_input(4) || constants(list(node, 4)) == Integers{1});
  const std::int64_t start = bound(1, "starts");
  const std::int64_t end = std::max(start, bound(2, "ends"));
  return {node.value(0).dtype(), {end - start}, {data.begin() + start, data.begin() + end}};
}

Known range(const Node& node) {
  const auto [start, limit, delta] = std::tie(single(node, 0), single(node, 1), single(node, 2));
  need(constants({delta})[0] != 0);
  const std::int64_t steps = constants({-((start - limit) / delta)})[0];
  Known out{node.value(0).dtype(), {std::max<std::int64_t>(steps, 0)}};
  for (std::int64_t i = 0; i < count_of(out.shape); ++i) out.integers.push_back(start + delta * i);
  return out;
}

/// Over the only axis.
template <class Combine, int Identity, int AxesAreInputSince>
Known reduce(const Node& node) {
  const Integers axes = constants(argument(node, 1, "axes", AxesAreInputSince));
  need(!node.get("noop_with_empty_axes", false));
  need(axes.empty() || axes == Integers{0} || axes == Integers{-1});
  const Dims& data = list(node, 0);
  const Dim total = std::accumulate(data.begin(), data.end(), Dim(Identity), Combine());
  const DType dtype = node.value(0).dtype();
  return {dtype, Integers(node.get("keepdims", true) ? 1 : 0, 1), {narrowed(total, dtype)}};
}

using Folder = Known (*)(const Node&);
using In = const Dims&;

Folder folder_for(std::string_view type) {
  static constexpr std::pair<std::string_view, Folder> folders[] = {
      {"Abs", arithmetic<[](In x) { return x[0] < 0 ? -x[0] : x[0]; }>},
      {"Add", arithmetic<[](In x) { return x[0] + x[1]; }>},
      {"And", comparison<[](In x) { return x[0] != 0 && x[1] != 0; }>},
      {"Cast", cast},
      {"CastLike", cast},
      {"Concat", concat},
      {"ConstantOfShape", constant_of_shape},
      {"Div", arithmetic<quotient>},
      {"Equal", comparison<[](In x) { return x[0] == x[1]; }>},
      {"Expand", expand},
      {"Gather", gather},
      {"Greater", comparison<[](In x) { return x[0] > x[1]; }>},
      {"GreaterOrEqual", comparison<[](In x) { return x[0] >= x[1]; }>},
      {"Less", comparison<[](In x) { return x[0] < x[1]; }>},
      {"LessOrEqual", comparison<[](In x) { return x[0] <= x[1]; }>},
      {"Max", arithmetic<[](In x) { return *std::max_element(x.begin(), x.end()); }>},
      {"Min", arithmetic<[](In x) { return *std::min_element(x.begin(), x.end()); }>},
      {"Mod", modulo},
      {"Mul", arithmetic<[](In x) { return x[0] * x[1]; }>},
      {"Neg", arithmetic<[](In x) { return -x[0]; }>},
      {"Not", comparison<[](In x) { return x[0] == 0; }>},
      {"Or", comparison<[](In x) { return x[0] != 0 || x[1] != 0; }>},
      {"Range", range},
      {"ReduceProd", reduce<std::multiplies<>, 1, 18>},
      {"ReduceSum", reduce<std::plus<>, 0, 13>},
      {"Reshape", reshape},
      {"Slice", slice},
      {"Squeeze", squeeze},
      {"Sub", arithmetic<[](In x) { return x[0] - x[1]; }>},
      {"Unsqueeze", unsqueeze},
      {"Where", arithmetic<[](In x) { return x[0] != 0 ? x[1] : x[2]; }>},
  };
  const auto* found = std::ranges::find(folders, type, [](const auto& row) { return row.first; });
  return found != std::end(folders) ? found->second : nullptr;
}

}  // namespace

std::optional<Known> fold(const Node& node) {
  // Most nodes leave here, without the cost of an exception.
  const auto is_known = [](const Value& value) {
    return !value.is_present() || (value.known() != nullptr && !is_float(value.dtype()));
  };
  const std::span needed(node.values().data(), node.type() == "CastLike" ? 1 : node.input_count());
  const Folder folder = std::ranges::all_of(needed, is_known) ? folder_for(node.type()) : nullptr;
  if (folder == nullptr) return std::nullopt;
  try {
    return folder(node);
  } catch (const Failure&) {
    for (const Node::Setting& setting : node.settings()) setting.was_read = false;
    return std::nullopt;
  }
}

}  // namespace jit::onnx::detail
