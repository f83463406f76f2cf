// What fusejit/_export.py needs of a program that was loaded from a file.

#include "frontends/cpp/tools.h"
#include "frontends/python/module.h"
#include "frontends/python/program_methods.h"
#include "frontends/python/tree.h"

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

/// The structure and the leaves of a call, as a traced function sees them.
nb::tuple flatten_call(const nb::tuple& arguments, const nb::dict& keywords,
                       const nb::list& statics) {
  Forest forest(nb::dict(), Forest::DictOrder::own);
  int count = 0;
  const auto add = [&](nb::handle argument) {
    const bool is_static = PySequence_Contains(statics.ptr(), nb::int_(count++).ptr()) == 1;
    is_static ? forest.add_static(argument) : forest.add(argument);
    forest.structure += '\n';
  };
  for (const nb::handle argument : arguments) add(argument);
  for (const auto [name, argument] : keywords) {
    detail::spell(forest.structure, nb::borrow<nb::str>(name).c_str());
    forest.structure += '=';
    add(argument);
  }
  nb::list leaves;
  for (const nb::object& leaf : forest.leaves) leaves.append(leaf);
  return nb::make_tuple(to_python(forest.structure), leaves);
}

}  // namespace

void bind_exported(nb::module_& module) {
  nb::class_<Program> type(module, "LoadedProgram");
  add_program_methods(type, std::identity());
  type.def("__init__", open)
      .def("_call", call_flat)
      .def_static("_flatten", flatten_call)
      .def("_trees", [](const Program& self) { return to_python(tools::trees_of(self)); })
      .def("_inputs", [](const Program& self) { return describe(self.inputs()); })
      .def("_outputs", [](const Program& self) { return describe(self.outputs()); })
      .def_prop_ro(
          "device", [](const Program& self) { return to_python(tools::home_of(self)); },
          "Where it runs, unless its inputs are tensors on another device.");
}

}  // namespace jit::python
