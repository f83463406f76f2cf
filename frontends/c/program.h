#pragma once

#include <map>
#include <mutex>

#include "frontends/c/status.h"
#include "runtime/exported/file.h"

namespace jit::c {

using Tensors = std::span<const fusejit_tensor>;

/// An exported program on one device, which runs on the caller's buffers.
class Program {
 public:
  Program(const runtime::exported::Contents& contents, Device device);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const std::string& device_name() const { return device_name_; }
  const Plan& plan() const { return loaded_.executable.plan(); }
  std::span<const fusejit_port> inputs() const { return {ports_.data(), labels_.inputs.size()}; }
  std::span<const fusejit_port> outputs() const {
    return std::span(ports_).subspan(labels_.inputs.size());
  }

  runtime::Extents output_shape(Tensors inputs, std::size_t output);
  void run(Tensors inputs, Tensors outputs, void* stream);
  void wait();

 private:
  struct Bound {
    runtime::Binding binding;
    std::shared_ptr<runtime::Timings> timings = std::make_shared<runtime::Timings>();
  };
  using Listed = std::vector<const fusejit_tensor*>;

  void add_port(const std::string& name, const Plan::Buffer& buffer);
  /// Without their memory.
  std::vector<runtime::Array> describe_inputs(const Listed& inputs) const;
  std::shared_ptr<const Bound> bind(std::span<const runtime::Array> inputs);
  /// Gives the array the caller's memory, unless that is the host's and the program's is not.
  bool lend(const fusejit_tensor& tensor, const char* name, runtime::Array& array) const;
  /// Runs, and copies the results that were computed aside.
  void execute(const Bound& bound, std::span<const runtime::Array> inputs, const Listed& wanted,
               std::span<runtime::Array> results);
  void check_indices(const runtime::Array& result) const;

  const runtime::Labels labels_;
  const std::shared_ptr<runtime::Backend> backend_;
  const std::string device_name_;
  const runtime::LoadedPlan loaded_;
  std::vector<runtime::Extents> shapes_;
  std::vector<fusejit_port> ports_;  // the inputs, and then the outputs

  os::Mutex mutex_;
  std::map<runtime::Extents, std::shared_ptr<const Bound>> bindings_;
  /// A result of each run whose indices the GPU had yet to check when it returned.
  std::vector<runtime::Array> unchecked_;
};

}  // namespace jit::c
