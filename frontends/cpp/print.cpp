// Tensors print as in NumPy, with the middle of a large one left out.

#include <ostream>

#include "base/errors.h"
#include "base/float_mode.h"
#include "frontends/cpp/op.h"
#include "runtime/backend.h"

namespace jit {
namespace {

constexpr std::int64_t kPrintedInFull = 1000;
constexpr std::int64_t kEdge = 3;
constexpr std::string_view kOpening = "tensor(";

void print(std::string& out, const runtime::Array& array, std::size_t axis, std::int64_t offset) {
  if (axis == array.shape.size()) {
    std::uint64_t bits = 0;
    const auto bytes = static_cast<std::int64_t>(itemsize(array.dtype));
    array.storage->backend().download(&bits, array.data + offset * bytes, bytes);
    out += to_string(Scalar(array.dtype, bits));
    return;
  }
  const std::int64_t size = array.shape[axis];
  const std::size_t inner_axes = array.shape.size() - axis - 1;
  const std::string separator = inner_axes == 0 ? ", "
                                                : "," + std::string(inner_axes, '\n') +
                                                      std::string(kOpening.size() + axis + 1, ' ');
  out += '[';
  for (std::int64_t i = 0; i < size; ++i) {
    if (i > 0) out += separator;
    if (i == kEdge && size > 2 * kEdge && array.element_count() > kPrintedInFull) {
      out += "..." + separator;
      i = size - kEdge;
    }
    print(out, array, axis + 1, offset + i * array.all_strides()[axis]);
  }
  out += ']';
}

std::string text_of(const Tensor& tensor) {
  const DefaultFloatMode mode;
  if (detail::Access::get<detail::Traced>(tensor) != nullptr) {
    const Sizes shape = detail::shape_of(tensor);
    return fmt::format("traced({}{})", tensor.dtype(), to_string(shape));
  }
  const runtime::Array& array = detail::array_of(tensor);
  if (array.is_number()) return to_string(array.number());
  array.storage->backend().check_indices(array);
  std::string text(kOpening);
  if (array.element_count() == 0) {
    text += "[]";
  } else {
    print(text, array, 0, 0);
  }
  return fmt::format("{}, {}, {})", text, runtime::describe(array.dtype, array.shape),
                     array.device());
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << located("printing", SourceLine(nullptr), [&] { return text_of(tensor); });
}

}  // namespace jit
