#include <fmt/format.h>

#include "runtime/plan/plan.h"

namespace jit {
namespace {

std::string buffer_name(const Plan& plan, int buffer) {
  if (buffer < plan.input_count) return fmt::format("in{}", buffer);
  buffer -= plan.input_count;
  if (buffer < plan.output_count) return fmt::format("out{}", buffer);
  return fmt::format("tmp{}", buffer - plan.output_count);
}

std::string buffer_names(const Plan& plan, std::span<const int> buffers) {
  std::vector<std::string> names;
  for (const int buffer : buffers) names.push_back(buffer_name(plan, buffer));
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

std::string to_string(const Plan& plan) {
  std::string text = fmt::format("plan for {}\n", plan.target);
  for (int i = 0; const Plan::Buffer& buffer : plan.buffers) {
    text += fmt::format("  {} {}: {}{}", buffer.is_number ? "number" : "buffer",
                        buffer_name(plan, i++), buffer.dtype, to_string(buffer.shape));
    if (!buffer.strides.empty()) text += " strides " + to_string(buffer.strides);
    if (i <= plan.input_count && !buffer.is_number) {
      text += fmt::format(", free from launch {}", buffer.launch);
    }
    text += '\n';
  }
  for (const Plan::Guard& guard : plan.guards) {
    text += fmt::format("  guard {} is {}", guard.size, guard.relation);
    text += guard.unless_zero == 1 ? "\n" : fmt::format(" unless {} is zero\n", guard.unless_zero);
  }
  for (int i = 0; const Plan::Module& module : plan.modules) {
    text += fmt::format("  module {}: {} bytes", i++, module.code.size());
    for (const auto& import : module.imports) text += ", imports " + import.name;
    text += '\n';
  }
  for (const Plan::Launch& launch : plan.launches) {
    const std::span buffers(launch.buffers);
    text += fmt::format("  launch {}({}) -> {}", plan.kernels[launch.kernel].name,
                        buffer_names(plan, buffers.first(buffers.size() - launch.store_count)),
                        buffer_names(plan, buffers.last(launch.store_count)));
    if (!launch.sizes.empty()) text += " with " + to_string(launch.sizes);
    text += fmt::format(" over {} elements\n", launch.elements);
  }
  return text;
}

}  // namespace jit
