#include "codegen/cuda/function.h"

#include <algorithm>
#include <cstdlib>

#include "codegen/cuda/spell.h"

namespace jit::codegen::cuda {
namespace {

/// An access that has an offset or a condition can lie below zero, so both signs count.
bool fits_narrow_index(const Kernel& kernel, std::int64_t limit) {
  if (kernel.size_count > 0) return false;
  if (std::max(kernel.element_count(), count_of(kernel, outer_loops(kernel))) > limit) return false;
  return std::ranges::all_of(kernel.accesses, [&](const Access& access) {
    if (access.buffer < 0) return true;
    std::int64_t lowest = access.offset.value;
    std::int64_t highest = lowest;
    for (std::size_t loop = 0; loop < kernel.extents.size(); ++loop) {
      const std::int64_t stride = access.strides[loop].value;
      if (std::abs(stride) > limit) return false;
      (stride < 0 ? lowest : highest) += stride * (kernel.extents[loop].value - 1);
    }
    return lowest >= -limit && highest <= limit;
  });
}

/// The last loop, and before it as many as have a static count that fits 32 bits, innermost first.
Loops narrow_run(const Kernel& kernel, std::span<const std::size_t> loops) {
  Loops run{loops.back()};
  while (run.size() < loops.size()) {
    run.push_back(loops[loops.size() - 1 - run.size()]);
    if (count_of(kernel, run).value_or(INT64_MAX) <= INT32_MAX) continue;
    run.pop_back();
    break;
  }
  return run;
}

std::string scaled(const std::string& index, const Quantity& stride) {
  return stride.is(1) ? index : fmt::format("{} * {}", index, spell(stride));
}

/// The access's offset, with `cast` before each index. Empty if it is 0.
std::string offset_of(const Access& access, const std::string& position, const std::string& cast) {
  if (access.is_dense && !position.empty()) return cast + position;
  std::vector<std::string> terms;
  for (std::size_t loop = 0; loop < access.strides.size(); ++loop) {
    if (!access.strides[loop].is(0))
      terms.push_back(scaled(fmt::format("{}i{}", cast, loop), access.strides[loop]));
  }
  if (!access.offset.is(0)) terms.push_back(spell(access.offset));
  return fmt::format("{}", fmt::join(terms, " + "));
}

std::string stepped(const Access& access, const std::string& step) {
  const Quantity& stride = access.strides.back();
  if (step.empty() || stride.is(0)) return "";
  return " + " + scaled(stride.is(1) ? step : "(i64)" + step, stride);
}

}  // namespace

std::string spell(const Quantity& quantity) {
  return fmt::format("{}{}", quantity.is_argument ? "n" : "", quantity.value);
}

Function::Function(const NamedKernel& named, const Gpu& gpu, std::string& text)
    : Source(text),
      named_(named),
      is_narrow_(fits_narrow_index(named.kernel, gpu.narrow_index_limit)) {}

// Pointers are not `__restrict__`, since an output may overwrite an input.
void Function::define(int threads, const Body& body) {
  std::vector<std::string> parameters;
  for (const auto& [dtype, is_number, is_output] : kernel().buffers) {
    const std::string pointer =
        fmt::format("{}{}*", is_output ? "" : "const ", memory_type_name(dtype));
    parameters.push_back(fmt::format("{} b{}", is_number ? "u64" : pointer, parameters.size()));
  }
  for (int i = 0; i < kernel().size_count; ++i) parameters.push_back(fmt::format("i64 n{}", i));
  line("");
  block(fmt::format(R"(extern "C" __global__ void __launch_bounds__({}) {}({}))", threads,
                    named_.name, fmt::join(parameters, ", ")),
        body);
}

std::string Function::count(const Loops& loops) const {
  std::vector<std::string> extents;
  extents.reserve(loops.size());
  for (const std::size_t loop : loops) extents.push_back(spell(kernel().extents[loop]));
  if (extents.empty()) extents = {"1"};
  return fmt::format("({}){}", index_type(), fmt::join(extents, " * "));
}

std::vector<std::string> Function::split(const std::string& position, const Loops& loops) const {
  if (loops.empty()) return {};
  std::vector<std::string> statements{fmt::format(
      "{}{} i{} = {};", loops.size() == 1 ? "const " : "", index_type(), loops[0], position)};
  const auto peel = [&](std::string_view type, const std::string& name, const std::string& from,
                        const Quantity& extent) {
    statements.push_back(fmt::format("{0} {1} = {2} % {3}; {2} /= {3};", type, name, from,
                                     extent.is(0) ? "1" : spell(extent)));
  };
  const std::string whole = fmt::format("i{}", loops[0]);
  for (std::span rest = std::span(loops).subspan(1); !rest.empty();) {
    // Static loops share one division in 64 bits, which is several times as slow as one in 32.
    const Loops run = is_narrow_ ? Loops{rest.back()} : narrow_run(kernel(), rest);
    const std::string part = run.size() > 1 ? fmt::format("part_of_i{}", run[0]) : whole;
    if (run.size() > 1) peel("u32", part, whole, {*count_of(kernel(), run)});
    for (const std::size_t loop : run)
      peel(fmt::format("const {}", index_type()), fmt::format("i{}", loop), part,
           kernel().extents[loop]);
    rest = rest.first(rest.size() - run.size());
  }
  return statements;
}

void Function::lines(const std::vector<std::string>& statements) {
  for (const std::string& statement : statements) line("{}", statement);
}

// An iota is a value, not an address, and may need all 64 bits.
std::string Function::iota(const Access& access, const std::string& position,
                           const std::string& step) const {
  const std::string offset = offset_of(access, position, "(i64)");
  return (offset.empty() ? "0" : offset) + stepped(access, step);
}

std::string Function::address(const Access& access, const std::string& position,
                              const std::string& step) const {
  std::string text = fmt::format("b{}", access.buffer);
  if (const std::string offset = offset_of(access, position, ""); !offset.empty())
    text += fmt::format(" + {}({})", is_narrow_ ? "i32" : "i64", offset);
  return text + stepped(access, step);
}

}  // namespace jit::codegen::cuda
