#pragma once

#include "frontends/cpp/compiled.h"
#include "runtime/os/mutex.h"

namespace jit::detail {

/// Takes a recording to a Plan, through the disk cache, and can show each stage on the way.
class Compilation final : public Compiled {
 public:
  Compilation(Recording recording, const Options& options, Target target);

  /// The stages are not kept: they are made again from the traced graph.
  std::string dump(Stage stage) const override;
  std::string explain() const override;
  std::string draw(Stage stage) const override;
  std::vector<Plan> plans_for(const std::vector<Target>& targets) const override;

 private:
  void label(std::vector<std::string> output_names);
  ir::Graph graph_at(Stage stage) const;
  Plan compile();
  void dump_to_folder(const std::string& folder, const std::string& key) const;

  std::shared_ptr<ir::Graph> traced_;
  Options options_;
  Target target_;
  mutable os::Mutex context_mutex_;
};

}  // namespace jit::detail
