#include "codegen/cpu/link.h"

#include <llvm/ExecutionEngine/JITLink/ELF_aarch64.h>
#include <llvm/ExecutionEngine/JITLink/ELF_x86_64.h>
#include <llvm/ExecutionEngine/JITLink/aarch64.h>
#include <llvm/ExecutionEngine/JITLink/x86_64.h>

#include "base/errors.h"

namespace jit::codegen::cpu {
namespace {

using namespace llvm::jitlink;
using llvm::orc::ExecutorAddr;
using llvm::orc::MemProt;

using Slots = std::map<std::string, Symbol*>;

void check(llvm::Error error) {
  if (error) bug("cannot link a kernel: {}", llvm::toString(std::move(error)));
}

/// What linking needs to know of an instruction set.
struct Architecture {
  decltype(&createLinkGraphFromELFObject_x86_64) parse;
  decltype(&x86_64::createAnonymousPointer) add_slot;
  decltype(&x86_64::createPointerJumpStubBlock) add_stub;
  decltype(&x86_64::applyFixup) fix_up;
  /// The references that hold wherever the image's first page lies.
  std::initializer_list<Edge::Kind> relative;
};

const Architecture kX86{createLinkGraphFromELFObject_x86_64,
                        x86_64::createAnonymousPointer,
                        x86_64::createPointerJumpStubBlock,
                        x86_64::applyFixup,
                        {x86_64::Delta32, x86_64::BranchPCRel32}};
const Architecture kAarch64{createLinkGraphFromELFObject_aarch64,
                            aarch64::createAnonymousPointer,
                            aarch64::createPointerJumpStubBlock,
                            aarch64::applyFixup,
                            {aarch64::Page21, aarch64::PageOffset12, aarch64::Branch26PCRel}};

/// Defines each external function as a jump through a slot.
Slots add_imports(LinkGraph& graph, const Architecture& architecture) {
  Section& table = graph.createSection("imports", MemProt::Read);
  Section& stubs = graph.createSection("stubs", MemProt::Exec);
  Slots slots;
  for (Symbol* external : llvm::to_vector(graph.external_symbols())) {
    Symbol& slot = architecture.add_slot(graph, table, nullptr, 0);
    slots[(*external->getName()).str()] = &slot;
    Block& stub = architecture.add_stub(graph, stubs, slot);
    graph.makeDefined(*external, stub, 0, stub.getSize(), Linkage::Strong, Scope::Local, true);
  }
  return slots;
}

/// Copies the blocks into one image, and gives each its offset there as its address.
std::string lay_out(LinkGraph& graph) {
  std::string image;
  for (Section& section : graph.sections()) {
    if (section.getMemLifetime() == llvm::orc::MemLifetime::NoAlloc) continue;
    auto blocks = llvm::to_vector(section.blocks());
    llvm::sort(blocks, [](Block* a, Block* b) { return a->getAddress() < b->getAddress(); });
    for (Block* block : blocks) {
      image.resize(llvm::alignTo(image.size(), block->getAlignment()));
      block->setAddress(ExecutorAddr(image.size()));
      image.append(block->getContent().data(), block->getSize());
    }
  }
  return image;
}

}  // namespace

LinkedImage link_image(llvm::MemoryBufferRef object, const llvm::Triple& triple) {
  const Architecture& architecture = triple.isAArch64() ? kAarch64 : kX86;
  auto parsed = architecture.parse(object, std::make_shared<llvm::orc::SymbolStringPool>());
  if (!parsed) check(parsed.takeError());
  LinkGraph& graph = **parsed;

  const Slots slots = add_imports(graph, architecture);
  LinkedImage linked{{lay_out(graph)}, {}};
  for (Block* block : graph.blocks()) {
    if (block->edges_empty()) continue;
    block->setMutableContent(
        {&linked.module.code[block->getAddress().getValue()], block->getSize()});
    for (const Edge& edge : block->edges()) {
      if (!llvm::is_contained(architecture.relative, edge.getKind())) {
        bug("a kernel is not position-independent: {}", graph.getEdgeKindName(edge.getKind()));
      }
      check(architecture.fix_up(graph, *block, edge, nullptr));
    }
  }

  for (const auto& [name, slot] : slots)
    linked.module.imports.push_back({name, slot->getAddress().getValue()});
  for (const Symbol* symbol : graph.defined_symbols()) {
    if (symbol->getScope() == Scope::Default)
      linked.entries[(*symbol->getName()).str()] = symbol->getAddress().getValue();
  }
  return linked;
}

}  // namespace jit::codegen::cpu
