// Machines on which the GPU, the driver or a library is missing or too old.

#include <link.h>

#include <cstdlib>
#include <fstream>

#include <fmt/core.h>

#include "cuda/poly.h"
#include "cuda/simulated/fixture.h"

namespace jit::test {
namespace {

using testing::IsEmpty;
using Message = testing::Matcher<std::string>;

const std::string kUnchosen = "FUSEJIT_DEVICE= ";
const std::filesystem::path kFakeLibrary = FAKE_LIBRARY;

/// Returns the warnings.
std::vector<std::string> expect_work_on_the_cpu() {
  const Warnings warnings;
  for (int call = 0; call < 2; ++call) {
    const Tensor y = poly()(counting({8}));
    EXPECT_EQ(y.device(), Device::cpu());
    EXPECT_EQ(floats(y), poly_of(ramp(8)));
  }
  return warnings.seen();
}

std::string error_of_asking_for_cuda() {
  return error_of([] { poly()(tensor(ramp(8), {8}, Device::cuda())); });
}

void expect_unusable_gpu(const Message& says) {
  EXPECT_THAT(expect_work_on_the_cpu(), ElementsAre(AllOf(HasSubstr("running on the CPU"), says)));
  EXPECT_THAT(error_of_asking_for_cuda(), says);
}

/// Most machines have no GPU, so that gets no warning.
void expect_no_gpu(const Message& says) {
  EXPECT_THAT(expect_work_on_the_cpu(), IsEmpty());
  EXPECT_THAT(error_of_asking_for_cuda(), says);
}

TEST(Gpu, TooOld) {
  if (rerun_with(kUnchosen + "FUSEJIT_SIM_DEVICES=70")) return;
  const std::string cause = "is sm_70, and fusejit needs a GPU of sm_75 or later";
  expect_unusable_gpu(HasSubstr(cause));
  EXPECT_THAT(error_of([] { configure({.device = Device::cuda()}); }), FailsHere(cause));
}

TEST(Gpu, Missing) {
  if (rerun_with(kUnchosen + "FUSEJIT_SIM_DEVICES=")) return;
  expect_no_gpu(HasSubstr("finds no GPU; check CUDA_VISIBLE_DEVICES"));
}

TEST(Gpu, MissingButAskedForByTheEnvironment) {
  if (rerun_with("FUSEJIT_DEVICE=cuda FUSEJIT_SIM_DEVICES=")) return;
  EXPECT_THAT(error_of([] { empty({1}); }), FailsHere("FUSEJIT_DEVICE: cannot use cuda:0"));
}

const Message kSaysToGetTheDriver = HasSubstr("install NVIDIA's driver 580 or later");

TEST(Driver, TooOld) {
  if (rerun_with(kUnchosen + "FUSEJIT_SIM_DRIVER_VERSION=12040")) return;
  expect_unusable_gpu(AllOf(HasSubstr("too old: it supports CUDA 12.4"), kSaysToGetTheDriver));
}

TEST(Driver, Missing) {
  // A file that does not load ends the loader's search, so this hides a real driver too.
  const TempDir folder;
  std::ofstream(folder / "libcuda.so.1") << "not a library";
  if (rerun_with(fmt::format("{}LD_LIBRARY_PATH='{}'", kUnchosen, folder.path().string()))) return;
  expect_no_gpu(AllOf(HasSubstr("there is no NVIDIA driver"), kSaysToGetTheDriver));
}

TEST(Driver, OnlyTheToolkitsStub) {
  const TempDir folder;
  std::filesystem::create_symlink(kFakeLibrary, folder / "libcuda.so.1");
  if (rerun_with(fmt::format("{}LD_LIBRARY_PATH='{}'", kUnchosen, folder.path().string()))) return;
  expect_no_gpu(AllOf(HasSubstr("libcuda.so.1 is a stub"), kSaysToGetTheDriver));
}

const Message kSaysToGetNvrtc =
    AllOf(HasSubstr("pip install nvidia-cuda-nvrtc"), HasSubstr("set FUSEJIT_NVRTC"));

TEST(Nvrtc, Missing) {
  if (rerun_with(kUnchosen + "FUSEJIT_NVRTC=/missing/libnvrtc.so")) return;
  expect_unusable_gpu(AllOf(HasSubstr("is missing (/missing/libnvrtc.so"), kSaysToGetNvrtc));
}

TEST(Nvrtc, TooOld) {
  if (rerun_with(fmt::format("{}FUSEJIT_NVRTC='{}'", kUnchosen, kFakeLibrary.string()))) return;
  expect_unusable_gpu(AllOf(HasSubstr("NVRTC 12.4 is too old"), kSaysToGetNvrtc));
}

TEST(Nvrtc, IsNotNeededForADiskCacheHit) {
  const char* warm_cache = std::getenv("WARM_CACHE");
  if (warm_cache != nullptr) configure({.cache_dir = warm_cache});
  const auto f = poly();
  EXPECT_EQ(floats(f(counting({13}))), poly_of(ramp(13)));
  if (rerun_with("WARM_CACHE=$FUSEJIT_CACHE_DIR FUSEJIT_NVRTC=/missing/libnvrtc.so")) return;

  EXPECT_EQ(f.report().cache, "disk");
  EXPECT_EQ(f.report().steps.device, "cuda:0");
  const auto uncached = trace([](Tensor x) { return x * 13; });
  EXPECT_THAT(error_of([&] { uncached(counting({13})); }), kSaysToGetNvrtc);
}

/// The files of this process's libraries, by the names under which they were opened.
std::vector<std::filesystem::path> loaded_libraries() {
  std::vector<std::filesystem::path> files;
  const auto add = [](dl_phdr_info* library, std::size_t, void* result) {
    static_cast<decltype(files)*>(result)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &files);
  return files;
}

TEST(Nvrtc, OffTheLoadersPathUsesTheBuiltinsBesideIt) {
  EXPECT_THAT(poly().compile(Spec{float32, {8}}, "sm_90").dump(Stage::assembly),
              HasSubstr(".entry"));
  const TempDir wheel;
  std::vector<std::filesystem::path> folders;
  for (const std::filesystem::path& file : loaded_libraries()) {
    if (!file.filename().string().starts_with("libnvrtc")) continue;
    std::filesystem::create_symlink(file, wheel.path() / file.filename());
    folders.push_back(file.parent_path());
  }
  if (rerun_with(fmt::format("FUSEJIT_NVRTC='{}'", wheel / "libnvrtc.so.13"))) return;

  const auto folder = std::filesystem::path(std::getenv("FUSEJIT_NVRTC")).parent_path();
  EXPECT_THAT(folders, ElementsAre(folder, folder));
}

std::string doctor_with(const std::string& variables) {
  return output_of(fmt::format("{} '{}' doctor", variables, COMMAND_LINE));
}

const Message kSaysToGetCublasLt =
    AllOf(HasSubstr("pip install nvidia-cublas"), HasSubstr("set FUSEJIT_CUBLASLT"));

TEST(CublasLt, Missing) {
  EXPECT_THAT(doctor_with("FUSEJIT_CUBLASLT=/missing/libcublasLt.so"),
              AllOf(HasSubstr("cuBLASLt is missing (/missing/libcublasLt.so"), kSaysToGetCublasLt));
}

TEST(CublasLt, TooOld) {
  EXPECT_THAT(doctor_with(fmt::format("FUSEJIT_CUBLASLT='{}'", kFakeLibrary.string())),
              AllOf(HasSubstr("cuBLASLt 12.4 is too old"), kSaysToGetCublasLt));
}

}  // namespace
}  // namespace jit::test
