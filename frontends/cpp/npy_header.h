#pragma once

#include <string>
#include <string_view>

#include "runtime/array.h"

namespace jit::detail {

/// What precedes the data in a `.npy` file.
struct NpyHeader {
  DType dtype = float32;
  runtime::Extents shape;
  bool is_big_endian = false;
  bool is_fortran_order = false;
};

/// Removes the header from the front of `file`. Fails with the cause.
NpyHeader take_npy_header(std::string_view& file);

/// For little-endian data in C order.
std::string make_npy_header(DType dtype, const runtime::Extents& shape);

}  // namespace jit::detail
