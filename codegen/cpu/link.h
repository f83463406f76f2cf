#pragma once

#include <map>
#include <string>

#include <llvm/Support/MemoryBufferRef.h>
#include <llvm/TargetParser/Triple.h>

#include "runtime/plan/plan.h"

namespace jit::codegen::cpu {

struct LinkedImage {
  Plan::Module module;
  std::map<std::string, std::uint64_t> entries;
};

/// Links an object file into an image that runs at any page-aligned address. Each call to outside
/// jumps through a slot that the runtime fills, so loading needs no linker and no LLVM.
LinkedImage link_image(llvm::MemoryBufferRef object, const llvm::Triple& triple);

}  // namespace jit::codegen::cpu
