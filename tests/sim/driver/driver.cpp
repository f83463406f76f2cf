#include "sim/driver/driver.h"

#include <pthread.h>

#include <atomic>
#include <ctime>

namespace fusejit::sim {
namespace {

Driver* new_driver() {
  const auto in_child = [] {
    driver().forked = driver().initialized;
    driver().mutex.unlock();
  };
  pthread_atfork([] { driver().mutex.lock(); }, [] { driver().mutex.unlock(); }, in_child);
  return new Driver;
}

void check_preconditions(Needs needs) {
  if (host_thread().runs_user_destructors) {
    refuse(CUDA_ERROR_NOT_PERMITTED, "a user object's destructor must not call CUDA");
  }
  if (needs == Needs::kNothing) return;
  if (driver().forked) throw Error{CUDA_ERROR_NOT_INITIALIZED};
  if (!driver().initialized) refuse(CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
  if (needs == Needs::kHealth && driver().sticky_error != CUDA_SUCCESS)
    throw Error{driver().sticky_error};
}

// A real driver runs them on a thread of its own. Waiting for that thread keeps tests repeatable,
// but the wait must end, since a destructor may want a lock that the caller holds.
void run_user_destructors(std::vector<Action> destructors) {
  constexpr int patience_seconds = 2;
  const auto run_all = [](void* argument) -> void* {
    const std::unique_ptr<std::vector<Action>> owned(static_cast<std::vector<Action>*>(argument));
    host_thread().runs_user_destructors = true;
    for (const Action& destroy : *owned) destroy();
    return nullptr;
  };
  pthread_t thread;
  if (pthread_create(&thread, nullptr, run_all, new std::vector(std::move(destructors))) != 0) {
    const std::lock_guard lock(driver().mutex);
    return report_fault("cannot start a thread for user objects' destructors");
  }
  const timespec deadline = {std::time(nullptr) + patience_seconds, 0};
  if (pthread_timedjoin_np(thread, nullptr, &deadline) != 0) pthread_detach(thread);
}

}  // namespace

// Never destroyed: programs call in from their static destructors.
Driver& driver() {
  static Driver* const instance = new_driver();
  return *instance;
}

HostThread& host_thread() {
  static std::atomic<ThreadId> last_id = 0;
  thread_local HostThread thread = {.id = ++last_id};
  return thread;
}

CUresult call(Needs needs, const std::function<void()>& body, const char* name) {
  std::unique_lock lock(driver().mutex);
  CUresult result = CUDA_SUCCESS;
  try {
    check_preconditions(needs);
    body();
    if (needs >= Needs::kHealth) result = driver().sticky_error;
  } catch (const Error& error) {
    if (!error.cause.empty()) report_fault(fmt::format("{}: {}", name, error.cause));
    result = error.code;
  }
  std::vector<Action> destructors = std::exchange(driver().due_destructors, {});
  lock.unlock();
  if (!destructors.empty()) run_user_destructors(std::move(destructors));
  return result;
}

Device& find_device(CUdevice ordinal) {
  if (ordinal < 0 || ordinal >= std::ssize(driver().devices))
    throw Error{CUDA_ERROR_INVALID_DEVICE};
  return driver().devices[ordinal];
}

Context& find_context(CUcontext handle) {
  Context& context = driver().contexts.at(handle);
  if (context.references == 0)
    refuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the primary context is not retained");
  return context;
}

CUcontext current_context() {
  const HostThread& thread = host_thread();
  if (thread.depth == 0) refuse(CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
  CUcontext handle = thread.context_stack[thread.depth - 1];
  find_context(handle);
  return handle;
}

Device& device_of(CUcontext context) { return find_device(driver().contexts.at(context).device); }

void require(bool condition, std::string_view requirement) {
  if (!condition) refuse(CUDA_ERROR_INVALID_VALUE, "{}", requirement);
}

}  // namespace fusejit::sim
