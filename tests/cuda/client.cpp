#include "cuda/client.h"

#include <dlfcn.h>

#include <stdexcept>

namespace jit::test {
namespace {

CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

DriverApi load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto get_address =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
  const auto load = [&]<class Pointer>(const std::string& name, Pointer& function) {
    void* found = nullptr;
    if (get_address != nullptr)
      get_address(name.c_str(), &found, 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    if (found == nullptr) throw std::runtime_error("the driver lacks " + name);
    function = reinterpret_cast<Pointer>(found);
  };
  DriverApi api;
#define CLIENT_LOAD(name, version) load(#name, api.name);
  CLIENT_FUNCTIONS(CLIENT_LOAD)
#undef CLIENT_LOAD
  if (api.cuInit(0) != CUDA_SUCCESS) throw std::runtime_error("the driver does not start");
  return api;
}

}  // namespace

const DriverApi& cu() {
  static const DriverApi api = load_driver();
  return api;
}

PrimaryContext::PrimaryContext(int index) {
  CUcontext context = nullptr;
  EXPECT_OK(cu().cuDeviceGet(&device_, index));
  EXPECT_OK(cu().cuDevicePrimaryCtxRetain(&context, device_));
  EXPECT_OK(cu().cuCtxPushCurrent(context));
}

PrimaryContext::~PrimaryContext() {
  CUcontext popped = nullptr;
  EXPECT_OK(cu().cuCtxPopCurrent(&popped));
  EXPECT_OK(cu().cuDevicePrimaryCtxRelease(device_));
}

PrivateContext::PrivateContext() {
  CUdevice device = 0;
  EXPECT_OK(cu().cuDeviceGet(&device, 0));
  EXPECT_OK(cu().cuCtxCreate(&handle_, nullptr, 0, 0, device));
}

PrivateContext::~PrivateContext() { EXPECT_OK(cu().cuCtxDestroy(handle_)); }

Stream::Stream(unsigned flags) { EXPECT_OK(cu().cuStreamCreate(&handle_, flags)); }
Stream::~Stream() { EXPECT_OK(cu().cuStreamDestroy(handle_)); }

void Stream::copy(void* to, const void* from, std::size_t count) const {
  EXPECT_OK(cu().cuMemcpyDtoDAsync(address(to), address(from), count * sizeof(float), handle_));
}

void Stream::write(void* to, const Floats& values) const {
  const std::size_t bytes = values.size() * sizeof(float);
  EXPECT_OK(cu().cuMemcpyHtoDAsync(address(to), values.data(), bytes, handle_));
  EXPECT_OK(cu().cuStreamSynchronize(handle_));
}

Floats Stream::read(const void* from, std::size_t count) const {
  Floats values(count);
  EXPECT_OK(cu().cuMemcpyDtoHAsync(values.data(), address(from), count * sizeof(float), handle_));
  EXPECT_OK(cu().cuStreamSynchronize(handle_));
  return values;
}

float* allocate_floats(const Floats& values) {
  CUdeviceptr block = 0;
  EXPECT_OK(cu().cuMemAlloc(&block, values.size() * sizeof(float)));
  auto* data = reinterpret_cast<float*>(block);
  Stream().write(data, values);
  return data;
}

void free_floats(void* data) { EXPECT_OK(cu().cuMemFree(address(data))); }

Memory::Memory(const Floats& values) : data_(allocate_floats(values)), count_(values.size()) {}

Memory::~Memory() {
  EXPECT_OK(cu().cuCtxSynchronize());  // cuMemFree does not promise to wait
  free_floats(data_);
}

Tensor Memory::borrow() const { return from_blob(data_, float32, {count_}, {}, Device::cuda()); }

Floats Memory::peek() const { return Stream().read(data_, count_); }

Graph::Graph(const Stream& stream, const std::function<void()>& work) {
  EXPECT_OK(cu().cuStreamBeginCapture(stream.handle(), CU_STREAM_CAPTURE_MODE_GLOBAL));
  try {
    const StreamScope scope(stream.handle());
    work();
  } catch (const Error& error) {
    ADD_FAILURE() << error.what();
  }
  CUgraph graph = nullptr;
  EXPECT_OK(cu().cuStreamEndCapture(stream.handle(), &graph));
  EXPECT_OK(cu().cuGraphInstantiateWithFlags(&handle_, graph, 0));
  EXPECT_OK(cu().cuGraphDestroy(graph));  // the instance alone must keep what it needs
}

Graph::~Graph() { EXPECT_OK(cu().cuGraphExecDestroy(handle_)); }

void Graph::launch(const Stream& stream) const {
  EXPECT_OK(cu().cuGraphLaunch(handle_, stream.handle()));
}

}  // namespace jit::test
