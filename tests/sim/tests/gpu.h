// The fixture for the simulated GPU's own tests.
#pragma once

#include <cuda.h>

#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "sim/control.h"

#define EXPECT_OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

namespace fusejit::sim {

// The fixture presents these, in this order.
constexpr int kCapabilities[] = {90, 90, 75, 80, 120};

enum class Output { kCubin, kPtx };

// Runs NVRTC. In `source`, KERNEL stands for extern "C" __global__ void.
std::string compile(const std::string& source, int architecture = 90,
                    std::vector<const char*> options = {"-lineinfo", "--fmad=false"},
                    Output output = Output::kCubin);

// The text of a PTX module with one kernel, "k", which finds its one argument in %data.
std::string ptx_kernel(const std::string& body);

struct Shape {
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned shared_bytes = 0;
  CUstream stream = nullptr;
};

// Makes device 0 current. Afterwards it frees what it made, and fails on any fault not expected.
class Gpu : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  void use_device(CUdevice device);
  void use_capability(int capability);

  CUmodule load(const std::string& image);
  static CUfunction function(CUmodule module, const std::string& name);
  CUfunction kernel(const std::string& source) { return function(load(compile(source)), "k"); }
  CUfunction ptx(const std::string& body) { return function(load(ptx_kernel(body)), "k"); }
  CUstream stream(unsigned flags = CU_STREAM_NON_BLOCKING);
  CUevent event();
  CUdeviceptr allocate(size_t bytes);

  // Waits until the data has landed.
  template <class T>
  CUdeviceptr upload(const std::vector<T>& values) {
    const CUdeviceptr data = allocate(values.size() * sizeof(T));
    EXPECT_OK(cuMemcpyHtoD(data, values.data(), values.size() * sizeof(T)));
    EXPECT_OK(cuStreamSynchronize(nullptr));
    return data;
  }

  template <class T>
  static std::vector<T> download(CUdeviceptr data, size_t count) {
    std::vector<T> values(count);
    EXPECT_OK(cuMemcpyDtoH(values.data(), data, count * sizeof(T)));
    return values;
  }

  static CUresult launch(CUfunction kernel, Shape shape, std::vector<uint64_t> arguments);

  // Launches and waits.
  static CUresult run(CUfunction kernel, Shape shape, std::vector<uint64_t> arguments);

  // Expects one fault, which matches the regular expression, and clears the sticky error.
  void expect_fault(const std::string& pattern);
  void expect_fault(CUresult result, CUresult expected, const std::string& pattern);

  const Control control = Control::find().value();

 private:
  template <class Handle>
  Handle own(Handle handle, CUresult (*destroy)(Handle));

  std::vector<std::function<void()>> clean_ups_;
};

}  // namespace fusejit::sim
