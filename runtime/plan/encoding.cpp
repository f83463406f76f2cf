#include <sstream>

#include <cereal/archives/binary.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include "runtime/plan/plan.h"

namespace jit {

// The structured binding stops compiling when a member is added and not listed here.
#define JIT_SERIALIZE(Type, ...)                                       \
  template <class Archive>                                             \
  void serialize(Archive& archive, std::type_identity_t<Type>& self) { \
    auto& [__VA_ARGS__] = self;                                        \
    archive(__VA_ARGS__);                                              \
  }

JIT_SERIALIZE(Size::Variable, kind, id)
JIT_SERIALIZE(Size::Factor, variable, operands)
JIT_SERIALIZE(Size::Term, factors, coefficient)
JIT_SERIALIZE(Plan::Buffer, dtype, shape, strides, is_number, launch)
JIT_SERIALIZE(Plan::Guard, size, relation, unless_zero, op)
JIT_SERIALIZE(Plan::Module::Import, name, offset)
JIT_SERIALIZE(Plan::Module, code, imports, is_ptx)
JIT_SERIALIZE(Plan::Kernel, name, module, entry, granule, threads)
JIT_SERIALIZE(Plan::Launch, kernel, buffers, store_count, sizes, elements, bytes, flops, ops)
JIT_SERIALIZE(Plan, target, symbol_count, input_count, output_count, buffers, guards, modules,
              kernels, launches)

std::string encode(const Plan& plan) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(plan);
  return std::move(stream).str();
}

Plan decode_plan(std::string_view bytes) {
  std::istringstream stream{std::string(bytes)};
  Plan plan;
  cereal::BinaryInputArchive{stream}(plan);
  return plan;
}

}  // namespace jit
