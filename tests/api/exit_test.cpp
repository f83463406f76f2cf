// The library outlives the user's objects. This is a property of how the shared library is linked,
// so these tests are not among those that the sanitizers' static builds run.

#include <thread>

#include "support/support.h"

namespace jit::test {
namespace {

int compile_and_run(int factor) {
  return trace([=](Tensor x) { return x * factor; })(ones({})).item<int>();
}

TEST(Exit, AThreadLocalsDestructorMayCompile) {
  struct Late {
    ~Late() { EXPECT_EQ(compile_and_run(19), 19); }
  };
  std::thread([] {
    thread_local const Late late;
    compile_and_run(18);
  }).join();
}

}  // namespace
}  // namespace jit::test
