#pragma once

#include <map>
#include <memory>
#include <string>

#include "frontends/cpp/invoke.h"

namespace jit::detail {

/// All that decides which code a call runs, and at which sizes.
class CallKey {
 public:
  CallKey(const std::string& structure, Device device, Arrays arguments);
  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  SmallVector<char> bytes_;
};

/// Without its time.
Report::Kernel describe_launch(const Compiled& compilation, const runtime::Binding::Launch& launch);

/// The memory cache of a function or a program, and the source of its report. It keeps a bounded
/// number of bindings: one that is dropped loses its timings, and costs microseconds to make again.
class BoundCalls {
 public:
  explicit BoundCalls(const std::string& name) { totals_.name = name; }

  /// Null on a miss.
  std::shared_ptr<const Bound> find(const CallKey& key);
  std::shared_ptr<const Bound> insert(const CallKey& key, Bound bound);

  /// `reason` is empty for the first.
  void note_compilation(std::shared_ptr<const Compiled> compilation, double trace_ms,
                        const std::string& reason);
  void note_load(double ms);

  /// Null before the first compilation.
  std::shared_ptr<const Compiled> latest();

  Report report();
  void reset_timings();

 private:
  struct Entry {
    std::shared_ptr<const Bound> bound;
    std::int64_t calls = 0;
    std::int64_t last_call = 0;
  };

  std::vector<Entry> finished_entries();

  os::Mutex mutex_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::int64_t clock_ = 0;
  std::shared_ptr<const Compiled> latest_;
  Report totals_;  // its name, what concerns compiling, and the runs of dropped entries
};

}  // namespace jit::detail
