#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "frontends/cpp/op.h"
#include "frontends/cpp/promotion.h"
#include "runtime/backend.h"

namespace jit {
namespace {

using detail::Access;
using detail::Op;
using detail::Trace;
using detail::Traced;
using Operands = std::span<const Traced>;

Tensor create(const Op& op, const Shape& shape, std::vector<Tensor> operands,
              const std::function<Traced(Trace&, const Sizes&, Operands)>& body) {
  return run_with_shapes(
      op, {shape}, std::move(operands),
      [&](Trace& trace, auto shapes, Operands x) { return body(trace, shapes[0], x); });
}

Tensor fill(std::string_view name, const Shape& shape, const Operand& value,
            std::optional<DType> wanted, std::optional<Device> device) {
  const SourceLine where = Access::where(value);
  const DType dtype = wanted ? *wanted : Access::tensor(value).dtype(where);
  return create({name, where, to_string(dtype), device}, shape, {Access::tensor(value)},
                [&](Trace& trace, const Sizes& sizes, Operands x) {
                  return broadcast(trace, trace.cast(x[0], dtype), sizes);
                });
}

Tensor fill_like(std::string_view name, const Operand& like, const Tensor& value,
                 std::optional<DType> dtype) {
  const Tensor& x = Access::tensor(like);
  const SourceLine where = Access::where(like);
  return fill(name, x.shape(where), {value, where}, dtype.value_or(x.dtype(where)),
              x.device(where));
}

/// The column minus the row, over the last two axes.
Traced diagonals(Trace& trace, const Sizes& shape) {
  const int rank = static_cast<int>(shape.size());
  if (rank < 2) fail("needs at least 2 axes, got shape {}", trace.sizes().describe(shape));
  return trace.iota(Size::index(rank - 1) - Size::index(rank - 2), shape);
}

Tensor triangle(std::string_view name, const Operand& x, const Dim& k, bool is_upper) {
  const SourceLine where = Access::where(x);
  return run_op(Op{name, where}, {Access::tensor(x), Access::tensor({k, where})},
                [&](Trace& trace, Operands in) {
                  std::vector<Traced> compared{diagonals(trace, *in[0].shape), in[1]};
                  if (is_upper) std::swap(compared[0], compared[1]);
                  const Traced kept = apply_map(trace, MapKind::less_equal, compared);
                  return apply_map(trace, MapKind::where, {kept, in[0], trace.lift(false)});
                });
}

/// `start + index * step` in `dtype`.
Traced ramp(Trace& trace, const Traced& index, const Traced& start, const Traced& step,
            DType dtype) {
  const Traced steps =
      apply_map(trace, MapKind::multiply, {trace.cast(index, dtype), trace.cast(step, dtype)});
  return apply_map(trace, MapKind::add, {trace.cast(start, dtype), steps});
}

/// What `arange` needs to know of an argument now, to give its result a size.
std::variant<Size, double> known_value(const Operand& operand) {
  if (const std::optional<Dim>& size = Access::size(operand)) return detail::size_of(*size);
  const runtime::Array* number = detail::as_number(Access::tensor(operand));
  if (number == nullptr)
    fail("takes numbers or sizes, not tensors, since they decide its result's size");
  if (is_float(number->dtype) || number->dtype == uint64) return number->number().as_double();
  return Size(number->number().as_int64());
}

Size arange_length(const std::array<std::variant<Size, double>, 3>& arguments, SourceLine where) {
  const auto real = [&](int i) {
    const Size* size = std::get_if<Size>(&arguments[i]);
    return size != nullptr ? static_cast<double>(detail::dim_of(*size, where).value(where))
                           : std::get<double>(arguments[i]);
  };
  if (real(2) == 0) fail("the step cannot be 0");
  if (std::ranges::all_of(arguments,
                          [](const auto& x) { return std::holds_alternative<Size>(x); })) {
    const Size sign = real(2) > 0 ? 1 : -1;
    const Size distance = (std::get<Size>(arguments[1]) - std::get<Size>(arguments[0])) * sign;
    const Size stride = std::get<Size>(arguments[2]) * sign;
    return floor_div(positive_part(distance) + stride - 1, stride);
  }
  const double length = std::ceil((real(1) - real(0)) / real(2));
  if (!(length < 0x1p60))
    fail("the length from {} to {} by {} overflows", real(0), real(1), real(2));
  return static_cast<std::int64_t>(std::max(length, 0.0));
}

}  // namespace

Tensor asarray(const Operand& x, std::optional<DType> dtype, std::optional<Device> device) {
  const SourceLine where = Access::where(x);
  if (detail::as_number(Access::tensor(x)) != nullptr) return fill("asarray", {}, x, dtype, device);
  const Tensor moved = device ? Access::tensor(x).to(*device, where) : Access::tensor(x);
  const DType result = dtype.value_or(moved.dtype(where));
  const bool is_done =
      Access::get<runtime::Array>(moved) != nullptr && moved.dtype(where) == result;
  return is_done ? moved : moved.astype(result, where);
}

Tensor full(const Shape& shape, const Operand& value, std::optional<DType> dtype,
            std::optional<Device> device) {
  return fill("full", shape, value, dtype, device);
}

Tensor zeros(const Shape& shape, DType dtype, std::optional<Device> device, SourceLine where) {
  return fill("zeros", shape, {0, where}, dtype, device);
}

Tensor ones(const Shape& shape, DType dtype, std::optional<Device> device, SourceLine where) {
  return fill("ones", shape, {1, where}, dtype, device);
}

Tensor empty(const Shape& shape, DType dtype, std::optional<Device> device, SourceLine where) {
  if (Trace::current() != nullptr) return fill("empty", shape, {0, where}, dtype, device);
  return located("empty", where, [&] {
    const auto backend = runtime::backend_for(detail::creation_device(device));
    return Access::make(runtime::Array::allocate(backend, dtype, detail::extents_of(shape, where)));
  });
}

Tensor full_like(const Operand& x, const Operand& value, std::optional<DType> dtype) {
  return fill_like("full_like", x, Access::tensor(value), dtype);
}

Tensor zeros_like(const Operand& x, std::optional<DType> dtype) {
  return fill_like("zeros_like", x, 0, dtype);
}
Tensor ones_like(const Operand& x, std::optional<DType> dtype) {
  return fill_like("ones_like", x, 1, dtype);
}

Tensor empty_like(const Operand& x, std::optional<DType> dtype) {
  const Tensor& like = Access::tensor(x);
  const SourceLine where = Access::where(x);
  return empty(like.shape(where), dtype.value_or(like.dtype(where)), like.device(where), where);
}

Tensor arange(const Operand& stop, std::optional<DType> dtype, std::optional<Device> device) {
  return arange({0, Access::where(stop)}, stop, 1, dtype, device);
}

Tensor arange(const Operand& start, const Operand& stop, const Operand& step,
              std::optional<DType> dtype, std::optional<Device> device) {
  const SourceLine where = Access::where(start);
  return located("arange", where, [&] {
    const std::array arguments{known_value(start), known_value(stop), known_value(step)};
    const Dim length = detail::dim_of(arange_length(arguments, where), where);
    const bool is_real = std::ranges::any_of(
        arguments, [](const auto& x) { return std::holds_alternative<double>(x); });
    const DType exact = is_real ? float64 : int64;
    const DType result = dtype.value_or(detail::firm_dtype(exact, true));
    return create({"arange", where, fmt::format("{} {}", exact, result), device}, {length},
                  {Access::tensor(start), Access::tensor(step)},
                  [&](Trace& trace, const Sizes& shape, Operands x) {
                    return trace.cast(
                        ramp(trace, trace.iota(Size::index(0), shape), x[0], x[1], exact), result);
                  });
  });
}

Tensor linspace(const Operand& start, const Operand& stop, const Dim& num, DType dtype,
                std::optional<Device> device, bool endpoint) {
  const Op op{"linspace", Access::where(start), fmt::format("{} {}", dtype, endpoint), device};
  return create(
      op, {num}, {Access::tensor(start), Access::tensor(stop)},
      [&](Trace& trace, const Sizes& shape, Operands x) {
        if (!x[0].shape->empty() || !x[1].shape->empty())
          fail("the start and the stop must have no axes");
        const Traced first = trace.cast(x[0], float64);
        const Traced last = trace.cast(x[1], float64);
        const Traced gaps = trace.iota(max(shape[0] - (endpoint ? 1 : 0), 1), {});
        const Traced step = apply_map(trace, MapKind::divide,
                                      {apply_map(trace, MapKind::subtract, {last, first}), gaps});
        const Traced index = trace.iota(Size::index(0), shape);
        const Traced is_last = apply_map(trace, MapKind::equal, {index, gaps});
        return trace.cast(apply_map(trace, MapKind::where,
                                    {is_last, last, ramp(trace, index, first, step, float64)}),
                          dtype);
      });
}

Tensor eye(const Dim& rows, const std::optional<Dim>& columns, const Dim& k, DType dtype,
           std::optional<Device> device, SourceLine where) {
  return create({"eye", where, to_string(dtype), device}, {rows, columns.value_or(rows)},
                {Access::tensor({k, where})}, [&](Trace& trace, const Sizes& shape, Operands x) {
                  return trace.cast(
                      apply_map(trace, MapKind::equal, {diagonals(trace, shape), x[0]}), dtype);
                });
}

Tensor tril(const Operand& x, const Dim& k) { return triangle("tril", x, k, false); }
Tensor triu(const Operand& x, const Dim& k) { return triangle("triu", x, k, true); }

}  // namespace jit
