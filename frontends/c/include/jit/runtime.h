#ifndef FUSEJIT_RUNTIME_H
#define FUSEJIT_RUNTIME_H

/* libfusejit_runtime runs exported programs, and needs no compiler. Such a file is executable code:
 * load one only if you would load a shared library from the same source.
 *
 * Text is UTF-8. Any number of threads may call these functions, also on one program. */

/* NOLINTBEGIN: this is C */

#include <stddef.h>
#include <stdint.h>

#if !defined(_WIN32)
#define FUSEJIT_API __attribute__((visibility("default")))
#elif defined(FUSEJIT_BUILDING_RUNTIME)
#define FUSEJIT_API __declspec(dllexport)
#else
#define FUSEJIT_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add to these. */
typedef int32_t fusejit_status;
enum {
  FUSEJIT_OK = 0,
  FUSEJIT_INVALID_ARGUMENT = 1,    /* such as a name, a dtype or a size that does not fit */
  FUSEJIT_CANNOT_READ = 2,         /* the system refused the file */
  FUSEJIT_BAD_FILE = 3,            /* it is cut, altered, or no exported program */
  FUSEJIT_NEWER_FORMAT = 4,        /* it needs a later release */
  FUSEJIT_UNSUPPORTED_MACHINE = 5, /* none of its targets runs here */
  FUSEJIT_INDEX_OUT_OF_RANGE = 6,  /* among the values of a tensor of indices */
  FUSEJIT_DEVICE_ERROR = 7,        /* the device has failed, or has too little memory */
  FUSEJIT_INTERNAL_ERROR = 8       /* a bug in fusejit */
};

/* What went wrong in this thread's latest call that failed. */
FUSEJIT_API const char* fusejit_last_error(void);

typedef int32_t fusejit_dtype;
enum {
  FUSEJIT_BOOL = 1, /* a byte, 0 or 1 */
  FUSEJIT_INT8 = 2,
  FUSEJIT_INT16 = 3,
  FUSEJIT_INT32 = 4,
  FUSEJIT_INT64 = 5,
  FUSEJIT_UINT8 = 6,
  FUSEJIT_UINT16 = 7,
  FUSEJIT_UINT32 = 8,
  FUSEJIT_UINT64 = 9,
  FUSEJIT_FLOAT16 = 10,
  FUSEJIT_BFLOAT16 = 11,
  FUSEJIT_FLOAT32 = 12,
  FUSEJIT_FLOAT64 = 13
};

/* Bytes per element, or 0 if there is no such dtype. */
FUSEJIT_API size_t fusejit_itemsize(fusejit_dtype dtype);

#define FUSEJIT_MAX_RANK 32

/* An input or an output, as the program declares it. */
typedef struct fusejit_port {
  const char* name;
  fusejit_dtype dtype;
  int32_t rank;
  const int64_t* shape; /* -1 for a symbolic size */
} fusejit_port;

/* The caller's buffer, dense and in row-major order. */
typedef struct fusejit_tensor {
  const char* name; /* if NULL, its place in the list says which it is */
  fusejit_dtype dtype;
  int32_t rank;
  const int64_t* shape;
  void* data;
  int32_t on_device; /* 0 for the host's memory, which a program on a GPU copies from or to */
} fusejit_tensor;

typedef struct fusejit_program fusejit_program;

/* Checks the file, and loads the best of its targets for `device`: "cpu", "cuda" or "cuda:N". NULL
 * means that of FUSEJIT_DEVICE, else the first GPU that it has code for, else the CPU. */
FUSEJIT_API fusejit_status fusejit_load(const char* path, const char* device,
                                        fusejit_program** program);
/* It takes NULL too. */
FUSEJIT_API void fusejit_free(fusejit_program* program);

/* What these return lives as long as the program. */
FUSEJIT_API const char* fusejit_device(const fusejit_program* program);
FUSEJIT_API const char* fusejit_target(const fusejit_program* program);
FUSEJIT_API size_t fusejit_input_count(const fusejit_program* program);
FUSEJIT_API size_t fusejit_output_count(const fusejit_program* program);
/* NULL beyond the last. */
FUSEJIT_API const fusejit_port* fusejit_input(const fusejit_program* program, size_t index);
FUSEJIT_API const fusejit_port* fusejit_output(const fusejit_program* program, size_t index);

/* Fills `shape`, which has room for that output's rank. It ignores the inputs' `data`. */
FUSEJIT_API fusejit_status fusejit_output_shape(fusejit_program* program,
                                                const fusejit_tensor* inputs, size_t input_count,
                                                size_t output, int64_t* shape);

/* Runs one step. It takes every input, and the outputs that are wanted. An output may have an
 * input's memory: that is how a training step updates its state.
 *
 * On a GPU the work goes to `stream`, a cudaStream_t of the device's primary context, and the call
 * waits only if a buffer is the host's. On the CPU, `stream` must be NULL. */
FUSEJIT_API fusejit_status fusejit_run(fusejit_program* program, const fusejit_tensor* inputs,
                                       size_t input_count, const fusejit_tensor* outputs,
                                       size_t output_count, void* stream);

/* Waits for the device, and reports the first error of the runs that returned before they ended. */
FUSEJIT_API fusejit_status fusejit_wait(fusejit_program* program);

/* For all programs on the CPU. The default is FUSEJIT_THREADS, else a thread for each core. */
FUSEJIT_API fusejit_status fusejit_set_threads(int32_t threads);

#ifdef __cplusplus
}
#endif

/* NOLINTEND */

#endif
