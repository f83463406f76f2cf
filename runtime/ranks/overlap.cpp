#include "runtime/ranks/overlap.h"

namespace jit::runtime::ranks {

void run_overlapped(const Binding& binding, Addresses buffers, Transfers& transfers,
                    const LaunchAction& launch, const CopyAction& copy) {
  struct Pending {
    std::size_t number;
    const Binding::Launch* launch;
  };
  std::vector<Pending> pending;
  std::size_t started = 0;
  // Position -1 comes before every launch, as a loop's next pass does, and so finishes them all.
  const auto reach = [&](int position) {
    std::erase_if(pending, [&](const Pending& each) {
      const bool is_due =
          position <= each.launch->position || position >= each.launch->plan->collective->until;
      if (is_due) transfers.finish(each.number);
      return is_due;
    });
  };
  run_sequence(
      binding, buffers,
      [&](const Binding::Launch& next, Addresses current) {
        reach(next.position);
        launch(next, current);
        if (next.plan->collective) pending.push_back({started++, &next});
        transfers.advance();
      },
      [&](std::uint64_t to, std::uint64_t from, std::size_t bytes) {
        reach(-1);
        copy(to, from, bytes);
      });
  reach(-1);
}

}  // namespace jit::runtime::ranks
