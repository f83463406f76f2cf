// fusejit._core: errors, settings, reports and the profiler, and then the other parts.

#include "frontends/python/module.h"

#include "frontends/python/interop/interop.h"
#include "frontends/python/op_table.h"

namespace jit::python {
namespace {

/// The library's advice, in Python's names. The first that fits wins.
constexpr std::pair<std::string_view, std::string_view> kPythonNames[] = {
    {"pass a jit::Static to branch",
     "name the argument in trace's `static`; a size must be int(n) before any float arithmetic"},
    {"donated, moved from, or never assigned", "donated to a call"},
    {"Options::fuse = false", "fuse=False"},
    {"Options::", ""},
    {"jit::", "fj."},
};

void translate(const std::exception_ptr& thrown, void* error_type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    std::string message = error.what();
    for (const auto& [cpp, python] : kPythonNames) {
      for (std::size_t at = 0; (at = message.find(cpp, at)) != std::string::npos;)
        message.replace(at, cpp.size(), python);
    }
    PyErr_SetObject(static_cast<PyObject*>(error_type), to_python(message).ptr());
  }
}

void bind_error(nb::module_& module) {
  PyObject* error = PyErr_NewExceptionWithDoc(
      "fusejit.Error",
      "A mistake in the input, or something the machine lacks. The library stays usable.",
      PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(translate, error);
}

void log_to_python(LogLevel level, std::string_view message) {
  const nb::gil_scoped_acquire gil;
  if (!gil) return;  // the interpreter has ended
  try {
    const nb::object sink = nb::module_::import_("fusejit._core").attr("log_sink");
    if (sink.is_none()) return;  // another thread is changing it
    call(sink, nb::make_tuple(level == LogLevel::info ? "info" : "warning",
                              to_python(std::string(message))));
  } catch (nb::python_error& error) {
    error.discard_as_unraisable("fusejit's log");
  }
}

void configure_all(std::optional<Device> device, std::optional<std::int64_t> threads,
                   const std::optional<std::string>& cache_dir,
                   std::optional<std::int64_t> cache_limit, std::optional<std::int64_t> pool_limit,
                   std::optional<bool> logs, SourceLine where) {
  if (cache_limit.value_or(0) < 0 || pool_limit.value_or(0) < 0)
    throw Error("configure: a limit cannot be negative");
  if (threads && !std::in_range<int>(*threads)) throw Error("configure: threads is out of range");
  Settings settings{device, threads, cache_dir, cache_limit, pool_limit};
  if (logs) settings.log = *logs ? log_to_python : nullptr;
  configure(settings, where);
}

/// What only `with` may end, since it must end on its own thread and in order.
using Scope = std::optional<StreamScope>;

void bind_settings(nb::module_& module) {
  const OpTable op(module.attr("ops"));
  op("configure", configure_all);
  op("default_device", default_device);
  op("release_memory", release_memory);

  nb::class_<Scope>(module, "StreamScope", nb::is_final())
      .def("__init__",
           [](Scope* self, std::uintptr_t stream, nb::handle name) {
             const Site site{"StreamScope"};
             const auto device = from_python<Device>(name, site);
             without_gil([&] {
               new (self) Scope(std::in_place, reinterpret_cast<void*>(stream), device, site.where);
             });
           })
      .def("end", [](Scope& self) { without_gil([&] { self.reset(); }); });
}

void bind_reports(nb::module_& module) {
  nb::class_<Report>(module, "Report",
                     "What compiling cost, apart from what a step costs. It prints as a table, and "
                     "the keys of its JSON are its attributes.",
                     nb::is_final())
      .def("to_json", &Report::to_json, "All of it, for programs.")
      .def("__repr__", [](const Report& self) { return to_python(printed(self)); })
      .def("__getattr__", [](const Report& self, const nb::str& key) -> nb::object {
        const auto all =
            nb::cast<nb::dict>(nb::module_::import_("json").attr("loads")(self.to_json()));
        if (all.contains(key)) return all[key];
        throw nb::attribute_error((std::string("a report has no key ") + key.c_str()).c_str());
      });

  const auto stop = [](Profiler& self) { without_gil([&] { self.stop(); }); };
  nb::class_<Profiler>(module, "Profiler",
                       "Records what compiles and runs on any thread, from its creation until "
                       "`stop` or the end of its `with`. It prints as a table of kernels.",
                       nb::is_final())
      .def("__init__", [](Profiler* self) { new (self) Profiler(caller_line()); })
      .def("__enter__", [](nb::object self) { return self; })
      .def("__exit__", [stop](Profiler& self, const nb::args&) { stop(self); })
      .def("stop", stop, "What was recorded stays readable.")
      .def("__str__",
           [](const Profiler& self) {
             return to_python(without_gil([&] { return printed(self); }));
           })
      .def(
          "to_json",
          [](const Profiler& self) { return without_gil([&] { return self.to_json(); }); },
          "The table, for programs.")
      .def(
          "save_trace",
          [](const Profiler& self, nb::handle file) {
            const Site site{"save_trace"};
            const auto path = from_python<std::string>(file, site);
            without_gil([&] { self.save_trace(path, site.where); });
          },
          nb::arg("path"), "Writes a timeline for Perfetto or chrome://tracing.");
}

}  // namespace
}  // namespace jit::python

NB_MODULE(_core, module) {
  using namespace jit::python;
  nb::set_leak_warnings(false);  // the classes and dtypes are meant to outlive the module
  guard_exit();
  module.attr("__version__") = FUSEJIT_VERSION;
  module.attr("log_sink") = nb::none();
  module.def_submodule("ops");
  bind_error(module);
  bind_value_types(module);
  bind_tensor(module);
  bind_ops(module);
  bind_layers(module);
  bind_trees(module);
  bind_function(module);
  bind_training(module);
  bind_settings(module);
  bind_reports(module);
  bind_exported(module);
  bind_onnx(module);
  bind_interop(module, nb::type<jit::Tensor>());
}
