// Traced functions and programs: what jit/trace.h does for C++ types, for Python's.

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>

#include "frontends/python/module.h"
#include "frontends/python/program_methods.h"
#include "frontends/python/tree.h"

namespace jit::python {
namespace {

/// Python checks the positions in the options, since it knows the function's parameters.
constexpr int kAnyArity = std::numeric_limits<int>::max();

struct Function : detail::FunctionBase {
  Function(nb::object body, const Options& options, nb::dict positions, nb::handle statics)
      : FunctionBase(options, kAnyArity, caller_line()),
        name(options.name),
        donate(options.donate),
        statics(from_python<std::vector<std::int64_t>>(statics, {"trace"})),
        body(std::move(body)),
        positions(std::move(positions)) {}

  using FunctionBase::compile;
  using FunctionBase::run;

  const std::string name;
  const std::vector<int> donate;
  const std::vector<std::int64_t> statics;
  nb::object body;
  /// Of the parameters, by name.
  nb::dict positions;
  nb::dict known;
  /// The library holds these too, but only here can the cycle collector see them, and is the GIL
  /// held when they end.
  std::vector<std::shared_ptr<const Outline>> results;
};

/// The arguments of one call. While it runs, it holds the handles of donated tensors, so that the
/// library may find each to be the only one; it returns those that were not consumed.
class PythonCall final : public detail::Call {
 public:
  PythonCall(Function& function, const nb::tuple& arguments, const nb::dict& keywords)
      : Call(caller_line()),
        function_(function),
        forest_(function.known, Forest::DictOrder::own),
        keywords_(keywords) {
    for (int position = 0; const nb::handle argument : arguments) add(argument, position++);
    for (const auto [name, argument] : keywords) {
      detail::spell(forest_.structure, nb::borrow<nb::str>(name).c_str());
      forest_.structure += '=';
      add(argument, nb::cast<int>(function.positions.get(name, nb::int_(-1))));
    }
    structure = std::move(forest_.structure);
    tensors = forest_.tensors({function.name, where},
                              [&](std::size_t leaf) { return name_of(leaves[leaf].argument); });
    for (std::size_t i = 0; i < leaves.size(); ++i) leaves[i].tensor = &tensors[i];
    take_donated();
  }

  ~PythonCall() override { return_donated(); }

  detail::TracedResult invoke(std::span<const Tensor> inputs) const override {
    const WithGil gil;
    return_donated();  // the function may capture them too
    const nb::list trees = forest_.outline.fill_all(objects_of({inputs.begin(), inputs.end()}));
    const std::size_t count = trees.size() - keywords_.size();
    const nb::tuple positional(nb::steal(PyList_GetSlice(trees.ptr(), 0, count)));
    nb::dict keywords;
    for (std::size_t i = count; const auto [name, unused] : keywords_) keywords[name] = trees[i++];

    Forest returned(function_.known, Forest::DictOrder::own);
    returned.add(call(function_.body, positional, keywords));
    std::vector<Tensor> outputs =
        returned.tensors({function_.name, where}, [](std::size_t) { return "the result"; });
    take_donated();

    std::erase_if(function_.results, [](const auto& unused) { return unused.use_count() == 1; });
    result = function_.results.emplace_back(std::make_shared<Outline>(std::move(returned.outline)));
    const detail::Path root;
    return {result, std::move(returned.structure), std::move(outputs),
            result->paths({&root}, detail::output_name),
            "[" + statics_ + "], " + result->literal()};
  }

  std::vector<std::string> leaf_names() const override {
    const WithGil gil;
    std::vector<std::string> names = forest_.outline.paths();
    for (std::size_t i = 0; i < names.size(); ++i) names[i].insert(0, name_of(leaves[i].argument));
    return names;
  }

  std::vector<Tensor> tensors;
  /// Once it has been traced.
  mutable std::shared_ptr<const Outline> result;

 private:
  void add(nb::handle argument, int position) {
    if (std::ranges::count(function_.statics, position) > 0) {
      statics_ += std::to_string(count_) + ", ";
      forest_.add_static(argument);
    } else {
      forest_.add(argument);
    }
    ++count_;
    forest_.structure += '\n';
    leaves.resize(forest_.leaves.size(), {nullptr, position, true});
  }

  std::string name_of(int position) const {
    for (const auto [name, own] : function_.positions) {
      if (nb::cast<int>(own) == position) return nb::str(name).c_str();
    }
    return position < 0 ? "kwargs" : "arg" + std::to_string(position);
  }

  template <class Visit>
  void for_each_donated(const Visit& visit) const {
    if (function_.donate.empty()) return;
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      if (std::ranges::count(function_.donate, leaves[i].argument) == 0) continue;
      if (Tensor* handle = as_tensor(forest_.leaves[i])) visit(*handle, tensors[i]);
    }
  }

  void take_donated() const {
    for_each_donated([](Tensor& handle, const Tensor&) { handle = Tensor(); });
  }

  void return_donated() const {
    for_each_donated([](Tensor& handle, const Tensor& held) { handle = held; });
  }

  Function& function_;
  Forest forest_;
  const nb::dict& keywords_;
  /// Which of the arguments, as they were passed, are static.
  std::string statics_;
  int count_ = 0;
};

nb::object call_function(Function& function, const nb::args& arguments,
                         const nb::kwargs& keywords) {
  const PythonCall call(function, arguments, keywords);
  std::vector<Tensor> results;
  const auto outline = without_gil([&] { return function.run(call, results); });
  return static_cast<const Outline*>(outline.get())->fill(objects_of(std::move(results)));
}

/// A Program, and the trees that it takes and returns.
struct Compiled {
  Program program;
  nb::object function;  // which owns the outline
  std::string structure;
  std::shared_ptr<const Outline> result;
};

Compiled compile(nb::handle self, const nb::tuple& specs, const nb::dict& keywords,
                 nb::handle target) {
  auto& function = nb::cast<Function&>(self);
  const auto resolved = from_python<Target>(target, {"compile"});
  const PythonCall call(function, specs, keywords);
  const Program program = without_gil([&] { return function.compile(call, resolved); });
  return {program, nb::borrow(self), call.structure, call.result};
}

nb::object call_program(const Compiled& compiled, const nb::args& arguments,
                        const nb::kwargs& keywords) {
  auto& function = nb::cast<Function&>(compiled.function);
  PythonCall call(function, arguments, keywords);
  if (call.structure != compiled.structure) {
    const auto listed = [](std::string lines) {
      std::ranges::replace(lines, '\n', ';');
      return lines.substr(0, lines.size() - 1);
    };
    throw Error(function.name + ": it was compiled for the arguments <" +
                listed(compiled.structure) + ">, got <" + listed(call.structure) +
                ">; containers, static values and keywords must be as compiled");
  }
  // This moves nothing: it lets the library empty the handles that are donated.
  std::vector<Tensor> results =
      without_gil([&] { return compiled.program.call(std::move(call.tensors), call.where); });
  return compiled.result->fill(objects_of(std::move(results)));
}

int traverse_function(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  const Function& function = *nb::inst_ptr<Function>(self);
  Py_VISIT(function.body.ptr());
  Py_VISIT(function.known.ptr());
  for (const auto& outline : function.results) {
    if (const int status = outline->traverse(visit, arg)) return status;
  }
  return 0;
}

// Neither needs a tp_clear: a cycle through them also passes through a dict, a cell or a class.
int traverse_program(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) Py_VISIT(nb::inst_ptr<Compiled>(self)->function.ptr());
  return 0;
}

void bind_program(nb::module_& module) {
  static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse_program)}, {}};
  nb::class_<Compiled> type(module, "Program",
                            "One signature of a function, compiled. It never compiles again: "
                            "arguments that do not fit are an error.",
                            nb::type_slots(slots), nb::is_final());
  add_program_methods(type, std::mem_fn(&Compiled::program));
  type.def("__call__", call_program);
}

}  // namespace

void bind_function(nb::module_& module) {
  static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse_function)}, {}};
  nb::class_<Function> type(module, "Function", nb::type_slots(slots));
  add_common_methods(type, std::identity());
  type.def("__init__",
           [](Function* self, nb::object body, nb::handle options, nb::dict positions,
              nb::handle statics) {
             new (self) Function(std::move(body), from_python<Options>(options, {"trace"}),
                                 std::move(positions), statics);
           })
      .def("__call__", call_function)
      .def("_compile", compile, nb::arg(), nb::arg(), nb::arg().none())
      .def(
          "dump",
          [](const Function& self, nb::handle name) {
            const Site site{"dump"};
            const auto stage = from_python<Stage>(name, site);
            return to_python(without_gil([&] { return self.dump(stage, site.where); }));
          },
          nb::arg("stage"), kDumpDoc)
      .def(
          "explain",
          [](const Function& self) {
            const SourceLine where = caller_line();
            return to_python(without_gil([&] { return self.explain(where); }));
          },
          kExplainDoc);
  bind_program(module);
}

}  // namespace jit::python
