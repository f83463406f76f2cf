#include "sim/memory/address_space.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <tuple>

#include "sim/fault.h"

namespace fusejit::sim {
namespace {

uint64_t start = 0;
struct sigaction previous_action;

// Adds an explanation, then leaves the signal to whoever had it before: a sanitizer, say.
void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  if (is_device_address(reinterpret_cast<uint64_t>(info->si_addr))) {
    char line[96];
    const int size = std::snprintf(
        line, sizeof(line), "simulated GPU: the host touched device memory at %p\n", info->si_addr);
    std::ignore = write(STDERR_FILENO, line, size);
  }
  if ((previous_action.sa_flags & SA_SIGINFO) != 0) {
    previous_action.sa_sigaction(signal, info, context);
  } else {
    sigaction(signal, &previous_action, nullptr);
    raise(signal);
  }
}

void reserve() {
  void* addresses = mmap(nullptr, kAddressSpaceSize, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (addresses == MAP_FAILED) {
    refuse(CUDA_ERROR_OUT_OF_MEMORY, "cannot reserve {} GiB of addresses", kAddressSpaceSize >> 30);
  }
  start = reinterpret_cast<uint64_t>(addresses);

  struct sigaction action = {};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &previous_action);
}

}  // namespace

uint64_t address_space_start() {
  if (start == 0) reserve();
  return start;
}

}  // namespace fusejit::sim
