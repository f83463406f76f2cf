// How misuse is reported. A fault is printed at once and kept until a test takes it.
#pragma once

#include <cuda.h>

#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

namespace fusejit::sim {

// Ends a driver call or a kernel with `code`. With a cause it is a fault. Without one it is an
// answer that correct programs get too, such as "out of memory".
struct Error {
  CUresult code;
  std::string cause = {};
};

template <class... Args>
[[noreturn]] void refuse(CUresult code, fmt::format_string<Args...> cause, Args&&... args) {
  throw Error{code, fmt::format(cause, std::forward<Args>(args)...)};
}

// The driver's lock guards these.
void report_fault(const std::string& fault);
std::vector<std::string> take_faults();

}  // namespace fusejit::sim
