#include "frontends/c/tensors.h"

#include <cstring>

#include <fmt/format.h>

namespace jit::c {

static_assert(code_of(bool_) == FUSEJIT_BOOL && code_of(uint8) == FUSEJIT_UINT8 &&
              code_of(float16) == FUSEJIT_FLOAT16 && code_of(float64) == FUSEJIT_FLOAT64 &&
              kMaxRank == FUSEJIT_MAX_RANK);

std::optional<DType> dtype_from(fusejit_dtype code) {
  if (code < FUSEJIT_BOOL || code > FUSEJIT_FLOAT64) return std::nullopt;
  return static_cast<DType>(code - 1);
}

std::vector<const fusejit_tensor*> by_port(Tensors tensors, std::span<const fusejit_port> ports,
                                           std::string_view role) {
  const auto refuse = [&](const std::string& which) {
    std::vector<std::string_view> names(ports.size());
    std::ranges::transform(ports, names.begin(), &fusejit_port::name);
    fail("there is no {} {}; they are: {}", role, which, fmt::join(names, ", "));
  };
  std::vector<const fusejit_tensor*> found(ports.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const char* name = tensors[i].name;
    const auto is_named = [&](const fusejit_port& port) {
      return std::strcmp(port.name, name) == 0;
    };
    std::size_t place = i;
    if (name != nullptr && (i >= ports.size() || !is_named(ports[i])))
      place = std::ranges::find_if(ports, is_named) - ports.begin();
    if (place >= ports.size())
      refuse(name != nullptr ? fmt::format("named '{}'", name) : std::to_string(i));
    if (found[place] != nullptr) fail("the {} {} is given twice", role, ports[place].name);
    found[place] = &tensors[i];
  }
  return found;
}

runtime::Array describe(const fusejit_tensor& tensor, const char* name,
                        const std::shared_ptr<runtime::Backend>& backend) {
  const std::optional<DType> dtype = dtype_from(tensor.dtype);
  if (!dtype) fail("{} has the unknown dtype {}", name, tensor.dtype);
  if (tensor.rank < 0 || tensor.rank > FUSEJIT_MAX_RANK) fail("{} has rank {}", name, tensor.rank);
  if (tensor.rank > 0 && tensor.shape == nullptr) fail("the shape of {} is NULL", name);
  runtime::Array array{*dtype, {tensor.shape, tensor.shape + tensor.rank}};
  runtime::checked_bytes(array.dtype, array.shape);
  array.storage = std::make_shared<runtime::Storage>(backend, tensor.data, nullptr, true);
  return array;
}

}  // namespace jit::c
