#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "runtime/binding.h"
#include "runtime/index_checks.h"
#include "runtime/pool.h"
#include "runtime/timings.h"

namespace jit::runtime {

/// A Plan's kernels, loaded on one device.
class Code {
 public:
  virtual ~Code() = default;
};

/// Follows the launches of one step, for a profiler.
class Watcher : public std::enable_shared_from_this<Watcher> {
 public:
  /// By the device's clock, from the start of the step's first timed launch.
  struct Interval {
    double start_ms;
    double ms;
  };

  virtual ~Watcher() = default;

  /// If not, the device may replay a graph, and call none of the others.
  virtual bool wants_times() const = 0;
  /// On the caller's thread, around each launch: while it runs, or while it is handed to a device
  /// that is not synchronous. Such a device times the launch if `begin` returns true.
  virtual bool begin(const Binding::Launch& launch) = 0;
  virtual void end() = 0;
  /// Gets those times, in order, on any thread, and before a later `wait` returns. It is not called
  /// for a step that the caller captures.
  virtual void deliver(std::span<const Interval> launches) = 0;
};

/// One run of a Plan.
struct Step {
  const std::shared_ptr<const Code>& code;
  const Binding& binding;
  /// For each of the Plan's buffers, its address or its value.
  std::span<const std::uint64_t> buffers;
  /// Who owns that memory, for a device that must keep it past the call.
  std::span<const Array* const> inputs;
  std::span<const Array> outputs;
  const std::shared_ptr<Storage>& temporaries;
  const std::shared_ptr<Timings>& timings;
  /// Null if the Plan has none.
  const std::shared_ptr<const IndexChecks>& checks;
  /// Mostly null.
  Watcher* watcher = nullptr;
};

/// Host memory from which a device copies while the host goes on. One thread at a time may use it.
class Staging {
 public:
  virtual ~Staging() = default;

  /// The memory, to be filled. It sleeps until the latest upload has read it.
  virtual std::byte* claim() = 0;
  /// Has the device fill these dense arrays, whose values lie end to end in the memory.
  virtual void upload(std::span<const Array> arrays) = 0;
};

/// A device. Its work takes effect in the order in which it was given, so a block may be reused as
/// soon as it is released.
class Backend {
 public:
  virtual ~Backend() = default;

  Device device() const { return device_; }
  virtual std::string name() const = 0;
  /// What to compile for this device.
  virtual Target target() const = 0;

  virtual Pool& pool() = 0;
  /// From the pool. Fails if there is no memory.
  void* allocate(std::size_t bytes);
  /// Fails unless kernels can use `address` for elements of `dtype`.
  virtual void check_borrowed(const void* address, DType dtype) = 0;

  /// Both return when the host's memory may be touched again.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  /// Within the device, in its order. The ranges do not overlap.
  virtual void copy(void* to, const void* from, std::size_t bytes) { upload(to, from, bytes); }
  /// Null if the device's memory is the host's.
  virtual std::unique_ptr<Staging> staging(std::size_t /*bytes*/) { return nullptr; }

  /// Fails if the Plan is for another target. `constants` are the values of its last inputs.
  virtual std::shared_ptr<const Code> load(const Plan& plan, std::span<const Array> constants) = 0;
  /// Whether the step has finished when `run` returns. If not, the device times it.
  virtual bool is_synchronous() const = 0;
  virtual void run(const Step& step) = 0;
  /// For a Plan's setup, whose results later steps rely on, even if the caller is now capturing.
  virtual void run_once(const Step& step) { run(step); }

  /// Zeroed, and in memory that both kernels and the host can touch.
  virtual std::shared_ptr<IndexReport[]> index_reports(std::size_t count) {
    return std::make_shared<IndexReport[]>(count);
  }
  /// Throws if `array` depends on an index that was out of range, and waits if it must to find out.
  /// A synchronous device has thrown from `run` instead.
  virtual void check_indices(const Array& /*array*/) {}

  /// Waits for all work, and delivers its timings.
  virtual void wait() = 0;
  /// Waits, for destructors: an error is left for the next `wait` to report.
  virtual void drain() noexcept = 0;

 protected:
  explicit Backend(Device device) : device_(device) {}
  /// What to tell the user about this device's memory when it has run out.
  virtual std::string memory_advice() = 0;

 private:
  Device device_;
};

/// Starts the device on first use. Fails with what is missing.
std::shared_ptr<Backend> backend_for(Device device);

/// Has each started device's pool keep at most `limit` bytes.
void trim_pools(std::size_t limit);

}  // namespace jit::runtime
