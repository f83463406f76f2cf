// The linker sends here every registration of a destructor in the shared library, LLVM's and MLIR's
// included, so that the user's own static and thread-local destructors may still compile.

#include <pthread.h>

#include <memory>

namespace {

struct Deferred {
  void (*destructor)(void*);
  void* object;
  Deferred* earlier;
};

void run_deferred(void* latest) {
  for (auto* next = static_cast<Deferred*>(latest); next != nullptr;) {
    const std::unique_ptr<Deferred> entry(next);
    entry->destructor(entry->object);
    next = entry->earlier;
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses the names

/// Static objects are never destroyed.
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}

/// Thread-local ones go with a pthread key, which is after all of the user's.
extern "C" int __wrap___cxa_thread_atexit(void (*destructor)(void*), void* object,
                                          void* /*library*/) {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, run_deferred);
    return created;
  }();
  return pthread_setspecific(
      key, new Deferred{destructor, object, static_cast<Deferred*>(pthread_getspecific(key))});
}

// NOLINTEND(bugprone-reserved-identifier)
