#include "sim/fault.h"

#include <cstdio>

namespace fusejit::sim {
namespace {

std::vector<std::string>& untaken_faults() {
  static auto* faults = new std::vector<std::string>;  // the exit check outlives destructors
  return *faults;
}

}  // namespace

void report_fault(const std::string& fault) {
  fmt::print(stderr, "simulated GPU: {}\n", fault);
  untaken_faults().push_back(fault);
}

std::vector<std::string> take_faults() { return std::exchange(untaken_faults(), {}); }

}  // namespace fusejit::sim
