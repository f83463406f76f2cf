#pragma once

#include <jit/runtime.h>

#include "support/support.h"

namespace jit::test {

/// A file as libfusejit_runtime sees it, on the default device.
class CProgram {
 public:
  explicit CProgram(const std::string& path)
      : status(fusejit_load(path.c_str(), to_string(default_device()).c_str(), &handle_)) {}
  ~CProgram() { fusejit_free(handle_); }
  CProgram(const CProgram&) = delete;
  CProgram& operator=(const CProgram&) = delete;

  operator fusejit_program*() const { return handle_; }

  fusejit_status run(const std::vector<fusejit_tensor>& inputs,
                     const std::vector<fusejit_tensor>& outputs, void* stream = nullptr) const {
    return fusejit_run(handle_, inputs.data(), inputs.size(), outputs.data(), outputs.size(),
                       stream);
  }

 private:
  fusejit_program* handle_ = nullptr;

 public:
  const fusejit_status status;
};

}  // namespace jit::test
