#include "frontends/python/interop/region.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>

#include "frontends/python/convert.h"
#include "frontends/python/interop/torch_tensors.h"

namespace jit::python {
namespace {

struct Input {
  enum class Kind : std::uint8_t { tensor, size, number };

  Kind kind;
  AxisOrder order{};
};

struct Output {
  AxisOrder order;
  /// The input that it is written into.
  std::optional<std::int64_t> input;
  /// What `allocate` is told of it besides its layout. None if it comes from our pool.
  nb::object dtype;
};

struct Region {
  tools::Guest guest;
  TorchTensors torch;
  std::vector<Input> inputs{};
  std::vector<Output> outputs{};
};

/// An input is an order of axes, "size" or "number". An output is a tuple of its members.
void construct(Region* self, nb::handle options, nb::handle device, nb::handle exchange_api,
               const nb::list& inputs, const nb::list& outputs) {
  const Site site{"Region"};
  Region region{tools::Guest(from_python<Options>(options, site)),
                TorchTensors(exchange_api, from_python<Device>(device, site))};
  for (const nb::handle input : inputs) {
    if (nb::isinstance<nb::str>(input)) {
      region.inputs.push_back(
          {input.equal(nb::str("size")) ? Input::Kind::size : Input::Kind::number});
    } else {
      region.inputs.push_back({Input::Kind::tensor, from_python<AxisOrder>(input, site)});
    }
  }
  for (const nb::handle output : outputs) {
    region.outputs.push_back({from_python<AxisOrder>(output[0], site),
                              from_python<std::optional<std::int64_t>>(output[1], site),
                              output[2]});
  }
  new (self) Region(std::move(region));
}

/// Only a tensor can bring a symbolic size. This one has no elements, and a third axis for a sign.
Tensor carrier_of(std::int64_t size, Device device) {
  tools::Extents shape(size < 0 ? 3 : 2);
  shape.back() = std::abs(size);
  return tools::hosts_memory(nullptr, uint8, std::move(shape), {}, device);
}

class RegionCall final : public detail::Call {
 public:
  RegionCall(const Region& region, nb::handle body)
      : Call(caller_line()), region_(region), body_(body) {
    device = region.torch.device();
    tensors.reserve(region.inputs.size());  // the leaves point into it
    leaves.reserve(region.inputs.size());
  }

  /// False for a tensor that must be copied first.
  bool add(nb::handle argument) {
    const auto& [kind, order] = region_.inputs[tensors.size()];
    std::optional<Tensor> tensor;
    if (kind == Input::Kind::tensor) {
      tensor = region_.torch.view(argument, order, where);
    } else if (kind == Input::Kind::size) {
      tensor = carrier_of(from_python<std::int64_t>(argument, {"a region", where}), *device);
    } else if (tensor = as_number(argument, where); !tensor) {
      Site{"a region", where}.expected("a number", argument);
    }
    if (!tensor) return false;
    const auto position = static_cast<int>(tensors.size());
    leaves.push_back({&tensors.emplace_back(std::move(*tensor)), position, false});
    structure += "_\n";
    return true;
  }

  detail::TracedResult invoke(std::span<const Tensor> inputs) const override {
    const WithGil gil;
    const nb::tuple stand_ins(to_python(std::vector(inputs.begin(), inputs.end())));
    auto results = from_python<std::vector<Tensor>>(call(body_, stand_ins), {"a region", where});
    if (results.size() != region_.outputs.size())
      throw Error("a region has the wrong number of results");
    return {nullptr, "", std::move(results)};
  }

  std::vector<std::string> leaf_names() const override {
    std::vector<std::string> names;
    names.reserve(leaves.size());
    for (const Leaf& leaf : leaves) names.push_back("arg" + std::to_string(leaf.argument));
    return names;
  }

  std::vector<Tensor> tensors;

 private:
  const Region& region_;
  nb::handle body_;
};

/// PyTorch has put its OpenMP among the global symbols.
runtime::cpu::Team team_of(int size, bool uses_openmp) {
  using runtime::cpu::Team;
  static const auto parallel =
      reinterpret_cast<decltype(Team::parallel)>(dlsym(RTLD_DEFAULT, "GOMP_parallel"));
  static const auto member =
      reinterpret_cast<decltype(Team::member)>(dlsym(RTLD_DEFAULT, "omp_get_thread_num"));
  return {size, uses_openmp && member != nullptr ? parallel : nullptr, member};
}

nb::object tuple_of(const tools::Extents& values) {
  nb::object tuple = nb::steal(PyTuple_New(std::ssize(values)));
  for (Py_ssize_t i = 0; const std::int64_t value : values)
    PyTuple_SET_ITEM(tuple.ptr(), i++, nb::int_(value).release().ptr());
  return tuple;
}

/// The results, or else the position of an argument that must be copied first.
nb::object run(const Region& region, const nb::list& arguments, nb::handle body,
               nb::handle allocate, int threads, bool uses_openmp, bool is_captured) {
  if (arguments.size() != region.inputs.size()) {
    throw_type_error("a region takes " + std::to_string(region.inputs.size()) + " arguments, got " +
                     std::to_string(arguments.size()));
  }
  RegionCall call(region, body);
  for (const nb::handle argument : arguments) {
    if (!call.add(argument)) return nb::int_(call.tensors.size());
  }

  std::vector<nb::object> results(region.outputs.size());
  std::vector<tools::Extents> pooled_shapes(results.size());
  const auto place = [&](std::span<const tools::Extents> shapes, std::span<Tensor> outputs) {
    const WithGil gil;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto& [order, input, dtype] = region.outputs[i];
      if (input) {
        results[i] = arguments[*input];
        outputs[i] = call.tensors[*input];
      } else if (dtype.is_none()) {
        pooled_shapes[i] = shapes[i];
      } else {
        const TorchLayout layout(shapes[i], order);
        results[i] = python::call(
            allocate, nb::make_tuple(tuple_of(layout.shape), tuple_of(layout.strides), dtype));
        outputs[i] = region.torch.view_fresh(results[i], order, call.where);
      }
    }
  };
  const tools::Guest::Host host{std::cref(place), team_of(threads, uses_openmp), is_captured};
  std::vector<Tensor> outputs = without_gil([&] { return region.guest.run(call, host); });

  nb::list list;
  for (std::size_t i = 0; i < results.size(); ++i) {
    list.append(results[i].is_valid() ? results[i]
                                      : region.torch.give(std::move(outputs[i]), pooled_shapes[i],
                                                          region.outputs[i].order));
  }
  return list;
}

/// For each two tensors whose bytes interleave and of which one is written: their positions, and
/// how far the second lies after the first. `uses` has 'r', 'w' or '-' for each argument.
nb::list overlaps(nb::handle exchange_api, const nb::tuple& arguments, const std::string& uses) {
  struct Stretch {
    std::pair<std::uintptr_t, std::uintptr_t> bytes;
    std::size_t position;

    auto operator<=>(const Stretch&) const = default;
  };
  const dlpack::ExchangeApi& api = api_in(exchange_api);
  std::vector<Stretch> stretches;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (uses.at(i) != '-') stretches.push_back({bytes_of(arguments[i], api), i});
  }
  std::ranges::sort(stretches);
  nb::list found;
  for (auto low = stretches.begin(); low != stretches.end(); ++low) {
    for (auto high = low + 1; high != stretches.end() && high->bytes.first < low->bytes.second;
         ++high) {
      if (uses[low->position] != 'w' && uses[high->position] != 'w') continue;
      found.append(
          nb::make_tuple(low->position, high->position, high->bytes.first - low->bytes.first));
    }
  }
  return found;
}

}  // namespace

void bind_region(nb::module_& module) {
  module.def("overlaps", overlaps);
  nb::class_<Region>(module, "Region", nb::is_final())
      .def("__init__", construct)
      .def("run", run)
      .def("dump",
           [](const Region& self, nb::handle name) {
             const auto stage = from_python<Stage>(name, {"dump"});
             return to_python(without_gil([&] { return self.guest.dump(stage); }));
           })
      .def("explain",
           [](const Region& self) {
             return to_python(without_gil([&] { return self.guest.explain(); }));
           })
      .def("report",
           [](const Region& self) { return without_gil([&] { return self.guest.report(); }); })
      .def("reset_report",
           [](const Region& self) { without_gil([&] { self.guest.reset_report(); }); });
}

}  // namespace jit::python
