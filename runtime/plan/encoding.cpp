#include <sstream>

#include "runtime/plan/fields.h"

namespace jit {

JIT_SERIALIZE(Size::Variable, kind, id)
JIT_SERIALIZE(Size::Factor, variable, operands)
JIT_SERIALIZE(Size::Term, factors, coefficient)
JIT_SERIALIZE(Plan::Buffer, dtype, shape, strides, is_number, is_constant, launch, heir)
JIT_SERIALIZE(Plan::Guard, size, relation, unless_zero, op)
JIT_SERIALIZE(Plan::Check, buffer, axis_size, op)
JIT_SERIALIZE(Matmul<Size>::Operand, buffer, offset, row_stride, column_stride, batch_strides)
JIT_SERIALIZE(Matmul<Size>::SimpleEpilogue, bias, bias_offset, relu)
JIT_SERIALIZE(Patches<Size>::Axis, size, taps, positions, stride, dilation, before)
JIT_SERIALIZE(Patches<Size>, role, channels, all_channels, is_channels_last, axes)
JIT_SERIALIZE(Matmul<Size>, dtype, batch, m, n, k, a, b, c, c_row_stride, c_batch_strides, patches,
              simple_epilogue)
JIT_SERIALIZE(Plan::Module::Import, name, offset)
JIT_SERIALIZE(Plan::Module, code, imports, is_ptx, ptx)
JIT_SERIALIZE(Plan::Kernel::Teams, sizes, growth, most_size)
JIT_SERIALIZE(Plan::Kernel, name, module, entry, granule, threads, least_blocks, teams)
JIT_SERIALIZE(Plan::Routine, kind, dtype, rows, columns, module, entry)
JIT_SERIALIZE(Plan::Packing, buffer, offset, shape, strides, in_panels)
JIT_SERIALIZE(Plan::Band, rows, length, buffers)
JIT_SERIALIZE(Plan::Collective, kind, root, ranks, parts, until, purpose)
JIT_SERIALIZE(Plan::Launch, kind, matmul, kernel, buffers, store_count, is_plain_copy, sizes,
              elements, bytes, bytes_written, flops, ops, packed_a, packed_b, stages, band,
              sums_rows, collective)
JIT_SERIALIZE(Plan::Loop::Carry, start, result, buffer, next, is_in_place)
JIT_SERIALIZE(Plan::Loop::Slice, buffer, whole)
JIT_SERIALIZE(Plan::Loop, begin, end, inner_loops, count, reverses, is_internal, carries, slices)
JIT_SERIALIZE(Plan, target, tf32, symbol_count, input_count, output_count, buffers, guards, checks,
              modules, kernels, launches, loops, routines, prepare, panel_bytes, setup)

std::string encode(const Plan& plan) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(plan);
  return std::move(stream).str();
}

Plan decode_plan(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  Plan plan;
  cereal::BinaryInputArchive{stream}(plan);
  return plan;
}

}  // namespace jit
