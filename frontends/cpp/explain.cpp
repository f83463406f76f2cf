#include "frontends/cpp/explain.h"

#include <set>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include "base/device.h"
#include "codegen/build_plan.h"
#include "frontends/cpp/amount.h"
#include "ir/band.h"
#include "ir/dot.h"
#include "ir/size_syntax.h"

namespace jit::detail {
namespace {

using Positions = llvm::DenseMap<mlir::Operation*, int>;

/// How many kernels come before it in its band.
int stage_of(mlir::Operation* kernel) {
  const int band = ir::band_number(kernel);
  mlir::Operation* before = kernel->getPrevNode();
  return band >= 0 && before != nullptr && ir::band_number(before) == band ? stage_of(before) + 1
                                                                           : 0;
}

/// Of each collective, and each kernel op that is launched, among the launches. Those of a band
/// share one.
Positions launch_positions(ir::GraphOp graph) {
  Positions positions;
  for (int count = 0; mlir::Operation* op : ir::all_ops(graph)) {
    if (llvm::isa<ir::CollectiveOp>(op)) positions[op] = count++;
    auto kernel = llvm::dyn_cast<ir::KernelOp>(op);
    if (!kernel || !codegen::is_launched(kernel)) continue;
    if (stage_of(kernel) == 0) ++count;
    positions[kernel] = count - 1;
  }
  return positions;
}

const Plan::Launch& launch_or_stage(const Plan& plan, int position, ir::KernelOp kernel) {
  const Plan::Launch& launch = plan.launches[position];
  return launch.stages.empty() ? launch : launch.stages[stage_of(kernel)];
}

std::string amount(const Size& size, std::string_view unit) {
  return size.constant() ? amount_text(*size.constant(), unit) : fmt::format("({}) {}", size, unit);
}

bool is_word(llvm::StringRef name) {
  const auto is_letter = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  return !name.empty() && llvm::all_of(name, is_letter);
}

/// Puts the names that the user gave in place of s0, s1, ...
std::string with_names(llvm::StringRef sizes, mlir::Operation* op) {
  auto graph =
      llvm::isa<ir::GraphOp>(op) ? llvm::cast<ir::GraphOp>(op) : op->getParentOfType<ir::GraphOp>();
  std::string text;
  while (!sizes.empty()) {
    llvm::StringRef word =
        sizes.take_front(std::max<std::size_t>(sizes.take_while(llvm::isAlnum).size(), 1));
    sizes = sizes.drop_front(word.size());
    if (unsigned id = 0; word[0] == 's' && !word.drop_front().getAsInteger(10, id)) {
      const auto name = llvm::cast<mlir::StringAttr>(graph.getSymbols()[id]).getValue();
      if (is_word(name)) word = name;
    }
    text += word;
  }
  return text;
}

std::string work(const Size& bytes, const Size& flops, mlir::Operation* op) {
  return with_names(amount(bytes, "B") + ", " + amount(flops, "flop"), op);
}

/// "model.cpp:12, 14; layers.h:7"
std::string lines_of(ir::KernelOp kernel) {
  std::map<std::string, std::set<unsigned>> files;
  for (mlir::Operation& op : kernel.getBody()->without_terminator()) {
    // Equal constants from all over have become one.
    if (llvm::isa<ir::ConstantOp>(op) && kernel.getBody()->getOperations().size() > 2) continue;
    if (const auto at = op.getLoc()->findInstanceOf<mlir::FileLineColLoc>())
      files[at.getFilename().str()].insert(at.getLine());
  }
  std::vector<std::string> parts;
  parts.reserve(files.size());
  for (const auto& [file, lines] : files)
    parts.push_back(fmt::format("{}:{}", file, fmt::join(lines, ", ")));
  return fmt::to_string(fmt::join(parts, "; "));
}

std::string geometry(ir::KernelOp kernel, const Plan::Launch& launch) {
  if (const auto& matmul = launch.matmul) {
    return fmt::format(
        "{}{} times {}", matmul->batch.empty() ? "" : fmt::format("{} of ", product(matmul->batch)),
        to_string(Sizes{matmul->m, matmul->k}), to_string(Sizes{matmul->k, matmul->n}));
  }
  if (kernel.getInner().empty()) return to_string(kernel.getLoops());
  Sizes row;
  for (const std::int64_t loop : kernel.getInner()) row.push_back(kernel.getLoops()[loop]);
  return fmt::format("{} along {}",
                     to_string(ir::without_axes(kernel.getLoops(), kernel.getInner())),
                     to_string(row));
}

class Explainer {
 public:
  Explainer(ir::GraphOp graph, const Plan& plan, std::string_view outputs = "out")
      : graph_(graph), plan_(plan), positions_(launch_positions(graph)) {
    for (const auto& [input, value] :
         llvm::zip(ir::inputs_of(graph), graph.getBody()->getArguments()))
      names_[value] = input.name;
    for (const auto& [i, output] : llvm::enumerate(graph.getBody()->back().getOperands()))
      names_[output] = fmt::format("{}{}", outputs, i);
  }

  std::string run() {
    Size bytes = 0;
    Size flops = 0;
    for (const Plan::Launch& launch : plan_.launches) {
      bytes = bytes + launch.bytes;
      flops = flops + launch.flops;
    }
    const std::size_t count = plan_.launches.size();
    text_ = fmt::format("{} for {}: {} kernel{}, {}\n", graph_.getLabel().str(), plan_.target,
                        count, count == 1 ? "" : "s", work(bytes, flops, graph_));
    for (const auto& [id, name] :
         llvm::enumerate(graph_.getSymbols().getAsValueRange<mlir::StringAttr>()))
      if (!is_word(name)) text_ += fmt::format("s{} is {}\n", id, name.str());
    describe(*graph_.getBody());
    return std::move(text_);
  }

 private:
  void describe(mlir::Block& body) {
    for (mlir::Operation& op : body) {
      for (const mlir::Value result : op.getResults()) {
        if (!names_.contains(result)) names_[result] = fmt::format("t{}", temporaries_++);
      }
      if (auto kernel = llvm::dyn_cast<ir::KernelOp>(op); positions_.contains(kernel))
        describe(kernel);
      if (auto collective = llvm::dyn_cast<ir::CollectiveOp>(op)) describe(collective);
      if (auto loop = llvm::dyn_cast<ir::LoopOp>(op)) describe(loop);
    }
  }

  /// In the body, a carry goes by the name of its start, and `x[i]` is this pass's entry of x.
  void describe(ir::LoopOp loop) {
    for (const auto [i, argument] : llvm::enumerate(loop.getBody()->getArguments())) {
      const bool is_slice = !loop.isCarry(i) && !loop.isInvariant(i);
      names_.try_emplace(argument, names_.at(loop.getOperand(i)) + (is_slice ? "[i]" : ""));
    }
    for (const auto [i, value] : llvm::enumerate(loop.getYield()->getOperands()))
      names_.try_emplace(value, names_.at(loop.getResult(i)) + (loop.isCarry(i) ? "" : "[i]"));
    const std::string line = ir::source_line(loop.getLoc());
    text_ +=
        fmt::format("\nloop of {} passes{}{}; work is counted for one\n",
                    with_names(to_string(loop.getCount()[0]), loop),
                    loop.getReverses() ? ", backwards" : "", line.empty() ? "" : ", at " + line);
    describe(*loop.getBody());
    text_ += "\nend of the loop\n";
  }

  void row(std::string_view title, const std::string& content) {
    if (!content.empty()) text_ += fmt::format("   {:<8}{}\n", title, content);
  }

  void describe(ir::CollectiveOp op) {
    const int position = positions_.at(op);
    const Plan::Collective& collective = *plan_.launches[position].collective;
    const std::size_t tensors = collective.parts.size();
    text_ += fmt::format("\n{}. {}: among {} ranks, {} tensor{} as {}\n", position + 1,
                         name_of(collective), collective.ranks, tensors, tensors == 1 ? "" : "s",
                         with_names(to_string(op.getType()), op));
    row("lines", ir::source_line(op.getLoc()));
    row("reads", names_.at(op.getSource()));
    row("stores", names_.at(op) + readers_of(op));
    if (collective.until > position + 1)
      row("goes on", fmt::format("beside the launches up to {}", collective.until));
  }

  void describe(ir::KernelOp kernel) {
    const int position = positions_.at(kernel);
    const Plan::Launch& whole = plan_.launches[position];
    const Plan::Launch& launch = launch_or_stage(plan_, position, kernel);
    const bool is_stage = !whole.stages.empty();
    if (is_stage && stage_of(kernel) == 0) {
      text_ +=
          fmt::format("\n{}. {}: these stages in turn, on each band of rows of {}\n", position + 1,
                      name_of(plan_, whole),
                      with_names(to_string(Sizes{whole.band.rows, whole.band.length}), kernel));
      row("work", work(whole.bytes, whole.flops, kernel));
    }
    const std::string title = is_stage ? fmt::format(" {}.{}", position + 1, stage_of(kernel) + 1)
                                       : fmt::format("\n{}.", position + 1);
    text_ += fmt::format("{} {}: {}, {}\n", title, name_of(plan_, launch), launch.kind,
                         with_names(geometry(kernel, launch), kernel));
    row("lines", lines_of(kernel));
    if (!is_stage) row("work", work(launch.bytes, launch.flops, kernel));
    if (launch.matmul && launch.kernel >= 0 && Target(plan_.target).is_cuda()) {
      row("runs as", launch.matmul->simple_epilogue
                         ? "one cuBLASLt call, if that supports the epilogue"
                         : "a cuBLASLt call and a kernel, because cuBLASLt has no such epilogue");
    }

    llvm::SetVector<mlir::Value> read;
    for (mlir::Operation& op : *kernel.getBody()) {
      read.insert_range(llvm::make_filter_range(
          op.getOperands(), [&](mlir::Value operand) { return names_.contains(operand); }));
    }
    row("reads",
        llvm::join(llvm::map_range(read, [&](mlir::Value x) { return names_.at(x); }), ", "));
    for (const auto& [result, element, reason] :
         llvm::zip(kernel.getResults(), kernel.getBody()->back().getOperands(),
                   kernel.getReasons().getAsValueRange<mlir::StringAttr>())) {
      const std::string line = ir::source_line(element.getLoc());
      const auto is_in_band = [&](mlir::Operation* user) {
        return ir::band_number(user->getParentOp()) == ir::band_number(kernel);
      };
      const bool is_banded = is_stage && product(ir::shape_of(result)) != whole.band.rows &&
                             llvm::all_of(result.getUsers(), is_in_band);
      if (is_banded) {
        row("keeps", fmt::format("a band of {} {}", names_.at(result),
                                 with_names(to_string(ir::type_of(result)), kernel)));
        continue;
      }
      row("stores",
          fmt::format("{} {}{}{}, because {}", names_.at(result),
                      with_names(to_string(ir::type_of(result)), kernel),
                      line.empty() ? "" : " of " + line, readers_of(result), reason.str()));
    }
  }

  std::string readers_of(mlir::Value tensor) const {
    std::set<int> readers;
    for (mlir::Operation* user : tensor.getUsers()) {
      if (!positions_.contains(user)) user = user->getParentOp();
      if (positions_.contains(user)) readers.insert(positions_.at(user) + 1);
    }
    return readers.empty() ? "" : fmt::format(" for {}", fmt::join(readers, " and "));
  }

  ir::GraphOp graph_;
  const Plan& plan_;
  const Positions positions_;
  llvm::DenseMap<mlir::Value, std::string> names_;
  int temporaries_ = 0;
  std::string text_;
};

}  // namespace

std::string explain(const ir::Graph& fused, const Plan& plan) {
  return Explainer(fused.op(), plan).run();
}

std::string explain_setup(ir::GraphOp setup, const Plan& plan) {
  return "\nOnce, before the first call, " + Explainer(setup, plan, "derived").run();
}

std::string draw(const ir::Graph& graph, const Plan& plan) {
  const Positions positions = launch_positions(graph.op());
  return ir::to_dot(graph.op(), [&](ir::KernelOp kernel) -> std::string {
    if (!positions.contains(kernel)) return "empty";
    const Plan::Launch& launch = launch_or_stage(plan, positions.at(kernel), kernel);
    return fmt::format("{}. {}\n{}, {}\n{}", positions.at(kernel) + 1, name_of(plan, launch),
                       launch.kind, with_names(geometry(kernel, launch), kernel), lines_of(kernel));
  });
}

}  // namespace jit::detail
