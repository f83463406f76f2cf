#include "runtime/binding.h"

#include <algorithm>
#include <optional>

#include "base/errors.h"
#include "runtime/temporaries.h"

namespace jit::runtime {
namespace {

Extents evaluate(const Sizes& sizes, std::span<const std::int64_t> symbols) {
  Extents values;
  for (const Size& size : sizes) values.push_back(size.evaluate(symbols));
  return values;
}

std::optional<Mismatch> check_type(const Plan::Buffer& buffer, const Array& array) {
  const auto kind = [&](bool is_number, DType dtype) {
    if (!is_number)
      return (array.is_number() != buffer.is_number ? "a tensor of " : "") + to_string(dtype);
    return std::string(is_float(dtype) ? "a float" : dtype == bool_ ? "a bool" : "an integer");
  };
  if (array.dtype != buffer.dtype || array.is_number() != buffer.is_number) {
    return Mismatch{fmt::format("is {}, not {}", kind(array.is_number(), array.dtype),
                                kind(buffer.is_number, buffer.dtype))};
  }
  if (array.shape.size() != buffer.shape.size()) {
    return Mismatch{fmt::format("has {} axes, not {}", array.shape.size(), buffer.shape.size())};
  }
  return std::nullopt;
}

std::optional<Mismatch> check_sizes(const Plan::Buffer& buffer, const Array& array,
                                    std::span<const std::int64_t> symbols) {
  const Extents shape = evaluate(buffer.shape, symbols);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (array.shape[axis] == shape[axis]) continue;
    const char* why = buffer.shape[axis].constant() ? "" : " as other axes require";
    return Mismatch{.text = fmt::format("has size {} on axis {}, not {}{}", array.shape[axis], axis,
                                        shape[axis], why),
                    .axis = axis};
  }
  const auto has_strides = [&](Extents strides) {
    Array expected{array.dtype, shape};
    expected.set_strides(std::move(strides));  // which forgets those that are never applied
    return expected.strides == array.strides;
  };
  const bool fits =
      buffer.strides.empty() ? array.is_dense() : has_strides(evaluate(buffer.strides, symbols));
  if (!fits) return Mismatch{"is laid out differently in memory"};
  return std::nullopt;
}

/// Gives each symbol the value at its first occurrence.
void read_symbols(const Sizes& sizes, const Extents& values, Extents& symbols,
                  std::vector<bool>& bound) {
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const std::optional<int> symbol = sizes[axis].as_symbol();
    if (!symbol || bound[*symbol]) continue;
    symbols[*symbol] = values[axis];
    bound[*symbol] = true;
  }
}

Patches<std::int64_t> evaluate(const Patches<Size>& patches,
                               std::span<const std::int64_t> symbols) {
  const auto value = [&](const Size& size) { return size.evaluate(symbols); };
  Patches<std::int64_t> bound{static_cast<Patches<std::int64_t>::Role>(patches.role),
                              value(patches.channels), value(patches.all_channels),
                              patches.is_channels_last};
  for (const auto& [size, taps, positions, stride, dilation, before] : patches.axes) {
    bound.axes.push_back({value(size), value(taps), value(positions), value(stride),
                          value(dilation), value(before)});
  }
  return bound;
}

Matmul<std::int64_t> evaluate(const Matmul<Size>& matmul, std::span<const std::int64_t> symbols) {
  const auto operand = [&](const Matmul<Size>::Operand& x) -> Matmul<std::int64_t>::Operand {
    return {x.buffer, x.offset.evaluate(symbols), x.row_stride.evaluate(symbols),
            x.column_stride.evaluate(symbols), evaluate(x.batch_strides, symbols)};
  };
  std::optional<Matmul<std::int64_t>::SimpleEpilogue> epilogue;
  if (const auto& simple = matmul.simple_epilogue)
    epilogue = {simple->bias, simple->bias_offset.evaluate(symbols), simple->relu};
  return {matmul.dtype,
          evaluate(matmul.batch, symbols),
          matmul.m.evaluate(symbols),
          matmul.n.evaluate(symbols),
          matmul.k.evaluate(symbols),
          operand(matmul.a),
          operand(matmul.b),
          matmul.c,
          matmul.c_row_stride.evaluate(symbols),
          evaluate(matmul.c_batch_strides, symbols),
          matmul.patches ? std::optional(evaluate(*matmul.patches, symbols)) : std::nullopt,
          epilogue};
}

Binding::Launch evaluate(const Plan::Launch& launch, std::span<const std::int64_t> symbols) {
  const Extents sizes = evaluate(launch.sizes, symbols);
  Binding::Launch bound{
      .plan = &launch,
      .matmul = launch.matmul ? std::optional(evaluate(*launch.matmul, symbols)) : std::nullopt,
      .sizes = {sizes.begin(), sizes.end()},
      .elements = launch.elements.evaluate(symbols),
      .bytes = launch.bytes.evaluate(symbols),
      .bytes_written = launch.bytes_written.evaluate(symbols),
      .flops = launch.flops.evaluate(symbols),
      .rows = launch.band.rows.evaluate(symbols),
      .row_length = launch.band.length.evaluate(symbols)};
  bound.stages.reserve(launch.stages.size());
  for (const Plan::Launch& stage : launch.stages) bound.stages.push_back(evaluate(stage, symbols));
  return bound;
}

/// Empty launches are gone from the binding, so its loops count positions anew.
void bind_loops(const Plan& plan, std::span<const std::int64_t> symbols, Binding& binding) {
  const auto position = [&](int launch) -> std::size_t {
    return std::ranges::lower_bound(binding.launches, plan.launches.data() + launch, {},
                                    &Binding::Launch::plan) -
           binding.launches.begin();
  };
  for (const Plan::Loop& loop : plan.loops) {
    Binding::Loop bound{&loop,
                        position(loop.begin),
                        position(loop.end),
                        std::max<std::int64_t>(loop.count.evaluate(symbols), 0),
                        {},
                        {}};
    for (const Plan::Loop::Carry& carry : loop.carries)
      bound.carry_bytes.push_back(bytes_of(plan.buffers[carry.buffer], symbols));
    for (const Plan::Loop::Slice& slice : loop.slices)
      bound.slice_bytes.push_back(bytes_of(plan.buffers[slice.buffer], symbols));
    for (std::size_t i = bound.begin; i < bound.end; ++i)
      binding.launches[i].repeats = checked_multiply(binding.launches[i].repeats, bound.count);
    binding.loops.push_back(std::move(bound));
  }
  Extents scans;
  for (std::size_t i = 0; i < plan.loops.size(); i += 1 + plan.loops[i].inner_loops) {
    if (!plan.loops[i].is_internal) scans.push_back(binding.loops[i].count);
  }
  if (scans.size() == 1) binding.steps_per_call = std::max<std::int64_t>(scans[0], 1);
}

void bind_collectives(const Plan& plan, std::span<const std::int64_t> symbols, Binding& binding) {
  for (Binding::Launch& launch : binding.launches) {
    const std::optional<Plan::Collective>& collective = launch.plan->collective;
    if (!collective) continue;
    launch.dtype = plan.buffers[launch.plan->buffers[0]].dtype;
    std::string& text = binding.collectives;
    text += name_of(*collective);
    for (const char* joint = " of "; const Sizes& part : collective->parts)
      text += std::exchange(joint, ", ") + describe(launch.dtype, evaluate(part, symbols));
    if (!collective->purpose.empty()) text += " for " + collective->purpose;
    text += launch.repeats == 1 ? "\n" : fmt::format(", {} times\n", launch.repeats);
  }
}

}  // namespace

Binding bind_symbols(const Plan& plan, std::span<const std::int64_t> symbols) {
  Binding binding;
  for (const Plan::Buffer& output :
       std::span(plan.buffers).subspan(plan.input_count, plan.output_count)) {
    binding.output_shapes.push_back(evaluate(output.shape, symbols));
    checked_bytes(output.dtype, binding.output_shapes.back());
  }
  lay_out_temporaries(plan, symbols, binding);
  for (const Plan::Launch& launch : plan.launches) {
    // Other ranks may have elements, and must then hear that this one has none.
    if (launch.elements.evaluate(symbols) == 0 && !launch.collective) continue;
    binding.launches.push_back(evaluate(launch, symbols));
    binding.launches.back().position = static_cast<int>(&launch - plan.launches.data());
  }
  bind_loops(plan, symbols, binding);
  bind_collectives(plan, symbols, binding);
  for (const Plan::Check& check : plan.checks)
    binding.checked_sizes.push_back(check.axis_size.evaluate(symbols));
  return binding;
}

std::variant<Binding, Mismatch> bind(const Plan& plan, std::span<const Array* const> arguments) {
  const auto at_input = [](Mismatch mismatch, int input) {
    mismatch.input = input;
    return mismatch;
  };
  if (std::ssize(arguments) < plan.input_count || arguments.size() > plan.buffers.size())
    bug("{} arguments for a plan with {} inputs", arguments.size(), plan.input_count);
  Extents symbols(plan.symbol_count);
  std::vector<bool> bound(plan.symbol_count);
  for (int i = 0; i < std::ssize(arguments); ++i) {
    const Plan::Buffer& buffer = plan.buffers[i];
    if (auto mismatch = check_type(buffer, *arguments[i])) return at_input(*mismatch, i);
    read_symbols(buffer.shape, arguments[i]->shape, symbols, bound);
    read_symbols(buffer.strides, arguments[i]->all_strides(), symbols, bound);
  }
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (auto mismatch = check_sizes(plan.buffers[i], *arguments[i], symbols)) {
      return at_input(*mismatch, i);
    }
  }
  for (const Plan::Guard& guard : plan.guards) {
    if (guard.unless_zero.evaluate(symbols) == 0) continue;
    if (holds(guard.relation, guard.size.evaluate(symbols))) continue;
    Mismatch mismatch{.text = fmt::format("{} must be {}", guard.size, guard.relation),
                      .op = guard.op};
    for (const Size::Variable symbol : guard.size.variables())
      mismatch.symbols[symbol.id] = symbols[symbol.id];
    return mismatch;
  }
  return bind_symbols(plan, symbols);
}

std::size_t pack_arguments(const Binding::Launch& launch, std::span<const std::uint64_t> buffers,
                           std::uint64_t* words) {
  std::uint64_t* next = words;
  for (const int buffer : launch.plan->buffers) *next++ = buffers[buffer];
  for (const std::uint64_t size : launch.sizes) *next++ = size;
  return next - words;
}

}  // namespace jit::runtime
