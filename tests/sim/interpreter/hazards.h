// Mistakes that hardware lets pass with an unpredictable result. The kernel goes on.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "sim/interpreter/launch.h"
#include "sim/interpreter/thread.h"

namespace fusejit::sim {

enum class Hazard { kNeverWritten, kRace, kMissedBarrier, kAbsentLane };

class Hazards {
 public:
  explicit Hazards(const Launch& launch) : launch_(launch) {}

  // Reports only a launch's first of each kind, as thousands of threads repeat a mistake.
  void report(Hazard hazard, const Thread& thread, std::string_view cause);

  // Adds the kernel, the thread and its instruction to a cause.
  std::string locate(const Thread& thread, std::string_view cause) const;

 private:
  const Launch& launch_;
  std::set<Hazard> reported_;
};

}  // namespace fusejit::sim
