// What cuModuleLoadData is given: a CUBIN built with -lineinfo, or PTX text.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace fusejit::sim {

// What ptxas recorded about a kernel's machine code.
struct Resources {
  int registers = 0;
  int local_bytes = 0;  // a thread's stack frame, spills included
};

struct Image {
  std::string ptx;
  std::optional<int> cubin_architecture;       // such as 90; empty for PTX text
  std::map<std::string, Resources> resources;  // by kernel; empty for PTX text
};

Image read_image(const void* data);

}  // namespace fusejit::sim
