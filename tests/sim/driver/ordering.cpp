#include "sim/driver/ordering.h"

namespace fusejit::sim {
namespace {

constexpr int64_t kTaskNanoseconds = 1000;

Stream& legacy_stream(CUcontext handle) {
  std::optional<Stream>& stream = find_context(handle).legacy_stream;
  if (!stream) stream = Stream{handle, Stream::Kind::kLegacy};
  return *stream;
}

}  // namespace

Stream& find_stream(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) return legacy_stream(current_context());
  if (handle != CU_STREAM_PER_THREAD) return driver().streams.at(handle);
  const Stream fresh = {current_context(), Stream::Kind::kBlocking};
  return find_context(fresh.context)
      .per_thread_streams.try_emplace(host_thread().id, fresh)
      .first->second;
}

Stream& find_current_stream(CUstream handle) {
  Stream& stream = find_stream(handle);
  if (stream.context != current_context()) {
    refuse(CUDA_ERROR_INVALID_HANDLE, "the stream belongs to a context that is not current");
  }
  return stream;
}

TaskId enqueue(Stream& stream, Action action, TaskId also_after) {
  if (Capture* capture = stream.capture) {
    if (capture->invalidated) throw Error{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED};
    stream.last_captured =
        capture->work.add(stream.context, {stream.last_captured, also_after}, std::move(action));
    return stream.last_captured;
  }
  check_not_capturing(stream);
  std::vector<TaskId> after = dependencies(stream);
  after.push_back(also_after);
  const TaskId task = driver().work.add(stream.context, std::move(after), std::move(action));

  std::vector<TaskId>& blocking_work = find_context(stream.context).blocking_work;
  if (stream.kind == Stream::Kind::kLegacy) {
    blocking_work.clear();
  } else if (stream.kind == Stream::Kind::kBlocking) {
    std::erase_if(blocking_work,
                  [&](TaskId id) { return id == stream.last || !driver().work.is_pending(id); });
    blocking_work.push_back(task);
  }
  return stream.last = task;
}

std::vector<TaskId> dependencies(const Stream& stream) {
  std::vector<TaskId> tasks;
  if (stream.kind == Stream::Kind::kLegacy) tasks = find_context(stream.context).blocking_work;
  if (stream.kind == Stream::Kind::kBlocking) tasks = {legacy_stream(stream.context).last};
  tasks.push_back(stream.last);
  return tasks;
}

void wait_for(std::vector<TaskId> goals) {
  ++driver().counters.waits;
  for (const Action& action : driver().work.take(std::move(goals))) {
    if (driver().sticky_error != CUDA_SUCCESS) return;
    driver().nanoseconds += kTaskNanoseconds;
    try {
      action();
    } catch (const Error& error) {
      if (!error.cause.empty()) report_fault(error.cause);
      driver().sticky_error = error.code;
    }
  }
}

void wait_for_context(CUcontext context) { wait_for(driver().work.tasks_of(context)); }

Capture* implied_capture(const Stream& stream) {
  if (stream.kind != Stream::Kind::kLegacy) return nullptr;
  for (Capture& capture : driver().captures) {
    for (const Stream* member : capture.streams) {
      if (member->context == stream.context && member->kind == Stream::Kind::kBlocking)
        return &capture;
    }
  }
  return nullptr;
}

void invalidate(Capture& capture, CUresult code, std::string_view cause) {
  capture.invalidated = true;
  refuse(code, "{}; the capture is invalidated", cause);
}

void check_safe_during_capture() {
  const HostThread& thread = host_thread();
  if (thread.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (Capture& capture : driver().captures) {
    const bool forbids = capture.thread == thread.id
                             ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
                             : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                   thread.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbids) {
      invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                 "during a capture this call needs the relaxed mode");
    }
  }
}

void check_not_capturing(const Stream& stream) {
  if (stream.capture != nullptr) {
    invalidate(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
  }
  if (Capture* capture = implied_capture(stream)) {
    invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
               "the legacy stream would depend on a capturing stream");
  }
}

void check_not_capturing(CUcontext context) {
  for (const Capture& capture : driver().captures) {
    for (const Stream* member : capture.streams) {
      if (member->context == context) check_not_capturing(*member);
    }
  }
}

}  // namespace fusejit::sim
