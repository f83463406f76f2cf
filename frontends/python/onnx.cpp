// What fusejit/onnx.py needs of jit::onnx.

#include <map>

#include <jit/onnx.h>

#include "frontends/python/module.h"

namespace jit::python {
namespace {

using onnx::Model;

/// A size, a name, or None.
nb::object describe(const Spec::Axis& axis) {
  if (!axis.name.empty()) return to_python(axis.name);
  return axis.size >= 0 ? nb::cast(axis.size) : nb::none();
}

nb::list describe(const std::vector<onnx::Port>& ports) {
  nb::list described;
  for (const auto& [name, dtype, shape] : ports) {
    nb::list axes;
    for (const Spec::Axis& axis : shape.value_or(Spec::Axes())) axes.append(describe(axis));
    described.append(nb::make_tuple(to_python(name), dtype ? to_python(*dtype) : nb::none(),
                                    shape ? nb::object(nb::tuple(axes)) : nb::none()));
  }
  return described;
}

nb::object call_in_order(const Model& model, const nb::tuple& arguments) {
  const Site site{.op = "model", .arguments = arguments};
  const auto inputs = from_python<std::vector<Tensor>>(arguments, site);
  return to_python(without_gil([&] { return model.call(inputs, site.where); }));
}

nb::object call_by_name(const Model& model, const nb::tuple& names, const nb::tuple& arguments) {
  const Site site{.op = "model", .arguments = arguments};
  std::map<std::string, Tensor> inputs;
  for (std::size_t i = 0; i < names.size(); ++i)
    inputs[from_python<std::string>(names[i], site)] = from_python<Tensor>(arguments[i], site);
  const auto named = without_gil([&] { return model.call_named(inputs, site.where); });
  std::vector<Tensor> outputs;
  outputs.reserve(model.outputs().size());
  for (const onnx::Port& port : model.outputs()) outputs.push_back(named.at(port.name));
  return to_python(outputs);
}

Model load(nb::handle path, nb::handle options) {
  const Site site{"load"};
  const auto file = from_python<std::string>(path, site);
  const auto chosen = from_python<Options>(options, site);
  return without_gil([&] { return onnx::load(file, chosen, site.where); });
}

Model load_bytes(const nb::bytes& bytes, nb::handle folder, nb::handle options) {
  const Site site{"load_bytes"};
  const std::string_view contents(bytes.c_str(), bytes.size());
  const auto external = from_python<std::optional<std::string>>(folder, site);
  const auto chosen = from_python<Options>(options, site);
  return without_gil([&] { return onnx::load_bytes(contents, external, chosen, site.where); });
}

nb::list operators() {
  nb::list rows;
  for (const onnx::Operator& op : onnx::operators())
    rows.append(nb::make_tuple(op.name, op.first_opset, op.last_opset, op.is_function));
  return rows;
}

}  // namespace

void bind_onnx(nb::module_& module) {
  const nb::exception<onnx::Unsupported> unsupported(module, "Unsupported", module.attr("Error"));
  module.def("onnx_load", load)
      .def("onnx_load_bytes", load_bytes, nb::arg(), nb::arg().none(), nb::arg())
      .def("onnx_operators", operators);

  nb::class_<Model>(module, "OnnxModel")
      .def("inputs", [](const Model& model) { return describe(model.inputs()); })
      .def("outputs", [](const Model& model) { return describe(model.outputs()); })
      .def("call", call_in_order)
      .def("call_named", call_by_name)
      .def("dump",
           [](const Model& model, nb::handle name) {
             const Site site{"dump"};
             const auto stage = from_python<Stage>(name, site);
             return to_python(without_gil([&] { return model.dump(stage, site.where); }));
           })
      .def("explain",
           [](const Model& model) {
             const SourceLine where = caller_line();
             return to_python(without_gil([&] { return model.explain(where); }));
           })
      .def("save",
           [](const Model& model, nb::handle path, nb::handle targets) {
             const Site site{"save"};
             const auto file = from_python<std::string>(path, site);
             const auto chosen = from_python<std::vector<Target>>(targets, site);
             without_gil(
                 [&] { model.compile(chosen.at(0), site.where).save(file, chosen, site.where); });
           })
      .def("report", [](const Model& model) { return without_gil([&] { return model.report(); }); })
      .def("reset_report", [](const Model& model) { without_gil([&] { model.reset_report(); }); });
}

}  // namespace jit::python
