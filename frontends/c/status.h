#pragma once

#include <functional>
#include <string>

#include <jit/error.h>
#include <jit/runtime.h>

namespace jit::c {

/// An error whose status is settled.
class Refusal : public Error {
 public:
  Refusal(fusejit_status status, const std::string& message) : Error(message), status(status) {}

  fusejit_status status;
};

/// Runs `action`, and gives `status` to the errors in it that do not tell their own.
void with_status(fusejit_status status, const std::function<void()>& action);

/// The same, but the error becomes the result and this thread's latest.
fusejit_status guarded(fusejit_status status, const std::function<void()>& action) noexcept;

}  // namespace jit::c
