#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontends/cpp/tracer.h"
#include "runtime/os/mutex.h"
#include "runtime/plan/plan.h"

namespace jit::detail {

/// Takes a recording to a Plan, through the disk cache, and can show each stage on the way.
class Compilation {
 public:
  Compilation(Recording recording, const Options& options, Target target);
  ~Compilation();
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;

  const std::shared_ptr<const Plan>& plan() const { return plan_; }
  const std::vector<Capture>& captures() const { return recording_.captures; }
  /// All but the tracing, and the loading onto a device.
  const Report::Phases& phases() const { return phases_; }
  bool was_on_disk() const { return was_on_disk_; }

  /// Those of the captures come last.
  const std::vector<std::string>& input_names() const { return input_names_; }
  const std::vector<std::string>& symbol_names() const { return symbol_names_; }
  /// "file:line" of the op that a Plan cites by this number, or "".
  std::string source_line(int op) const;

  /// The stages are not kept: they are made again from the traced graph.
  std::string dump(Stage stage) const;
  std::string explain() const;
  /// Graphviz text, of the stages up to `fused`.
  std::string draw(Stage stage) const;

 private:
  ir::Graph graph_at(Stage stage) const;
  Plan compile();
  void dump_to_folder(const std::string& folder, const std::string& key) const;

  Recording recording_;
  Options options_;
  Target target_;
  std::vector<std::string> input_names_;
  std::vector<std::string> symbol_names_;
  std::vector<const void*> locations_;  // an mlir::Location for each op
  std::shared_ptr<const Plan> plan_;
  Report::Phases phases_;
  bool was_on_disk_ = false;
  mutable os::Mutex context_mutex_;
};

}  // namespace jit::detail
