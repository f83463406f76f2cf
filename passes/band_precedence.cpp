#include "passes/band_precedence.h"

namespace jit::passes {

int BandPrecedence::add_kernel() {
  bands_.push_back(-1);
  stages_.add_kernel();
  return launches_.add_kernel();
}

void BandPrecedence::join(int kernel, int band) {
  if (band < 0 || bands_[kernel] == band) return;
  bands_[kernel] = band;
  // What already waits for the kernel now waits for the band.
  if (!leaders_.try_emplace(band, kernel).second) launches_.require(leader_of(kernel), kernel);
}

void BandPrecedence::require(int earlier, int later) {
  if (leader_of(earlier) == leader_of(later)) return stages_.require(earlier, later);
  launches_.require(leader_of(earlier), leader_of(later));
}

bool BandPrecedence::may_depend(int kernel, int other) const {
  if (leader_of(kernel) == leader_of(other)) return stages_.may_depend(kernel, other);
  return launches_.may_depend(leader_of(kernel), leader_of(other));
}

std::vector<int> BandPrecedence::running_order(std::vector<Overwrite> overwrites) {
  if (leaders_.empty()) return launches_.running_order(overwrites);
  for (auto& [writer, is_eager, readers] : overwrites) {
    writer = leader_of(writer);
    for (int& reader : readers) reader = leader_of(reader);
  }
  std::vector<std::vector<int>> led_by(bands_.size());
  for (const int kernel : stages_.running_order({})) led_by[leader_of(kernel)].push_back(kernel);
  std::vector<int> order;
  for (const int leader : launches_.running_order(overwrites))
    llvm::append_range(order, led_by[leader]);
  return order;
}

}  // namespace jit::passes
