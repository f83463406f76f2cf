#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontends/cpp/tracer.h"
#include "runtime/exported/file.h"

namespace jit::detail {

using runtime::exported::Parameters;

/// A Plan, with what it takes to run it and to speak of it. It comes from the compiler or from a
/// file.
class Compiled {
 public:
  virtual ~Compiled();
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;

  const std::shared_ptr<const Plan>& plan() const { return plan_; }
  const std::vector<Capture>& captures() const { return captures_; }
  const runtime::Labels& labels() const { return labels_; }
  /// All but the tracing, and the loading onto a device.
  const Report::Phases& phases() const { return phases_; }
  bool was_on_disk() const { return was_on_disk_; }

  virtual std::string dump(Stage stage) const = 0;
  virtual std::string explain() const = 0;
  /// Graphviz text, of the stages up to `fused`.
  virtual std::string draw(Stage stage) const = 0;

  /// What a file should hold for the targets, or by default. They take dense inputs.
  virtual std::vector<Plan> plans_for(const std::vector<Target>& targets) const = 0;
  /// Null unless it has other code for that device.
  virtual std::shared_ptr<const Compiled> variant_for(Device /*device*/) const { return nullptr; }

 protected:
  /// Freezes the captures' memory while it lives.
  explicit Compiled(std::vector<Capture> captures);

  std::shared_ptr<const Plan> plan_;
  runtime::Labels labels_;
  Report::Phases phases_;
  bool was_on_disk_ = false;

 private:
  std::vector<Capture> captures_;
};

}  // namespace jit::detail
