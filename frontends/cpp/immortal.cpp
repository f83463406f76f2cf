// The linker sends here every registration of a static destructor in the shared library, LLVM's and
// MLIR's included. None is run, so a user's static destructor or lingering thread may still
// compile.

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's --wrap chooses the name
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}
