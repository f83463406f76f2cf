#include "support/support.h"

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  // An empty cache, so that the tests compile, and none of them touches the user's.
  const jit::test::TempDir cache;
  setenv("FUSEJIT_CACHE_DIR", cache.path().c_str(), 1);
  return RUN_ALL_TESTS();
}
