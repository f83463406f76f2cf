#include "frontends/c/status.h"

#include <array>
#include <cstdio>

#include "runtime/exported/choice.h"
#include "runtime/exported/file.h"

namespace jit::c {
namespace {

// No destructor, so it needs no memory and is there as long as the thread.
constinit thread_local std::array<char, 4096> last_error{};

fusejit_status note(fusejit_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

}  // namespace

void with_status(fusejit_status status, const std::function<void()>& action) {
  try {
    action();
  } catch (const Refusal&) {
    throw;
  } catch (const runtime::exported::BadFile& error) {
    throw Refusal(FUSEJIT_BAD_FILE, error.what());
  } catch (const runtime::exported::NewerFormat& error) {
    throw Refusal(FUSEJIT_NEWER_FORMAT, error.what());
  } catch (const runtime::exported::UnsupportedMachine& error) {
    throw Refusal(FUSEJIT_UNSUPPORTED_MACHINE, error.what());
  } catch (const runtime::IndexError& error) {
    throw Refusal(FUSEJIT_INDEX_OUT_OF_RANGE, error.what());
  } catch (const Error& error) {
    throw Refusal(status, error.what());
  }
}

fusejit_status guarded(fusejit_status status, const std::function<void()>& action) noexcept {
  try {
    with_status(status, action);
    return FUSEJIT_OK;
  } catch (const Refusal& refusal) {
    return note(refusal.status, refusal.what());
  } catch (const std::bad_alloc&) {
    return note(FUSEJIT_DEVICE_ERROR, "out of memory on the host");
  } catch (const std::exception& error) {
    return note(FUSEJIT_INTERNAL_ERROR, error.what());
  }
}

}  // namespace jit::c

const char* fusejit_last_error() { return jit::c::last_error.data(); }
