#include "frontends/cpp/bound_calls.h"

#include <algorithm>

#include "base/errors.h"
#include "frontends/cpp/report_parts.h"
#include "runtime/cpu/matmul/band_layout.h"

namespace jit::detail {
namespace {

constexpr std::size_t kMaxEntries = 128;

Report::Kernel describe_planned(const Compiled& compilation, const Plan::Launch& launch) {
  Report::Kernel kernel{name_of(*compilation.plan(), launch),
                        launch.kind,
                        {},
                        launch.bytes.constant().value_or(0),
                        launch.flops.constant().value_or(0)};
  for (const int op : launch.ops) {
    std::string line = compilation.labels().line_of(op);
    if (!line.empty() && std::ranges::count(kernel.source_lines, line) == 0)
      kernel.source_lines.push_back(std::move(line));
  }
  return kernel;
}

/// Before it has run on CUDA, an epilogue that the library might absorb is taken to be absorbed.
std::int64_t launches_for(const Plan& plan, const Plan::Launch& launch) {
  const bool has_own_epilogue = launch.matmul && launch.kernel >= 0 &&
                                !launch.matmul->simple_epilogue && Target(plan.target).is_cuda();
  return has_own_epilogue ? 2 : 1;
}

/// All that needs no run.
Report::Steps describe_binding(const Compiled& compilation, const runtime::Binding& binding) {
  Report::Steps steps;
  steps.steps_per_call = binding.steps_per_call;
  steps.peak_bytes = static_cast<std::int64_t>(binding.temporary_bytes);
  for (const runtime::Binding::Launch& launch : binding.launches) {
    steps.kernels.push_back(describe_launch(compilation, launch));
    if (!launch.stages.empty()) {
      const runtime::cpu::BandLayout bands(*compilation.plan(), launch);
      steps.peak_bytes =
          std::max<std::int64_t>(steps.peak_bytes, binding.temporary_bytes + bands.scratch_bytes());
    }
    steps.launches += launch.repeats * launches_for(*compilation.plan(), *launch.plan);
  }
  steps.launches /= steps.steps_per_call;
  return steps;
}

Report::Steps describe_steps(const Bound& bound, const runtime::Timings::Record& times) {
  Report::Steps steps = describe_binding(*bound.code->compilation, bound.binding);
  steps.signature = bound.signature;
  steps.device = to_string(bound.code->executable.backend().device());
  steps.device_name = bound.code->executable.backend().name();
  steps.first_step_ms = times.first_step_ms / static_cast<double>(steps.steps_per_call);
  steps.step_ms = spread_of(times.steps, steps.steps_per_call);
  steps.call_ms = times.calls.quantile(0.5);
  if (times.launches) steps.launches = *times.launches / steps.steps_per_call;
  for (std::size_t i = 0; i < times.kernels.size(); ++i)
    steps.kernels[i].time_ms = spread_of(times.kernels[i]);
  return steps;
}

/// For code that has not run. What depends on a symbol is 0, and then a loop counts once.
Report::Steps describe_plan(const Compiled& compilation) {
  const Plan& plan = *compilation.plan();
  Report::Steps steps;
  if (plan.symbol_count == 0) {
    steps = describe_binding(compilation, runtime::bind_symbols(plan, {}));
  } else {
    for (const Plan::Launch& launch : plan.launches) {
      steps.kernels.push_back(describe_planned(compilation, launch));
      steps.launches += launches_for(plan, launch);
    }
  }
  steps.device = to_string(Target(plan.target).is_cuda() ? Device::cuda() : Device::cpu());
  steps.device_name = plan.target;
  return steps;
}

void add_runs(Report& report, const Bound& bound, const runtime::Timings::Record& times) {
  report.run_ms += times.first_step_ms + times.steps.total();
  report.total_steps += times.calls.count() * bound.binding.steps_per_call;
}

}  // namespace

Report::Kernel describe_launch(const Compiled& compilation,
                               const runtime::Binding::Launch& launch) {
  Report::Kernel kernel = describe_planned(compilation, *launch.plan);
  kernel.bytes = launch.bytes;
  kernel.flops = launch.flops;
  kernel.repeats = launch.repeats;
  return kernel;
}

CallKey::CallKey(const std::string& structure, Device device, Arrays arguments) {
  const auto append = [&](std::int64_t word) {
    const auto bytes = std::bit_cast<std::array<char, sizeof word>>(word);
    bytes_.append(bytes.begin(), bytes.end());
  };
  append(device.is_cpu() ? -1 : device.index());
  append(std::ssize(arguments));
  for (const runtime::Array* array : arguments) {
    append(static_cast<int>(array->dtype) | std::ssize(array->shape) << 8 |
           std::ssize(array->strides) << 16 | (array->is_number() ? 1 << 24 : 0));
    std::ranges::for_each(array->shape, append);
    std::ranges::for_each(array->strides, append);
  }
  bytes_.append(structure);
}

std::shared_ptr<const Bound> BoundCalls::find(const CallKey& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key.bytes());
  if (found == entries_.end()) return nullptr;
  Entry& entry = found->second;
  ++entry.calls;
  entry.last_call = ++clock_;
  if (latest_ != entry.bound->code->compilation) latest_ = entry.bound->code->compilation;
  return entry.bound;
}

std::shared_ptr<const Bound> BoundCalls::insert(const CallKey& key, Bound bound) {
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= kMaxEntries && !entries_.contains(key.bytes())) {
    // The half that was called last stays, so that newcomers have time to earn their place.
    const auto worth = [&](const auto& entry) {
      const bool is_recent = clock_ - entry.second.last_call < std::int64_t{kMaxEntries / 2};
      return std::tuple(is_recent, entry.second.calls, entry.second.last_call);
    };
    const auto least = std::ranges::min_element(entries_, {}, worth);
    add_runs(totals_, *least->second.bound, least->second.bound->timings->read());
    entries_.erase(least);
  }
  bound.name = totals_.name;
  Entry& entry = entries_[std::string(key.bytes())];
  if (entry.bound == nullptr) entry.bound = std::make_shared<Bound>(std::move(bound));
  ++entry.calls;
  entry.last_call = ++clock_;
  latest_ = entry.bound->code->compilation;
  return entry.bound;
}

void BoundCalls::note_compilation(std::shared_ptr<const Compiled> compilation, double trace_ms,
                                  const std::string& reason) {
  const std::lock_guard lock(mutex_);
  ++totals_.compilations;
  if (!reason.empty()) totals_.recompile_reasons.push_back(reason);
  totals_.phases_ms.trace += trace_ms;
  totals_.phases_ms.passes += compilation->phases().passes;
  totals_.phases_ms.codegen += compilation->phases().codegen;
  totals_.phases_ms.backend += compilation->phases().backend;
  totals_.phases_ms.load += compilation->phases().load;
  latest_ = std::move(compilation);
}

void BoundCalls::note_load(double ms) {
  const std::lock_guard lock(mutex_);
  totals_.phases_ms.load += ms;
}

std::shared_ptr<const Compiled> BoundCalls::latest() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

/// Most called first.
std::vector<BoundCalls::Entry> BoundCalls::finished_entries() {
  std::vector<Entry> entries;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, entry] : entries_) entries.push_back(entry);
  }
  for (const Entry& entry : entries) entry.bound->code->executable.backend().wait();
  std::ranges::sort(entries, std::greater(),
                    [](const Entry& entry) { return std::pair(entry.calls, entry.last_call); });
  return entries;
}

Report BoundCalls::report() {
  const std::vector<Entry> entries = finished_entries();
  std::unique_lock lock(mutex_);
  Report report = totals_;
  const std::shared_ptr<const Compiled> latest = latest_;
  lock.unlock();

  const auto [trace, passes, codegen, backend, load] = report.phases_ms;
  report.compile_ms = trace + passes + codegen + backend + load;
  if (latest == nullptr) return report;
  report.cache = latest->was_on_disk() ? "disk" : "miss";
  for (const auto& [array, where] : latest->captures()) {
    const std::string line = to_string(where);
    report.captures.push_back(runtime::describe(array.dtype, array.shape) +
                              (line.empty() ? "" : " at " + line));
  }
  for (const Entry& entry : entries) {
    const runtime::Timings::Record times = entry.bound->timings->read();
    report.signatures.push_back(describe_steps(*entry.bound, times));
    add_runs(report, *entry.bound, times);
  }
  report.steps = entries.empty() ? describe_plan(*latest) : report.signatures.front();
  return report;
}

void BoundCalls::reset_timings() {
  for (const Entry& entry : finished_entries()) entry.bound->timings->reset();
  const std::lock_guard lock(mutex_);
  for (auto& [key, entry] : entries_) entry.calls = 0;
  totals_.run_ms = 0;
  totals_.total_steps = 0;
}

}  // namespace jit::detail
