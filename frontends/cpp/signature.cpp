#include "frontends/cpp/signature.h"

#include <algorithm>
#include <sstream>

#include "base/errors.h"

namespace jit::detail {
namespace {

constexpr std::size_t kLongestDescription = 200;
constexpr std::size_t kLongestTree = 80;

std::string shortened(const std::string& text) {
  return text.size() <= kLongestDescription ? text : text.substr(0, kLongestDescription) + "...";
}

std::vector<std::size_t> ranks_of(Arrays inputs) {
  std::vector<std::size_t> ranks;
  for (const runtime::Array* input : inputs) ranks.push_back(input->shape.size());
  return ranks;
}

/// A leaf as a Spec, whatever it was.
Spec spec_of(const Tensor& tensor) {
  if (const auto* spec = Access::get<Spec>(tensor)) return *spec;
  const runtime::Array& array = array_of(tensor);
  return {array.dtype, array.shape};
}

/// For each axis, its declaration or null.
std::vector<const SymbolicAxis*> declarations_for(const Call::Leaf& leaf, const std::string& name,
                                                  int rank,
                                                  std::span<const SymbolicAxis> declared) {
  std::vector<const SymbolicAxis*> found(rank);
  for (const SymbolicAxis& declaration : declared) {
    if (declaration.argument != leaf.argument || as_number(*leaf.tensor) != nullptr) continue;
    if (declaration.axis < -rank || declaration.axis >= rank) {
      fail("Options::symbolic_axes names axis {} of {}, which has {} axes", declaration.axis, name,
           rank);
    }
    found[(declaration.axis + rank) % rank] = &declaration;
  }
  return found;
}

}  // namespace

runtime::Extents SizeHistory::merged(Arrays inputs) const {
  runtime::Extents sizes;
  for (const runtime::Array* input : inputs)
    sizes.insert(sizes.end(), input->shape.begin(), input->shape.end());
  if (const auto seen = sizes_by_ranks_.find(ranks_of(inputs)); seen != sizes_by_ranks_.end()) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] != seen->second[i]) sizes[i] = kVaries;
    }
  }
  return sizes;
}

std::vector<bool> SizeHistory::varying_axes(Arrays inputs) const {
  std::vector<bool> varying;
  for (const std::int64_t size : merged(inputs)) varying.push_back(size == kVaries);
  return varying;
}

void SizeHistory::add(Arrays inputs) {
  sizes_by_ranks_.insert_or_assign(ranks_of(inputs), merged(inputs));
}

StandIns add_inputs(Trace& trace, const Call& call, const Options& options,
                    const std::vector<bool>& varying) {
  const std::vector<std::string> names = call.leaf_names();
  StandIns stand_ins;
  std::size_t position = 0;
  for (const Call::Leaf& leaf : call.leaves) {
    const std::string& name = names[stand_ins.tensors.size()];
    const Spec spec = spec_of(*leaf.tensor);
    const auto declarations =
        declarations_for(leaf, name, static_cast<int>(spec.shape.size()), options.symbolic_axes);
    runtime::Extents extents;
    Sizes shape;
    for (const auto& [size, symbol] : spec.shape) {
      const std::string place = fmt::format("axis {} of {}", shape.size(), name);
      const std::optional<std::int64_t> hint =
          trace.is_ahead() ? std::nullopt : std::optional(size);
      const SymbolicAxis* declaration = declarations[shape.size()];
      if (!symbol.empty()) {
        shape.push_back(trace.sizes().add_symbol(hint, symbol, true));
      } else if (declaration != nullptr) {
        shape.push_back(trace.sizes().add_symbol(
            hint, declaration->name.empty() ? place : declaration->name, true));
      } else {
        shape.push_back(!varying.empty() && varying[position]
                            ? trace.sizes().add_symbol(hint, place, false)
                            : size);
      }
      extents.push_back(size);
      ++position;
    }
    runtime::checked_bytes(spec.dtype, extents);
    // A program takes any layout, by copying those that are not dense.
    const runtime::Array* like =
        trace.is_ahead() ? as_number(*leaf.tensor) : &array_of(*leaf.tensor);
    stand_ins.tensors.push_back(trace.add_input(name, spec.dtype, shape, like));
    if (std::ranges::count(options.donate, leaf.argument) > 0) trace.mark_donated();
    stand_ins.shapes.push_back(std::move(shape));
  }
  return stand_ins;
}

Recording record(Trace& trace, const Call& call, const StandIns& inputs, TracedResult& result,
                 bool strided_outputs) {
  result = call.invoke(inputs.tensors);
  trace.where = call.where;
  try {
    Recording recording = trace.finish(std::exchange(result.tensors, {}), strided_outputs);
    recording.output_names = std::exchange(result.names, {});
    return recording;
  } catch (const Failure& failure) {
    fail("a result: {}", failure.what());
  }
}

std::string describe_call(const Arguments& call, Arrays inputs) {
  std::string text;
  std::string argument;
  auto first = inputs.begin();
  auto next = first;
  bool is_quoted = false;
  for (std::size_t i = 0; i < call.structure.size() && text.size() <= kLongestDescription; ++i) {
    const char c = call.structure[i];
    if (c == '_' && !is_quoted && next != inputs.end()) {
      const runtime::Array& input = **next++;
      argument += input.is_number() ? "number" : runtime::describe(input.dtype, input.shape);
      if (!input.is_dense()) argument += " strided";
    } else if (c == '\n') {
      // A model's state would crowd out the batch, by which its signatures differ.
      if (argument.size() > kLongestTree && next - first > 1)
        argument = fmt::format("{} tensors", next - first);
      text += (text.empty() ? "" : ", ") + std::exchange(argument, "");
      first = next;
    } else {
      argument += c;
      if (c == '\\') argument += call.structure[++i];
      if (c == '"') is_quoted = !is_quoted;
    }
  }
  return "(" + shortened(text) + ")";
}

std::string describe_change(const std::string& before, const std::string& after) {
  std::istringstream old_lines(before);
  std::istringstream new_lines(after);
  std::string was;
  std::string now;
  for (int argument = 0; std::getline(old_lines, was) && std::getline(new_lines, now); ++argument) {
    if (was != now)
      return fmt::format("arg{} is {}, not {}", argument, shortened(now), shortened(was));
  }
  return "the arguments' structure changed";
}

}  // namespace jit::detail
