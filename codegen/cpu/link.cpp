#include "codegen/cpu/link.h"

#include <llvm/ExecutionEngine/JITLink/ELF_x86_64.h>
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

/// Defines each external function as a jump through a slot.
Slots add_imports(LinkGraph& graph) {
  Section& table = graph.createSection("imports", MemProt::Read);
  Section& stubs = graph.createSection("stubs", MemProt::Exec);
  Slots slots;
  for (Symbol* external : llvm::to_vector(graph.external_symbols())) {
    Symbol& slot = x86_64::createAnonymousPointer(graph, table);
    slots[(*external->getName()).str()] = &slot;
    Block& stub = x86_64::createPointerJumpStubBlock(graph, stubs, slot);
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

LinkedImage link_image(llvm::MemoryBufferRef object) {
  auto parsed =
      createLinkGraphFromELFObject_x86_64(object, std::make_shared<llvm::orc::SymbolStringPool>());
  if (!parsed) check(parsed.takeError());
  LinkGraph& graph = **parsed;

  const Slots slots = add_imports(graph);
  LinkedImage linked{{lay_out(graph)}, {}};
  for (Block* block : graph.blocks()) {
    if (block->edges_empty()) continue;
    block->setMutableContent(
        {&linked.module.code[block->getAddress().getValue()], block->getSize()});
    for (const Edge& edge : block->edges()) {
      if (edge.getKind() != x86_64::Delta32 && edge.getKind() != x86_64::BranchPCRel32) {
        bug("a kernel is not position-independent: {}", graph.getEdgeKindName(edge.getKind()));
      }
      check(x86_64::applyFixup(graph, *block, edge, nullptr));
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
