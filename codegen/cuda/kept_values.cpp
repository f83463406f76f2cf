#include "codegen/cuda/kept_values.h"

#include <algorithm>
#include <map>

#include "codegen/cuda/survey.h"

namespace jit::codegen::cuda {
namespace {

std::vector<bool> comes_from_memory(const Kernel& kernel, const Schedule& schedule) {
  std::vector<bool> result(kernel.body.size());
  for (std::size_t i = 0; i < result.size(); ++i) {
    const auto does = [&](int operand) { return operand >= 0 && result[operand]; };
    result[i] = schedule.varies[i] && (kernel.body[i].prim == Prim::load ||
                                       std::ranges::any_of(kernel.body[i].operands, does));
  }
  return result;
}

}  // namespace

std::vector<int> results_of(const Kernel& kernel, const Schedule& schedule, std::size_t pass) {
  std::vector<int> results;
  if (pass + 1 == schedule.passes.size()) results = operands_of(element_stores(kernel));
  for (const int i : schedule.passes[pass].reductions)
    results.push_back(kernel.body[i].operands[0]);
  return results;
}

KeptValues kept_values(const Kernel& kernel, const Schedule& schedule) {
  const std::size_t passes = schedule.passes.size();
  KeptValues kept{.taken = std::vector<std::vector<int>>(passes), .all = {}};
  if (kernel.kind == Kernel::Kind::sweep) return kept;

  const std::vector<bool> is_worth_keeping = comes_from_memory(kernel, schedule);
  std::map<int, std::size_t> made_in;
  std::map<int, std::size_t> last_taken_in;
  for (std::size_t pass = 0; pass < passes; ++pass) {
    std::vector<bool> is_needed(kernel.body.size());
    for (const int i : results_of(kernel, schedule, pass)) is_needed[i] = true;
    for (int i = static_cast<int>(is_needed.size()); i-- > 0;) {
      if (!is_needed[i] || !is_worth_keeping[i]) continue;
      if (!made_in.emplace(i, pass).second) {
        kept.taken[pass].push_back(i);
        last_taken_in[i] = pass;
        continue;
      }
      for (const int operand : kernel.body[i].operands) {
        if (operand >= 0) is_needed[operand] = true;
      }
    }
  }

  std::vector<int> registers(passes);
  for (const auto& [i, last] : last_taken_in) {
    kept.all.push_back(i);
    for (std::size_t pass = made_in.at(i); pass < last; ++pass)
      registers[pass] += itemsize(kernel.body[i].dtype) == 8 ? 2 : 1;
  }
  kept.registers = std::ranges::max(registers);
  return kept;
}

}  // namespace jit::codegen::cuda
