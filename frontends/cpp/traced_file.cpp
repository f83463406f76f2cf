#include "frontends/cpp/traced_file.h"

#include <llvm/ADT/StringExtras.h>

#include "base/errors.h"
#include "base/float_mode.h"
#include "frontends/cpp/tools.h"
#include "ir/graph.h"
#include "runtime/backend.h"
#include "runtime/os/os.h"

namespace jit::detail {
namespace {

constexpr std::size_t kLargestDumpedCapture = 4096;

}  // namespace

void attach_small_captures(const ir::Graph& graph, std::span<const Capture> captures) {
  std::vector<ir::Input> inputs = ir::inputs_of(graph.op());
  for (const auto& [input, capture] :
       llvm::zip(std::span(inputs).last(captures.size()), captures)) {
    if (capture.array.dense_bytes() > kLargestDumpedCapture) continue;
    std::string bytes(capture.array.dense_bytes(), '\0');
    capture.array.storage->backend().download(bytes.data(), capture.array.data, bytes.size());
    capture.array.storage->backend().check_indices(capture.array);
    input.data = "0x" + llvm::toHex(bytes);
  }
  ir::set_inputs(graph.op(), inputs);
}

Recording read_traced(const std::string& path) {
  const DefaultFloatMode mode;
  Recording recording{std::make_shared<ir::Graph>(ir::Graph::parse(os::read_file(path), path)), {}};
  ir::GraphOp graph = recording.graph->op();
  if (llvm::any_of(ir::all_ops(graph), llvm::IsaPred<ir::KernelOp>))
    fail("{} is a `fused` dump; only the `traced` stage can be read back", path);
  graph.setStridedOutputs(false);

  // Inputs that have their values move to the end, where captures belong.
  std::vector<ir::Input> passed;
  std::vector<ir::Input> held;
  mlir::Block& body = *graph.getBody();
  for (auto [position, input] : llvm::enumerate(ir::inputs_of(graph))) {
    if (input.name.empty()) input.name = fmt::format("arg{}", position);
    input.layout = ir::Layout::dense;
    if (input.data.empty()) {
      input.captured = false;  // each call passes it, so nothing may be made of it ahead
      passed.push_back(input);
      continue;
    }
    mlir::BlockArgument argument = body.getArgument(passed.size());
    runtime::Extents shape;
    for (const Size& size : ir::shape_of(argument)) shape.push_back(size.constant().value_or(-1));
    std::string bytes;
    if (!input.captured || !input.data.starts_with("0x") ||
        !llvm::tryGetFromHex(input.data.substr(2), bytes) || llvm::is_contained(shape, -1) ||
        bytes.size() != runtime::checked_bytes(ir::dtype_of(argument), shape)) {
      fail("{}: the data of input '{}' is not the hexadecimal bytes of a capture of its type", path,
           input.name);
    }
    auto array = runtime::Array::allocate(runtime::backend_for(Device::cpu()),
                                          ir::dtype_of(argument), shape);
    array.storage->backend().upload(array.data, bytes.data(), bytes.size());
    recording.captures.push_back({std::move(array), SourceLine(nullptr)});
    held.push_back(input);
    argument.replaceAllUsesWith(body.addArgument(argument.getType(), argument.getLoc()));
    body.eraseArgument(passed.size());
  }
  llvm::append_range(passed, held);
  ir::set_inputs(graph, passed);
  return recording;
}

}  // namespace jit::detail

std::vector<jit::tools::ProgramInput> jit::tools::inputs_of_mlir(const std::string& path,
                                                                 std::int64_t symbol_size) {
  const detail::Recording recording = detail::read_traced(path);
  ir::GraphOp graph = recording.graph->op();
  const runtime::Extents symbols(graph.getSymbols().size(), symbol_size);
  std::vector<ProgramInput> inputs;
  for (const auto& [input, value] :
       llvm::zip(ir::inputs_of(graph), graph.getBody()->getArguments())) {
    if (!input.data.empty()) continue;
    inputs.push_back({input.name, ir::dtype_of(value), {}, input.number});
    for (const Size& size : ir::shape_of(value))
      inputs.back().shape.emplace_back(size.evaluate(symbols));
  }
  return inputs;
}
