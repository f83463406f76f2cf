/* Runs any exported program once, on zeros, with libfusejit_runtime alone:
 *
 *     fusejit export mnist_mlp -o step.fjx && run_exported step.fjx
 */

#include <stdio.h>
#include <stdlib.h>

#include <jit/runtime.h>

static void check(fusejit_status status) {
  if (status == FUSEJIT_OK) return;
  fprintf(stderr, "%s\n", fusejit_last_error());
  exit(status);
}

static void* zeros(size_t count, size_t size) {
  void* memory = calloc(count + 1, size);
  if (memory == NULL) abort();
  return memory;
}

static fusejit_tensor buffer_for(const fusejit_port* port, const int64_t* shape) {
  size_t count = 1;
  for (int32_t axis = 0; axis < port->rank; ++axis) count *= (size_t)shape[axis];
  void* data = zeros(count, fusejit_itemsize(port->dtype));
  const fusejit_tensor tensor = {port->name, port->dtype, port->rank, shape, data, 0};
  return tensor;
}

static void print(const fusejit_tensor* tensor) {
  int is_empty = 0;
  printf("%s [", tensor->name);
  for (int32_t axis = 0; axis < tensor->rank; ++axis) {
    printf("%s%lld", axis > 0 ? ", " : "", (long long)tensor->shape[axis]);
    is_empty |= tensor->shape[axis] == 0;
  }
  printf("]");
  if (tensor->dtype == FUSEJIT_FLOAT32 && !is_empty)
    printf(" starts with %g", *(float*)tensor->data);
  printf("\n");
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: run_exported FILE\n");
    return 1;
  }
  fusejit_program* program = NULL;
  check(fusejit_load(argv[1], NULL, &program));

  const size_t input_count = fusejit_input_count(program);
  fusejit_tensor* inputs = zeros(input_count, sizeof *inputs);
  for (size_t i = 0; i < input_count; ++i) {
    const fusejit_port* port = fusejit_input(program, i);
    int64_t* shape = zeros(FUSEJIT_MAX_RANK, sizeof *shape);
    for (int32_t axis = 0; axis < port->rank; ++axis)
      shape[axis] = port->shape[axis] < 0 ? 1 : port->shape[axis]; /* we choose the symbolic ones */
    inputs[i] = buffer_for(port, shape);
  }
  const size_t output_count = fusejit_output_count(program);
  fusejit_tensor* outputs = zeros(output_count, sizeof *outputs);
  for (size_t i = 0; i < output_count; ++i) {
    int64_t* shape = zeros(FUSEJIT_MAX_RANK, sizeof *shape);
    check(fusejit_output_shape(program, inputs, input_count, i, shape));
    outputs[i] = buffer_for(fusejit_output(program, i), shape);
  }

  check(fusejit_run(program, inputs, input_count, outputs, output_count, NULL));
  printf("ran %s code on %s\n", fusejit_target(program), fusejit_device(program));
  for (size_t i = 0; i < output_count; ++i) print(&outputs[i]);
  fusejit_free(program);
  return 0;
}
