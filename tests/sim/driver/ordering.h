// When work runs: the order within and between streams, waiting, and what a capture forbids.
#pragma once

#include "sim/driver/driver.h"

namespace fusejit::sim {

// The default streams are those of the current context.
Stream& find_stream(CUstream handle);

// Like find_stream, for a call that adds work: the stream's context must be the current one.
Stream& find_current_stream(CUstream handle);

// Defers the action, or records it if the stream is capturing.
TaskId enqueue(Stream& stream, Action action, TaskId also_after = 0);

// What the stream's next task would have to follow.
std::vector<TaskId> dependencies(const Stream& stream);

// Runs the goals and what they depend on, and nothing else. A fault sets the sticky error.
void wait_for(std::vector<TaskId> goals);
void wait_for_context(CUcontext context);

// The capture that a use of the legacy stream would depend on, or null.
Capture* implied_capture(const Stream& stream);

[[noreturn]] void invalidate(Capture& capture, CUresult code, std::string_view cause);

// For calls that allocate, free, wait or query: the capture modes say whether this thread may.
void check_safe_during_capture();

// For calls that no mode allows while the stream, or any stream of the context, is capturing.
void check_not_capturing(const Stream& stream);
void check_not_capturing(CUcontext context);

}  // namespace fusejit::sim
