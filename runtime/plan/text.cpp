#include <algorithm>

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

std::string matmul_text(const Plan& plan, const Plan::Launch& launch) {
  const Matmul<Size>& matmul = *launch.matmul;
  const auto operand = [&](const Matmul<Size>::Operand& x, int packed) {
    if (packed >= 0) return fmt::format("packed{}", packed);
    Sizes strides = x.batch_strides;
    strides.insert(strides.end(), {x.row_stride, x.column_stride});
    return fmt::format("{}{} strides {}", buffer_name(plan, x.buffer),
                       x.offset == 0 ? "" : fmt::format(" + {}", x.offset), to_string(strides));
  };
  const bool is_in_order = matmul.c_row_stride == matmul.n || matmul.patches;
  Sizes c_strides = matmul.c_batch_strides;
  c_strides.insert(c_strides.end(), {matmul.c_row_stride, 1});
  return fmt::format(
      "  matmul({}, {}) -> {} with {}m = {}, n = {}, k = {}\n", operand(matmul.a, launch.packed_a),
      operand(matmul.b, launch.packed_b),
      buffer_name(plan, matmul.c) + (is_in_order ? "" : " strides " + to_string(c_strides)),
      matmul.batch.empty() ? "" : "batch = " + to_string(matmul.batch) + ", ", matmul.m, matmul.n,
      matmul.k);
}

std::string patches_text(const Matmul<Size>& matmul) {
  if (!matmul.patches) return "";
  constexpr std::array roles{"a is", "b is", "b is the transpose of", "c is added to"};
  const auto& [role, channels, all_channels, is_channels_last, axes] = *matmul.patches;
  const auto each = [&](Size Patches<Size>::Axis::* member) {
    Sizes sizes(axes.size());
    for (std::size_t i = 0; i < axes.size(); ++i) sizes[i] = axes[i].*member;
    return to_string(sizes);
  };
  using Axis = Patches<Size>::Axis;
  return fmt::format("    where {} the {} patches of {} images, with {} channels {}\n",
                     roles[static_cast<int>(role)], each(&Axis::taps), each(&Axis::size),
                     all_channels, is_channels_last ? "last" : "first");
}

std::string library_text(const Plan& plan, const Matmul<Size>& matmul) {
  if (!matmul.simple_epilogue) return "";
  const auto& [bias, offset, relu] = *matmul.simple_epilogue;
  std::string text = "    with cuBLASLt's epilogue";
  if (bias >= 0) text += " bias " + buffer_name(plan, bias);
  if (offset != 0) text += fmt::format(" + {}", offset);
  return text + (relu ? " relu" : "") + ", or else\n";
}

std::string collective_text(const Plan& plan, const Plan::Launch& launch) {
  return fmt::format("  start {}({}) -> {} among {} ranks, needed from launch {}\n",
                     name_of(plan, launch), buffer_name(plan, launch.buffers[0]),
                     buffer_name(plan, launch.buffers[1]), launch.collective->ranks,
                     launch.collective->until);
}

std::string launch_text(const Plan& plan, const Plan::Launch& launch) {
  if (launch.collective) return collective_text(plan, launch);
  std::string text = launch.matmul ? matmul_text(plan, launch) + patches_text(*launch.matmul) : "";
  if (launch.kernel < 0) return text;
  if (launch.matmul) text += library_text(plan, *launch.matmul);
  const std::span buffers(launch.buffers);
  text += fmt::format("  {} {}({}) -> {}", launch.matmul ? "  then" : "launch",
                      plan.kernels[launch.kernel].name,
                      buffer_names(plan, buffers.first(buffers.size() - launch.store_count)),
                      buffer_names(plan, buffers.last(launch.store_count)));
  if (!launch.sizes.empty()) text += " with " + to_string(launch.sizes);
  const bool has_rows = !launch.matmul && launch.kind != "pointwise";
  return text + fmt::format(" over {} {}{}\n", launch.elements, has_rows ? "rows" : "elements",
                            launch.is_plain_copy ? ", unless in place" : "");
}

std::string bands_text(const Plan& plan, const Plan::Launch& launch) {
  std::string text = fmt::format("  for each band of {} rows, with only that of {}\n",
                                 launch.band.rows, buffer_names(plan, launch.band.buffers));
  for (const Plan::Launch& stage : launch.stages) {
    text += launch_text(plan, stage);
    if (stage.sums_rows) text += "    summed over the bands\n";
  }
  return text + "  end of the band\n";
}

std::string loop_text(const Plan& plan, const Plan::Loop& loop) {
  const auto name = [&](int buffer) { return buffer_name(plan, buffer); };
  std::string text =
      fmt::format("  loop {} times{}\n", loop.count, loop.reverses ? ", backwards" : "");
  for (const auto& [start, result, buffer, next, is_in_place] : loop.carries) {
    text += fmt::format("    carry {} -> {}{}, from {} into {}\n", name(buffer), name(next),
                        is_in_place ? " in place" : "", name(start), name(result));
  }
  for (const auto& [buffer, whole] : loop.slices)
    text += fmt::format("    slice {} of {}\n", name(buffer), name(whole));
  return text;
}

std::string sequence_text(const Plan& plan, std::int64_t next, std::int64_t end,
                          std::span<const Plan::Loop> loops) {
  std::string text;
  while (!loops.empty()) {
    const Plan::Loop& loop = loops.front();
    text += sequence_text(plan, next, loop.begin, {}) + loop_text(plan, loop) +
            sequence_text(plan, loop.begin, loop.end, loops.subspan(1, loop.inner_loops)) +
            "  end of the loop\n";
    next = loop.end;
    loops = loops.subspan(1 + loop.inner_loops);
  }
  for (const Plan::Launch& launch : std::span(plan.launches).subspan(next, end - next))
    text += launch.stages.empty() ? launch_text(plan, launch) : bands_text(plan, launch);
  return text;
}

}  // namespace

std::string name_of(const Plan& plan, const Plan::Launch& launch) {
  if (launch.collective) return name_of(*launch.collective);
  if (!launch.stages.empty()) {
    // The kernel after the first matmuls says most about it.
    const auto own = std::ranges::find_if(launch.stages, [](auto& x) { return !x.matmul; });
    return "banded_" + name_of(plan, own != launch.stages.end() ? *own : launch.stages[0]);
  }
  if (!launch.matmul) return plan.kernels[launch.kernel].name;
  const std::string name = launch.matmul->patches ? "conv" : "matmul";
  return launch.kernel < 0 ? name : name + '_' + plan.kernels[launch.kernel].name;
}

std::string name_of(const Plan::Collective& collective) {
  const int root = collective.root;
  if (collective.kind == CollectiveKind::broadcast) return fmt::format("broadcast_from_{}", root);
  if (collective.kind == CollectiveKind::sum_to_root) return fmt::format("sum_to_{}", root);
  return fmt::format("all_reduce_{}", name_of(collective.kind));
}

std::string name_of(const Plan::Routine& routine) {
  constexpr std::array kinds{"tile", "dot", "axpy", "copy", "gather", "store"};
  const std::string name =
      fmt::format("{}_{}", kinds[static_cast<int>(routine.kind)], routine.dtype);
  return routine.rows == 0 ? name : fmt::format("{}_{}x{}", name, routine.rows, routine.columns);
}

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
  for (const Plan::Check& check : plan.checks) {
    text += fmt::format("  check {}: indices within {}\n", buffer_name(plan, check.buffer),
                        check.axis_size);
  }
  for (int i = 0; const Plan::Module& module : plan.modules) {
    text += fmt::format("  module {}: {} bytes", i++, module.code.size());
    for (const auto& import : module.imports) text += ", imports " + import.name;
    text += '\n';
  }
  for (const Plan::Routine& routine : plan.routines) text += "  routine " + name_of(routine) + '\n';
  for (int i = 0; const Plan::Packing& packing : plan.prepare) {
    text += fmt::format("  prepare packed{}: {}{} [{}] strides [{}], in {}\n", i++,
                        buffer_name(plan, packing.buffer),
                        packing.offset == 0 ? "" : fmt::format(" + {}", packing.offset),
                        fmt::join(packing.shape, ", "), fmt::join(packing.strides, ", "),
                        packing.in_panels ? "panels" : "rows");
  }
  text += sequence_text(plan, 0, std::ssize(plan.launches), plan.loops);
  for (const Plan& setup : plan.setup) {
    text += fmt::format("setup, whose outputs are the inputs from {} on: {}",
                        buffer_name(plan, plan.input_count - setup.output_count), to_string(setup));
  }
  return text;
}

}  // namespace jit
