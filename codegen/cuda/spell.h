#pragma once

#include <span>
#include <string>

#include "codegen/instruction.h"

// CUDA C++ that needs no header. Half types are carried as their bits.

namespace jit::codegen::cuda {

std::string type_name(DType dtype);
/// A bool is a byte in memory, and borrowed memory may hold any byte for true.
std::string memory_type_name(DType dtype);

/// The value whose bits are the low ones of the integer expression `bits`.
std::string from_bits(DType dtype, const std::string& bits);

/// An expression for the instruction. `source` is the dtype of the last operand.
std::string spell(const Instruction& instruction, DType source,
                  std::span<const std::string> operands);

}  // namespace jit::codegen::cuda
