// Names and descriptions of the errors that this driver gives.
#include "sim/driver/driver.h"

namespace fusejit::sim {
namespace {

struct Description {
  CUresult code;
  const char* name;
  const char* text;
};

#define DESCRIBE(error, text) {CUDA_ERROR_##error, "CUDA_ERROR_" #error, text}

constexpr Description kDescriptions[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    DESCRIBE(INVALID_VALUE, "invalid argument"),
    DESCRIBE(OUT_OF_MEMORY, "out of memory"),
    DESCRIBE(NOT_INITIALIZED, "the driver is not initialized"),
    DESCRIBE(DEINITIALIZED, "the driver is shutting down"),
    DESCRIBE(STUB_LIBRARY, "the driver is a stub"),
    DESCRIBE(NO_DEVICE, "there is no device"),
    DESCRIBE(INVALID_DEVICE, "there is no such device"),
    DESCRIBE(INVALID_IMAGE, "invalid module image"),
    DESCRIBE(INVALID_CONTEXT, "invalid context"),
    DESCRIBE(NO_BINARY_FOR_GPU, "the module has no code for this device"),
    DESCRIBE(INVALID_PTX, "the PTX does not compile"),
    DESCRIBE(UNSUPPORTED_PTX_VERSION, "the PTX is too new for the driver"),
    DESCRIBE(INVALID_HANDLE, "invalid handle"),
    DESCRIBE(ILLEGAL_STATE, "the object is in the wrong state"),
    DESCRIBE(NOT_FOUND, "there is no such symbol"),
    DESCRIBE(NOT_READY, "the work is not finished"),
    DESCRIBE(ILLEGAL_ADDRESS, "a kernel used an illegal address"),
    DESCRIBE(LAUNCH_OUT_OF_RESOURCES, "the launch needs too many resources"),
    DESCRIBE(LAUNCH_TIMEOUT, "a kernel did not finish"),
    DESCRIBE(CONTEXT_IS_DESTROYED, "the context was destroyed"),
    DESCRIBE(ILLEGAL_INSTRUCTION, "a kernel ran an illegal instruction"),
    DESCRIBE(MISALIGNED_ADDRESS, "a kernel used a misaligned address"),
    DESCRIBE(LAUNCH_FAILED, "a kernel failed"),
    DESCRIBE(NOT_PERMITTED, "the call is not permitted"),
    DESCRIBE(NOT_SUPPORTED, "the call is not supported"),
    DESCRIBE(STREAM_CAPTURE_UNSUPPORTED, "the call is not permitted during a capture"),
    DESCRIBE(STREAM_CAPTURE_INVALIDATED, "an earlier error invalidated the capture"),
    DESCRIBE(STREAM_CAPTURE_MERGE, "the call would merge two captures"),
    DESCRIBE(STREAM_CAPTURE_UNMATCHED, "the capture began on another stream"),
    DESCRIBE(STREAM_CAPTURE_UNJOINED, "the capture has work that was not joined"),
    DESCRIBE(STREAM_CAPTURE_ISOLATION, "the capture would depend on work outside it"),
    DESCRIBE(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capture"),
    DESCRIBE(CAPTURED_EVENT, "the event was recorded in a capture"),
    DESCRIBE(STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread"),
    DESCRIBE(UNKNOWN, "unknown error"),
};

const Description& describe(CUresult code) {
  for (const Description& description : kDescriptions) {
    if (description.code == code) return description;
  }
  throw Error{CUDA_ERROR_INVALID_VALUE};
}

}  // namespace

extern "C" {

CUresult cuGetErrorName(CUresult code, const char** name) {
  return call(Needs::kNothing, [&] {
    output(name) = nullptr;
    *name = describe(code).name;
  });
}

CUresult cuGetErrorString(CUresult code, const char** text) {
  return call(Needs::kNothing, [&] {
    output(text) = nullptr;
    *text = describe(code).text;
  });
}

}  // extern "C"

}  // namespace fusejit::sim
