#include "runtime/loaded_plan.h"

#include "runtime/setup.h"

namespace jit::runtime {

std::string explain(const Mismatch& mismatch, const Labels& labels) {
  if (mismatch.input >= std::ssize(labels.inputs)) return "an output " + mismatch.text;
  if (mismatch.input >= 0) return labels.inputs[mismatch.input] + " " + mismatch.text;

  const std::string line = labels.line_of(mismatch.op);
  std::string text = mismatch.text + (line.empty() ? "" : " for " + line);
  for (const auto& [symbol, value] : mismatch.symbols)
    text += fmt::format("; s{} ({}) is {}", symbol, labels.symbols[symbol], value);
  return text;
}

LoadedPlan::LoadedPlan(const std::shared_ptr<const Plan>& plan, const Labels& labels, Device device,
                       std::vector<Array> given)
    : captures(run_setup(plan, backend_for(device), std::move(given))),
      executable(plan, backend_for(device), captures) {
  free_packed_sources(*plan, captures);
  auto lines = std::make_shared<std::vector<std::string>>();
  for (const Plan::Check& check : plan->checks) lines->push_back(labels.line_of(check.op));
  executable.set_check_lines(std::move(lines));
}

std::variant<Binding, Mismatch> LoadedPlan::bind(std::span<const Array* const> arguments) const {
  std::vector<const Array*> all(arguments.begin(), arguments.end());
  for (const Array& capture : captures) all.push_back(&capture);
  return runtime::bind(executable.plan(), all);
}

}  // namespace jit::runtime
