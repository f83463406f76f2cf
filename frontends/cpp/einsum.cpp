// Reads einsum's subscripts, and labels the operands for `contract`.

#include <algorithm>
#include <map>

#include "frontends/cpp/contraction.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"

namespace jit {

using namespace detail;

namespace {

// A letter is its own label. The axes under an ellipsis are -1, -2, ..., counted from the last.
constexpr std::int64_t kEllipsis = 0;

struct Equation {
  std::vector<Labels> inputs{Labels()};
  std::optional<Labels> output;
};

std::string name_of(std::int64_t label) {
  return label < 0 ? "the ellipsis" : fmt::format("'{}'", static_cast<char>(label));
}

Equation parse(std::string_view text) {
  Equation equation;
  for (std::size_t at = 0; at < text.size(); ++at) {
    Labels& term = equation.output ? *equation.output : equation.inputs.back();
    const char c = text[at];
    const auto refuse = [&](std::string_view cause) {
      fail("at position {} of \"{}\": {}", at, text, cause);
    };
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      term.push_back(c);
    } else if (text.substr(at).starts_with("...")) {
      if (contains(term, kEllipsis)) refuse("a term can have only one ellipsis");
      term.push_back(kEllipsis);
      at += 2;
    } else if (c == ',' || text.substr(at).starts_with("->")) {
      if (equation.output) refuse("there can be only one output");
      if (c == ',') {
        equation.inputs.emplace_back();
      } else {
        equation.output.emplace();
        ++at;
      }
    } else if (std::string_view(" \t\r\n").find(c) == std::string_view::npos) {
      refuse(R"(expected a letter from a to z or A to Z, ",", "..." or "->")");
    }
  }
  return equation;
}

/// With a label for each of the `count` axes that an ellipsis stands for.
Labels expanded(Labels labels, std::int64_t count) {
  auto at = std::ranges::find(labels, kEllipsis);
  if (at == labels.end()) return labels;
  at = labels.erase(at);
  for (std::int64_t back = 1; back <= count; ++back) at = labels.insert(at, -back);
  return labels;
}

void label_axes(Equation& equation, std::span<const Tensor> operands, std::string_view text) {
  if (equation.inputs.size() != operands.size())
    fail("\"{}\" has terms for {} operands, got {}", text, equation.inputs.size(), operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Labels& labels = equation.inputs[i];
    const std::int64_t letters = std::ssize(expanded(labels, 0));
    labels = expanded(labels, operands[i].ndim() - letters);
    if (std::ssize(labels) != operands[i].ndim()) {
      fail("\"{}\" names {} axes of operand {}, which has shape {}", text, letters, i,
           describe(shape_of(operands[i])));
    }
  }
}

Labels output_of(const Equation& equation, std::string_view text) {
  std::map<std::int64_t, int> uses;
  for (const Labels& labels : equation.inputs) {
    for (const std::int64_t label : labels) ++uses[label];
  }
  const std::int64_t unnamed = std::distance(uses.begin(), uses.lower_bound(0));
  Labels output;
  if (!equation.output) {
    for (const auto [label, count] : uses) {
      if (label < 0 || count == 1) output.push_back(label);
    }
    return output;
  }
  if (unnamed > 0 && !contains(*equation.output, kEllipsis))
    fail("the output of \"{}\" needs an ellipsis, which stands for {} axes", text, unnamed);
  output = expanded(*equation.output, unnamed);
  for (const std::int64_t label : output) {
    if (!uses.contains(label))
      fail("{} is in the output of \"{}\", but in no operand", name_of(label), text);
    if (std::ranges::count(output, label) > 1)
      fail("{} is repeated in the output of \"{}\"", name_of(label), text);
  }
  return output;
}

/// Sizes of 1 broadcast between operands, as in NumPy, but not within one.
std::map<std::int64_t, Sizes> label_sizes(const Equation& equation,
                                          std::span<const Tensor> operands) {
  std::map<std::int64_t, Sizes> sizes;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Labels& labels = equation.inputs[i];
    const Sizes shape = shape_of(operands[i]);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Size& first = shape[std::ranges::find(labels, labels[axis]) - labels.begin()];
      if (assumptions().require_equal(first, shape[axis], op_line()) &&
          broadcast_with(assumptions(), sizes[labels[axis]], {shape[axis]}, op_line()))
        continue;
      fail("axis {} of operand {}, of shape {}, does not match the size {} that {} has before it",
           axis, i, describe(shape), describe(sizes[labels[axis]]), name_of(labels[axis]));
    }
  }
  return sizes;
}

/// The view that takes the diagonal of a repeated label, and drops the axes that broadcast.
Labelled term_of(const Tensor& x, const Labels& labels,
                 const std::map<std::int64_t, Sizes>& sizes) {
  const Sizes own = shape_of(x);
  Labels kept;
  Sizes indices(own.size(), 0);
  Sizes shape;
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    if (own[axis] == 1 && assumptions().resolve(sizes.at(labels[axis])[0]) != 1) continue;
    const auto place = std::ranges::find(kept, labels[axis]) - kept.begin();
    indices[axis] = Size::index(static_cast<int>(place));
    if (place < std::ssize(kept)) continue;
    kept.push_back(labels[axis]);
    shape.push_back(own[axis]);
  }
  return {kept == labels ? x : view(x, indices, shape, op_line()), kept};
}

}  // namespace

Tensor einsum(Subscripts subscripts, const std::vector<Tensor>& operands) {
  const Op op{"einsum", subscripts.where, std::string(subscripts.text)};
  return run_formula(op, operands, [&](Trace&, std::span<const Tensor> in) {
    Equation equation = parse(subscripts.text);
    label_axes(equation, in, subscripts.text);
    const Labels output = output_of(equation, subscripts.text);
    const auto sizes = label_sizes(equation, in);
    std::vector<Labelled> terms(in.size());
    for (std::size_t i = 0; i < in.size(); ++i)
      terms[i] = term_of(in[i], equation.inputs[i], sizes);
    return contract(terms, output);
  });
}

}  // namespace jit
