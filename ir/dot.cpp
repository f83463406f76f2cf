#include "ir/dot.h"

#include "ir/size_syntax.h"

namespace jit::ir {
namespace {

/// Names come from users and their files, and must stay text.
std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '\n') {
      result += "\\n";
    } else if (c == '&') {
      result += "&amp;";
    } else {
      if (c == '"' || c == '\\') result += '\\';
      result += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return result + '"';
}

std::string label_of(mlir::Operation& op) {
  std::string label = op.getName().stripDialect().str();
  if (auto map = llvm::dyn_cast<MapOp>(op)) label = info(map.getKind()).name;
  if (auto constant = llvm::dyn_cast<ConstantOp>(op)) label = jit::to_string(constant.value());
  if (auto iota = llvm::dyn_cast<IotaOp>(op)) label = jit::to_string(iota.getFormula()[0]);
  if (auto reduce = llvm::dyn_cast<ReduceOp>(op))
    label += fmt::format(" {}", info(reduce.getKind()).name);
  if (auto composite = llvm::dyn_cast<CompositeOp>(op)) label = composite.getName();
  if (auto collective = llvm::dyn_cast<CollectiveOp>(op)) label += " " + collective.getKind().str();
  if (llvm::isa<ProductOp>(op)) label = "matmul";
  if (const auto indices = op.getAttrOfType<SizesAttr>("indices"))
    label += " " + jit::to_string(indices.getSizes());
  if (!llvm::isa<KernelOp>(op.getParentOp())) label += "\n" + to_string(type_of(op.getResult(0)));
  return label;
}

class Painter {
 public:
  explicit Painter(llvm::function_ref<std::string(KernelOp)> title_of) : title_of_(title_of) {}

  std::string run(GraphOp graph) {
    nodes_ = fmt::format("digraph {} {{\n  node [shape=box, style=rounded];\n",
                         quoted(graph.getLabel()));
    for (const auto& [input, value] : llvm::zip(inputs_of(graph), graph.getBody()->getArguments()))
      sources_[value] = {node(input.name + "\n" + to_string(type_of(value)), "ellipse")};
    paint(*graph.getBody());
    for (const auto& [i, value] : llvm::enumerate(graph.getBody()->back().getOperands()))
      edge({sources_.at(value).node},
           node(fmt::format("out{}\n{}", i, to_string(type_of(value))), "ellipse"));
    // An edge inside a box would pull its far end in.
    return nodes_ + edges_ + "}\n";
  }

 private:
  struct Source {
    int node = 0;
    std::string note{};
  };

  int node(const std::string& label, std::string_view shape = "") {
    nodes_ += fmt::format("  n{} [label={}{}{}];\n", count_, quoted(label),
                          shape.empty() ? "" : ", shape=", shape);
    return count_++;
  }

  void edge(const Source& from, int to) {
    edges_ += fmt::format("  n{} -> n{}{};\n", from.node, to,
                          from.note.empty() ? "" : " [label=" + quoted(from.note) + "]");
  }

  void paint(mlir::Block& body) {
    for (mlir::Operation& op : body) {
      if (auto kernel = llvm::dyn_cast<KernelOp>(op)) {
        paint(kernel);
      } else if (auto loop = llvm::dyn_cast<LoopOp>(op)) {
        paint(loop);
      } else if (op.getNumResults() > 0) {
        paint(op);
      }
    }
  }

  void paint(LoopOp loop) {
    nodes_ += fmt::format("  subgraph cluster_loop{} {{\n  label={};\n", loops_++,
                          quoted(fmt::format("loop of {}", loop.getCount()[0])));
    for (const auto [i, argument] : llvm::enumerate(loop.getBody()->getArguments())) {
      Source source = sources_.at(loop.getOperand(i));
      if (!loop.isInvariant(i)) {
        const std::string role = loop.isCarry(i) ? "carry\n" : "slice\n";
        const int own = node(role + to_string(type_of(argument)), "ellipse");
        edge(std::exchange(source, {own}), own);
      }
      sources_[argument] = source;
    }
    paint(*loop.getBody());
    nodes_ += "  }\n";
    for (const auto [i, value] : llvm::enumerate(loop.getYield()->getOperands())) {
      const int from = sources_.at(value).node;
      if (loop.isCarry(i)) edge({from, "next"}, sources_.at(loop.getBody()->getArgument(i)).node);
      sources_[loop.getResult(i)] = {from, loop.isCarry(i) ? "last" : "stacked"};
    }
  }

  void paint(mlir::Operation& op) {
    const int own = node(label_of(op), llvm::isa<ConstantOp, IotaOp>(op) ? "plaintext" : "");
    for (const mlir::Value operand : op.getOperands()) edge(sources_.at(operand), own);
    sources_[op.getResult(0)] = {own};
  }

  void paint(KernelOp kernel) {
    nodes_ +=
        fmt::format("  subgraph cluster{} {{\n  label={};\n", count_, quoted(title_of_(kernel)));
    for (mlir::Operation& op : kernel.getBody()->without_terminator()) paint(op);
    nodes_ += "  }\n";
    for (const auto& [result, element, reason] :
         llvm::zip(kernel.getResults(), kernel.getBody()->back().getOperands(),
                   kernel.getReasons().getAsValueRange<mlir::StringAttr>())) {
      const int from = sources_.at(element).node;
      sources_[result] = {from, to_string(type_of(result)) + "\n" + reason.str()};
    }
  }

  llvm::function_ref<std::string(KernelOp)> title_of_;
  llvm::DenseMap<mlir::Value, Source> sources_;
  int count_ = 0;
  int loops_ = 0;
  std::string nodes_;
  std::string edges_;
};

}  // namespace

std::string to_dot(GraphOp graph, llvm::function_ref<std::string(KernelOp)> title_of) {
  return Painter(title_of).run(graph);
}

}  // namespace jit::ir
