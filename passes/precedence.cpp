#include "passes/precedence.h"

#include <numeric>

namespace jit::passes {
namespace {

// Bounds the search for cycles, which keeps the planner linear. Giving up only costs a launch.
constexpr std::size_t kMaxSearch = 256;

}  // namespace

int Precedence::add_kernel() {
  kernels_.emplace_back();
  return static_cast<int>(kernels_.size()) - 1;
}

void Precedence::require(int earlier, int later) {
  if (kernels_[later].before.insert(earlier)) kernels_[earlier].after.push_back(later);
}

bool Precedence::may_depend(int kernel, int other) const {
  if (kernels_[other].after.empty()) return kernel == other;
  llvm::SmallSetVector<int, 16> found;
  found.insert(kernel);
  for (std::size_t next = 0; next < found.size() && found.size() < kMaxSearch; ++next)
    found.insert_range(kernels_[found[next]].before);
  return found.contains(other) || found.size() >= kMaxSearch;
}

std::vector<int> Precedence::running_order(std::span<const Overwrite> overwrites) {
  std::vector<bool> is_eager(kernels_.size());
  for (const auto& [writer, hurries, readers] : overwrites) {
    is_eager[writer] = hurries;
    for (const int reader : readers) {
      if (!may_depend(reader, writer)) require(reader, writer);
    }
  }

  // Depth first from the consumers.
  std::vector<int> order;
  std::vector<std::size_t> done_before(kernels_.size());
  std::vector<bool> is_done(kernels_.size());
  std::vector<int> stack(kernels_.size());
  std::iota(stack.begin(), stack.end(), 0);
  const auto is_ready = [&](int k) { return done_before[k] == kernels_[k].before.size(); };
  while (!stack.empty()) {
    const int kernel = stack.back();
    if (!is_ready(kernel)) {
      llvm::append_range(stack, kernels_[kernel].before);
      continue;
    }
    stack.pop_back();
    if (is_done[kernel]) continue;
    is_done[kernel] = true;
    order.push_back(kernel);
    for (const int later : kernels_[kernel].after) {
      ++done_before[later];
      if (is_eager[later] && is_ready(later)) stack.push_back(later);
    }
  }
  return order;
}

}  // namespace jit::passes
