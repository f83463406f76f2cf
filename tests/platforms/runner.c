/* Does what the file `request` asks with libfusejit_runtime, and writes the outputs to `reply`.
 * machines.py has their layouts. It prints the target that was chosen, or the error, and exits with
 * the status. */

#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

#include <jit/runtime.h>

enum { BROKEN = 100 };

static void require(int condition, const char* what) {
  if (condition) return;
  printf("the runner cannot %s", what);
  exit(BROKEN);
}

static void check(fusejit_status status) {
  if (status == FUSEJIT_OK) return;
  printf("%s", fusejit_last_error());
  exit(status);
}

static void* allocate(size_t bytes) {
  void* memory = calloc(bytes + 1, 1);
  require(memory != NULL, "allocate");
  return memory;
}

static size_t read_number(FILE* file) {
  uint64_t number = 0;
  require(fread(&number, sizeof number, 1, file) == 1, "read a number");
  return number;
}

static void* read_bytes(FILE* file) {
  const size_t size = read_number(file);
  void* bytes = allocate(size);
  require(fread(bytes, 1, size, file) == size, "read bytes");
  return bytes;
}

static void write_bytes(FILE* file, const void* bytes, uint64_t size) {
  require(fwrite(&size, sizeof size, 1, file) == 1 && fwrite(bytes, 1, size, file) == size,
          "write");
}

static size_t bytes_of(const fusejit_tensor* tensor) {
  size_t bytes = fusejit_itemsize(tensor->dtype);
  for (int32_t axis = 0; axis < tensor->rank; ++axis) bytes *= tensor->shape[axis];
  return bytes;
}

int main(void) {
  FILE* request = fopen("request", "rb");
  require(request != NULL, "open the request");
  const char* path = read_bytes(request);
  const char* device = read_bytes(request);
  const size_t steps = read_number(request);
  const size_t carried = read_number(request);
  fusejit_program* program = NULL;
  check(fusejit_set_threads(3));
  check(fusejit_load(path, device, &program));

  const size_t input_count = fusejit_input_count(program);
  fusejit_tensor* inputs = allocate(input_count * sizeof *inputs);
  for (size_t i = 0; i < input_count; ++i) {
    const fusejit_port* port = fusejit_input(program, i);
    const int64_t* shape = read_bytes(request);
    inputs[i] = (fusejit_tensor){NULL, port->dtype, port->rank, shape, read_bytes(request), 0};
  }
  const size_t output_count = fusejit_output_count(program);
  fusejit_tensor* outputs = allocate(output_count * sizeof *outputs);
  for (size_t i = 0; i < output_count; ++i) {
    const fusejit_port* port = fusejit_output(program, i);
    int64_t* shape = allocate(port->rank * sizeof *shape);
    check(fusejit_output_shape(program, inputs, input_count, i, shape));
    outputs[i] = (fusejit_tensor){NULL, port->dtype, port->rank, shape, NULL, 0};
    outputs[i].data = i < carried ? inputs[i].data : allocate(bytes_of(&outputs[i]));
  }

  /* Results must not depend on the caller's rounding, and the caller must get it back. */
  require(fesetround(FE_UPWARD) == 0, "round upward");
  for (size_t step = 0; step < steps; ++step)
    check(fusejit_run(program, inputs, input_count, outputs, output_count, NULL));
  volatile float tiny = 1e-20F;
  require(1 + tiny > 1, "round upward any more");

  FILE* reply = fopen("reply", "wb");
  require(reply != NULL, "open the reply");
  for (size_t i = 0; i < output_count; ++i) {
    write_bytes(reply, outputs[i].shape, outputs[i].rank * sizeof(int64_t));
    write_bytes(reply, outputs[i].data, bytes_of(&outputs[i]));
  }
  require(fclose(reply) == 0, "close the reply");
  printf("%s", fusejit_target(program));
  fusejit_free(program);
  return 0;
}
