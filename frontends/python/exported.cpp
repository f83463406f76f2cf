// What fusejit/_export.py needs of a program that was loaded from a file.

#include "frontends/cpp/tools.h"
#include "frontends/python/module.h"
#include "frontends/python/program_methods.h"

namespace jit::python {
namespace {

nb::list describe(const std::vector<Program::Port>& ports) {
  nb::list described;
  for (const auto& [name, dtype, shape] : ports) {
    nb::list axes;
    for (const Spec::Axis& axis : shape)
      axes.append(axis.name.empty() ? nb::cast(axis.size) : to_python(axis.name));
    described.append(nb::make_tuple(to_python(name), to_python(dtype), nb::tuple(axes)));
  }
  return described;
}

void open(Program* self, nb::handle path) {
  const Site site{"load"};
  const auto file = from_python<std::string>(path, site);
  without_gil([&] { new (self) Program(load(file, site.where)); });
}

nb::object call_flat(const Program& program, const nb::tuple& arguments) {
  const Site site{.op = "program", .arguments = arguments};
  const auto inputs = from_python<std::vector<Tensor>>(arguments, site);
  return to_python(without_gil([&] { return program.call(inputs, site.where); }));
}

}  // namespace

void bind_exported(nb::module_& module) {
  nb::class_<Program> type(module, "LoadedProgram");
  add_program_methods(type, std::identity());
  type.def("__init__", open)
      .def("_call", call_flat)
      .def("_inputs", [](const Program& self) { return describe(self.inputs()); })
      .def("_outputs", [](const Program& self) { return describe(self.outputs()); })
      .def_prop_ro(
          "device", [](const Program& self) { return to_python(tools::home_of(self)); },
          "Where it runs, unless its inputs are tensors on another device.");
}

}  // namespace jit::python
