/* Built for MSVC's ABI, and with no C library, since Debian has none for it. */

#include <jit/runtime.h>

int start(void) {
  fusejit_program* program = NULL;
  if (fusejit_load("program", "cpu", &program) != FUSEJIT_OK) return 1;
  const int64_t shape[] = {2};
  int32_t x[] = {3, 4};
  int32_t y[] = {0, 0};
  const fusejit_tensor input = {"x", FUSEJIT_INT32, 1, shape, x, 0};
  const fusejit_tensor output = {"output", FUSEJIT_INT32, 1, shape, y, 0};
  if (fusejit_run(program, &input, 1, &output, 1, NULL) != FUSEJIT_OK) return 2;
  return y[0] + y[1];
}
