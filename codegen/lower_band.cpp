#include "codegen/lower_band.h"

#include <set>

#include "ir/band.h"

namespace jit::codegen {
namespace {

Size bytes_of(const Plan::Buffer& buffer) {
  return product(buffer.shape) * static_cast<std::int64_t>(itemsize(buffer.dtype));
}

/// The stages count what they pass each other, which stays in cache.
void discount_bands(Plan::Launch& launch, ir::KernelOp kernel, const Buffers& buffers) {
  for (const mlir::Value result : kernel.getResults()) {
    const int id = buffers.ids.at(result);
    if (!llvm::is_contained(launch.band.buffers, id)) continue;
    std::set<mlir::Operation*> readers;
    for (mlir::Operation* user : result.getUsers()) readers.insert(user->getParentOp());
    const Size bytes = bytes_of(buffers.plan.buffers[id]);
    launch.bytes_written = launch.bytes_written - bytes;
    launch.bytes = launch.bytes - bytes * (1 + std::ssize(readers));
  }
}

}  // namespace

Plan::Launch lower_band(llvm::ArrayRef<ir::KernelOp> kernels, std::vector<Plan::Launch> stages,
                        const Buffers& buffers) {
  const ir::Band band = ir::band_of(kernels[0]).value();
  Plan::Launch launch;
  launch.kind = "banded";
  std::set<int> read;
  std::set<int> written;
  std::set<int> banded;
  std::set<int> ops;
  for (Plan::Launch& stage : stages) {
    const llvm::ArrayRef<int> own(stage.buffers);
    std::vector<int> made = own.take_back(stage.store_count);
    read.insert(own.begin(), own.end());
    bool is_end = false;
    if (const auto& matmul = stage.matmul) {
      made.push_back(matmul->c);
      read.insert({matmul->a.buffer, matmul->b.buffer});
      is_end = banded.contains(matmul->a.buffer) || banded.contains(matmul->b.buffer);
      stage.sums_rows = is_end && (banded.contains(matmul->b.buffer) || matmul->a.row_stride == 1);
    }
    for (const int id : made) {
      const bool is_check = llvm::is_contained(
          llvm::map_range(buffers.plan.checks, [](auto& check) { return check.buffer; }), id);
      const bool is_full = product(buffers.plan.buffers[id].shape) == band.rows * band.length;
      (is_full && !is_end && !is_check ? banded : written).insert(id);
    }
    ops.insert(stage.ops.begin(), stage.ops.end());
    launch.elements = launch.elements + stage.elements;
    launch.bytes = launch.bytes + stage.bytes;
    launch.bytes_written = launch.bytes_written + stage.bytes_written;
    launch.flops = launch.flops + stage.flops;
  }

  llvm::copy_if(read, std::back_inserter(launch.buffers),
                [&](int id) { return !banded.contains(id) && !written.contains(id); });
  llvm::append_range(launch.buffers, written);
  launch.store_count = static_cast<int>(written.size());
  launch.ops.assign(ops.begin(), ops.end());
  launch.stages = std::move(stages);
  launch.band = {band.rows, band.length, {banded.begin(), banded.end()}};
  for (const ir::KernelOp kernel : kernels) discount_bands(launch, kernel, buffers);
  return launch;
}

}  // namespace jit::codegen
