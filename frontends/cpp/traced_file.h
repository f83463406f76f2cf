#pragma once

#include <span>
#include <string>

#include "frontends/cpp/tracer.h"

// A `traced` dump as a file. It holds the values of small captures, so that it runs by itself;
// large ones become inputs.

namespace jit::detail {

void attach_small_captures(const ir::Graph& graph, std::span<const Capture> captures);
Recording read_traced(const std::string& path);

}  // namespace jit::detail
