#include "frontends/cpp/compilation.h"

#include <llvm/ADT/StringExtras.h>

#include "base/errors.h"
#include "base/float_mode.h"
#include "codegen/build_plan.h"
#include "codegen/generator.h"
#include "frontends/cpp/explain.h"
#include "frontends/cpp/profiler/watching.h"
#include "frontends/cpp/traced_file.h"
#include "ir/graph.h"
#include "passes/passes.h"
#include "passes/split_off_setup.h"
#include "runtime/cpu/processor.h"
#include "runtime/disk_cache.h"
#include "runtime/os/os.h"
#include "runtime/os/threads.h"
#include "runtime/settings.h"
#include "runtime/timings.h"

namespace jit::detail {
namespace {

/// Adds the time since the last lap to a phase.
class Stopwatch {
 public:
  void lap(double& phase) {
    const runtime::Clock::time_point now = runtime::Clock::now();
    phase += runtime::milliseconds(now - std::exchange(last_, now));
  }

 private:
  runtime::Clock::time_point last_ = runtime::Clock::now();
};

/// For a graph that is fused.
codegen::Outline outline_of(ir::GraphOp graph, const codegen::Generator& generator,
                            const Options& options, const Target& target) {
  codegen::Outline outline = codegen::build_plan(graph, generator.lowering(options.fast_math));
  outline.plan.target = target.name();
  outline.plan.tf32 = options.tf32;
  generator.plan_matmuls(outline.plan);
  return outline;
}

/// FUSEJIT_PATCH_BYTES lets tests see a convolution go block by block on small tensors.
std::int64_t patch_bytes() {
  const std::optional<std::string> text = os::environment("FUSEJIT_PATCH_BYTES");
  std::int64_t bytes = passes::Options().patch_bytes;
  if (text && (!llvm::to_integer(*text, bytes, 10) || bytes < 0))
    fail("FUSEJIT_PATCH_BYTES must be a number of bytes, got '{}'", *text);
  return bytes;
}

/// Code for this very processor could not tell where else it runs, so a file gets that of its
/// level.
Target portable(const Target& target) {
  if (target != Target::cpu()) return target;
  if (const Target chosen(Device::cpu()); chosen != target) return chosen;
  int level = 4;
  while (!runtime::cpu::objection_to(x86_target(level).name()).empty()) --level;
  return x86_target(level);
}

}  // namespace

Compilation::Compilation(Recording recording, const Options& options, Target target)
    : Compiled(std::move(recording.captures)),
      traced_(std::move(recording.graph)),
      options_(options),
      target_(std::move(target)) {
  const DefaultFloatMode mode;
  const os::DelayFork delay;  // LLVM has locks of its own
  Compiling::enter(kLoadPhase);
  Stopwatch watch;
  label(std::move(recording.output_names));

  const std::string key = runtime::disk_cache::make_key(
      fmt::format("{} {} {} {} {} {} {}\n{}", llvm::toHex(os::build_id()), target_.name(),
                  codegen::generator_for(target_)->identity(), options.fast_math, options.fuse,
                  options.tf32, patch_bytes(), ir::fingerprint(traced_->op())));
  std::optional<Plan> plan = runtime::disk_cache::load(key);
  was_on_disk_ = plan.has_value();
  watch.lap(phases_.load);
  if (!plan) {
    plan = compile();
    Compiling::enter(kLoadPhase);
    watch = {};
    runtime::disk_cache::store(key, *plan);
    watch.lap(phases_.load);
  }
  plan_ = std::make_shared<Plan>(std::move(*plan));
  if (const auto folder = os::environment("FUSEJIT_DUMP")) dump_to_folder(*folder, key);
}

void Compilation::label(std::vector<std::string> output_names) {
  ir::GraphOp graph = traced_->op();
  for (const ir::Input& input : ir::inputs_of(graph)) labels_.inputs.push_back(input.name);
  labels_.inputs.resize(labels_.inputs.size() - captures().size());
  labels_.outputs = std::move(output_names);
  const std::size_t outputs = graph.getBody()->back().getNumOperands();
  for (std::size_t i = labels_.outputs.size(); i < outputs; ++i)
    labels_.outputs.push_back(outputs == 1 ? "output" : fmt::format("output[{}]", i));
  for (const llvm::StringRef name : graph.getSymbols().getAsValueRange<mlir::StringAttr>())
    labels_.symbols.push_back(name.str());
  labels_.line_of = [ops = ir::all_ops(graph)](int op) {
    return op < 0 ? "" : ir::source_line(ops[op]->getLoc());
  };
}

ir::Graph Compilation::graph_at(Stage stage) const {
  const passes::Options options{options_.fast_math, options_.fuse, target_.is_cuda(),
                                patch_bytes()};
  ir::Graph graph = traced_->clone();
  ir::number_ops(graph.op());
  if (stage >= Stage::optimized) passes::optimize(graph.op(), options);
  if (stage >= Stage::fused) passes::make_kernels(graph.op(), options);
  graph.verify();
  return graph;
}

Plan Compilation::compile() {
  Compiling::enter(kPassesPhase);
  Stopwatch watch;
  const ir::Graph graph = graph_at(Stage::fused);
  const mlir::OwningOpRef<ir::GraphOp> setup = passes::split_off_setup(graph.op());
  watch.lap(phases_.passes);

  Compiling::enter(kCodegenPhase);
  const std::unique_ptr<codegen::Generator> generator = codegen::generator_for(target_);
  const auto emit = [&](ir::GraphOp part, Plan& plan) {
    codegen::Outline outline = outline_of(part, *generator, options_, target_);
    plan = std::move(outline.plan);
    return emit_units(*generator, outline.kernels, runtime::thread_count(), plan.routines);
  };
  Plan plan;
  const auto units = emit(graph.op(), plan);
  const auto setup_units = setup ? emit(*setup, plan.setup.emplace_back()) : decltype(units)();
  watch.lap(phases_.codegen);

  Compiling::enter(kBackendPhase);
  os::run_side_by_side(setup ? 2 : 1, [&](std::size_t part) {
    part == 0 ? compile_units(units, plan) : compile_units(setup_units, plan.setup[0]);
  });
  watch.lap(phases_.backend);
  return plan;
}

std::string Compilation::dump(Stage stage) const {
  if (stage == Stage::plan) return to_string(*plan_);

  const DefaultFloatMode mode;
  const std::lock_guard lock(context_mutex_);
  const ir::Graph graph = graph_at(stage);
  if (stage == Stage::traced) attach_small_captures(graph, captures());
  if (stage <= Stage::fused) return graph.text();

  const std::unique_ptr<codegen::Generator> generator = codegen::generator_for(target_);
  const mlir::OwningOpRef<ir::GraphOp> setup = passes::split_off_setup(graph.op());
  auto kernels = outline_of(graph.op(), *generator, options_, target_).kernels;
  if (setup) {
    for (auto& [name, kernel] : outline_of(*setup, *generator, options_, target_).kernels)
      kernels.push_back({"setup_" + name, std::move(kernel)});
  }
  const std::unique_ptr<codegen::Unit> unit = generator->emit(kernels, plan_->routines);
  return stage == Stage::source ? unit->source() : unit->assembly();
}

std::string Compilation::explain() const {
  const DefaultFloatMode mode;
  const std::lock_guard lock(context_mutex_);
  const ir::Graph graph = graph_at(Stage::fused);
  const mlir::OwningOpRef<ir::GraphOp> setup = passes::split_off_setup(graph.op());
  return detail::explain(graph, *plan_) + (setup ? explain_setup(*setup, plan_->setup[0]) : "");
}

std::string Compilation::draw(Stage stage) const {
  if (stage > Stage::fused) fail("only the stages traced, optimized and fused can be drawn");
  const DefaultFloatMode mode;
  const std::lock_guard lock(context_mutex_);
  const ir::Graph graph = graph_at(stage);
  if (stage == Stage::fused) passes::split_off_setup(graph.op());
  return detail::draw(graph, *plan_);
}

void Compilation::dump_to_folder(const std::string& folder, const std::string& key) const {
  const std::array<std::pair<Stage, const char*>, 6> files{{
      {Stage::traced, "traced.mlir"},
      {Stage::optimized, "optimized.mlir"},
      {Stage::fused, "fused.mlir"},
      {Stage::plan, "plan.txt"},
      {Stage::source, target_.is_cuda() ? "source.cu" : "source.ll"},
      {Stage::assembly, target_.is_cuda() ? "assembly.ptx" : "assembly.s"},
  }};
  std::string stem = options_.name.substr(0, 64);
  std::ranges::replace_if(stem, [](char c) { return !llvm::isAlnum(c); }, '_');
  try {
    std::error_code reported_by_writing;
    std::filesystem::create_directories(folder, reported_by_writing);
    for (const auto& [stage, suffix] : files) {
      os::replace_file(fmt::format("{}/{}-{}.{}", folder, stem, key.substr(0, 8), suffix),
                       {dump(stage)});
    }
  } catch (const Error& error) {
    runtime::warn(fmt::format("FUSEJIT_DUMP: {}", error.what()));
  }
}

std::vector<Plan> Compilation::plans_for(const std::vector<Target>& targets) const {
  const std::lock_guard lock(context_mutex_);
  const auto dense = std::make_shared<ir::Graph>(traced_->clone());
  std::vector<ir::Input> inputs = ir::inputs_of(dense->op());
  for (ir::Input& input : inputs) input.layout = ir::Layout::dense;
  ir::set_inputs(dense->op(), inputs);

  std::vector<Plan> plans;
  for (const Target& wanted : targets.empty() ? std::vector{target_} : targets) {
    const Target target = portable(wanted);
    if (std::ranges::count(plans, target.name(), &Plan::target) == 0)
      plans.push_back(*Compilation({dense, captures()}, options_, target).plan());
  }
  return plans;
}

}  // namespace jit::detail
