// Streams and events.
#include <algorithm>

#include "sim/driver/ordering.h"

namespace fusejit::sim {
namespace {

void do_nothing() {}

// For an event that was last recorded by a capturing stream.
Capture& capture_of(const Event& event) {
  const auto capture = std::ranges::find(driver().captures, event.capture_id, &Capture::id);
  if (capture == driver().captures.end()) {
    refuse(CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capture that has ended");
  }
  return *capture;
}

// For the host to wait on or ask about.
const Event& observable_event(CUevent handle) {
  const Event& event = driver().events.at(handle);
  if (event.capture_id != 0) {
    invalidate(capture_of(event), CUDA_ERROR_CAPTURED_EVENT,
               "the event was recorded by a capturing stream");
  }
  check_safe_during_capture();
  return event;
}

// What the host waits on or asks about. For the legacy stream it includes the blocking streams.
std::vector<TaskId> work_of(CUstream handle) {
  const Stream& stream = find_stream(handle);
  check_not_capturing(stream);
  check_safe_during_capture();
  return stream.kind == Stream::Kind::kLegacy ? dependencies(stream) : std::vector{stream.last};
}

void check_done(TaskId task) {
  if (driver().work.is_pending(task)) throw Error{CUDA_ERROR_NOT_READY};
}

int64_t time_of(CUevent handle) {
  const Event& event = observable_event(handle);
  if (!event.timed || event.nanoseconds == nullptr) {
    refuse(CUDA_ERROR_INVALID_HANDLE, "the event has no timing, or was never recorded");
  }
  check_done(event.task);
  return *event.nanoseconds;
}

// A stream that waits on a captured event joins that capture.
void join(Stream& stream, Capture& capture) {
  if (stream.capture == &capture) return;
  if (stream.capture != nullptr) {
    stream.capture->invalidated = true;
    invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, "the stream is in another capture");
  }
  if (stream.kind == Stream::Kind::kLegacy) {
    invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
               "the legacy stream cannot join a capture");
  }
  stream.capture = &capture;
  capture.streams.push_back(&stream);
}

}  // namespace

extern "C" {

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return call(Needs::kHealth, [&] {
    require(flags == CU_STREAM_DEFAULT || flags == CU_STREAM_NON_BLOCKING, "unknown flags");
    const auto kind =
        flags == CU_STREAM_DEFAULT ? Stream::Kind::kBlocking : Stream::Kind::kNonBlocking;
    CUstream& result = output(stream);
    result = driver().streams.add({current_context(), kind});
  });
}

// Its work stays queued.
CUresult cuStreamDestroy(CUstream stream) {
  return call(Needs::kCleanUp, [&] {
    check_not_capturing(driver().streams.at(stream));
    driver().streams.remove(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return call(Needs::kHealth, [&] { wait_for(work_of(stream)); });
}

CUresult cuStreamQuery(CUstream stream) {
  return call(Needs::kHealth, [&] { std::ranges::for_each(work_of(stream), check_done); });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return call(Needs::kInit, [&] { output(context) = find_stream(stream).context; });
}

CUresult cuStreamWaitEvent(CUstream stream_handle, CUevent event_handle, unsigned flags) {
  return call(Needs::kHealth, [&] {
    require(flags == CU_EVENT_WAIT_DEFAULT, "only the default flags are simulated");
    Stream& stream = find_stream(stream_handle);
    const Event& event = driver().events.at(event_handle);
    if (event.capture_id != 0) {
      join(stream, capture_of(event));
    } else if (stream.capture != nullptr && event.task != 0) {
      invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                 "a capturing stream waits on an event from outside");
    }
    enqueue(stream, do_nothing, event.task);
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return call(Needs::kHealth, [&] {
    require((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0, "unknown flags");
    CUevent& result = output(event);
    result = driver().events.add({current_context(), (flags & CU_EVENT_DISABLE_TIMING) == 0});
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call(Needs::kCleanUp, [&] { driver().events.remove(event); });
}

CUresult cuEventRecord(CUevent event_handle, CUstream stream_handle) {
  return call(Needs::kHealth, [&] {
    Event& event = driver().events.at(event_handle);
    Stream& stream = find_stream(stream_handle);
    if (event.context != stream.context) {
      refuse(CUDA_ERROR_INVALID_HANDLE, "the event and the stream belong to different contexts");
    }
    const auto time = std::make_shared<int64_t>();
    event.task = enqueue(stream, [time] { *time = driver().nanoseconds; });
    event.capture_id = stream.capture == nullptr ? 0 : stream.capture->id;
    event.nanoseconds = time;
  });
}

CUresult cuEventQuery(CUevent event) {
  return call(Needs::kHealth, [&] { check_done(observable_event(event).task); });
}

CUresult cuEventSynchronize(CUevent event) {
  return call(Needs::kHealth, [&] { wait_for({observable_event(event).task}); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call(Needs::kHealth, [&] {
    output(milliseconds) = static_cast<float>(time_of(end) - time_of(start)) * 1e-6F;
  });
}

}  // extern "C"

}  // namespace fusejit::sim
