// The transforms, optimisers, metrics, checkpoints and the loader, by the seams that their C++
// templates use. The package's Python files take the trees apart and put them together.

#include <climits>
#include <mutex>

#include "frontends/python/module.h"
#include "frontends/python/op_table.h"
#include "frontends/python/tree.h"

namespace jit::python {

using detail::Leaves;
using Tensors = std::vector<Tensor>;

/// A Python function of tensors, for the library to call. It gives a Result.
template <class Result>
std::function<Result(const Tensors&)> convert(As<std::function<Result(const Tensors&)>>,
                                              nb::handle function, const Site& site) {
  return [function, &site](const Tensors& tensors) {
    const WithGil gil;
    return from_python<Result>(call(function, nb::make_tuple(to_python(tensors))),
                               {site.op, site.where});
  };
}

template <class T>
Static<T> convert(As<Static<T>>, nb::handle object, const Site& site) {
  return from_python<T>(object, site);
}

/// An object with the attributes of a registered struct.
template <class Struct>
  requires requires(Struct value) { jit_members(value); }
Struct convert(As<Struct>, nb::handle object, const Site& site) {
  Struct value;
  auto [names, members] = jit_members(value);
  const nb::object attributes = nb::str(names).attr("split")(", ");
  std::size_t next = 0;
  const auto read = [&]<class T>(T& member) {
    member = from_python<T>(nb::getattr(object, attributes[next++]), site);
  };
  std::apply([&](auto&... each) { (read(each), ...); }, members);
  return value;
}

detail::NamedTensors convert(As<detail::NamedTensors>, nb::handle object, const Site& site) {
  const Tensors tensors = from_python<Leaves>(object, site).tensors;
  detail::NamedTensors named;
  named.reserve(tensors.size());
  for (std::string& name : nb::cast<const Forest&>(object).outline.paths({}, detail::stored_name))
    named.emplace_back(std::move(name), tensors[named.size()]);
  return named;
}

namespace {

using In = const Operand&;
template <class Value>
using Items = std::vector<std::pair<std::string, Value>>;

template <class Value>
Items<Value> items_in(const std::map<std::string, Value>& map) {
  return {map.begin(), map.end()};
}

void add_transforms(const OpTable& op) {
  op(
      "grad", +[](const std::string& name, const Leaves& parameters,
                  const detail::Objective& objective, SourceLine where) {
        return detail::differentiate(name == "grad" ? "grad" : "value_and_grad", parameters,
                                     objective, where);
      });
  op("stop_gradient", detail::without_gradient);
  op("scan", detail::scan);
  op(
      "check_alike", +[](const std::string& a, const std::string& b, SourceLine where) {
        detail::check_alike("tree_map", {.structure = a}, {.structure = b}, where);
      });
  op("cast_floats", detail::cast_floats);
  op("clip_by_global_norm", detail::clip_by_global_norm);
  op("clip_by_value", detail::clip_by_value);
}

template <class Optimizer>
void add_optimizer(const OpTable& op, const char* init, const char* update) {
  op(
      init, +[](const Optimizer& self, const Leaves& params, SourceLine where) {
        return detail::initial_state(self, params, where);
      });
  op(
      update, +[](const Optimizer& self, const Leaves& params, const Leaves& grads,
                  const Tensor& step, const std::vector<Leaves>& moments, SourceLine where) {
        return detail::updated(self, {params, grads, step, moments}, where);
      });
}

/// A metric travels as its tensors. `Arguments` are those of its `update`.
template <class Metric, class... Arguments>
void add_metric(const OpTable& op, const char* update, const char* result) {
  op(
      update, +[](const Tensors& self, Arguments... arguments) {
        return tree_leaves(detail::unflatten(Metric(), self).update(arguments...));
      });
  op(
      result, +[](const Tensors& self, SourceLine where) {
        return detail::unflatten(Metric(), self).result(where);
      });
}

void add_files(const OpTable& op) {
  op(
      "save_checkpoint", +[](const std::string& path, const detail::NamedTensors& tensors,
                             const Items<std::string>& metadata, SourceLine where) {
        detail::save_named(path, tensors, {metadata.begin(), metadata.end()}, where);
      });
  op("load_checkpoint", detail::load_named);
  op(
      "load_safetensors",
      +[](const std::string& path, std::optional<Device> device, SourceLine where) {
        return items_in(load_safetensors(path, device, where));
      });
  op(
      "load_checkpoint_metadata", +[](const std::string& path, SourceLine where) {
        return items_in(load_checkpoint_metadata(path, where));
      });
  op("load_idx", data::load_idx);
}

void add_collectives(const OpTable& op) {
  op("init_ranks", distributed::init);
  op("rank", distributed::rank);
  op("rank_count", distributed::size);
  op(
      "all_reduce", +[](const Leaves& tree, std::int64_t reduction, SourceLine where) {
        return detail::reduce_over_ranks(tree, static_cast<distributed::Reduction>(reduction),
                                         where);
      });
  op(
      "broadcast", +[](const Leaves& tree, std::int64_t root, SourceLine where) {
        return detail::broadcast_from(
            tree, static_cast<int>(std::clamp<std::int64_t>(root, INT_MIN, INT_MAX)), where);
      });
}

struct Loader : detail::LoaderBase {
  Loader(const Leaves& data, const data::LoaderOptions& options, SourceLine where)
      : LoaderBase(data, options, where) {}
};

struct Epoch : detail::EpochBase {
  Epoch(const Loader& loader, std::int64_t number, std::int64_t first_batch, SourceLine where)
      : EpochBase(loader, number, first_batch, where) {}
  /// Empty at the end.
  std::vector<Tensor> take() { return has_ended() ? std::vector<Tensor>() : next(); }

  std::mutex one_reader;
};

void make_loader(Loader* self, nb::handle tree, const nb::dict& settings) {
  const Site site{"Loader"};
  const auto read = [&]<class T>(const char* name, T& value) {
    value = from_python<T>(settings[name], site);
  };
  data::LoaderOptions options{.seed = PyLong_AsUnsignedLongLongMask(settings["seed"].ptr())};
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  read("batch_size", options.batch_size);
  read("shuffle", options.shuffle);
  read("drop_last", options.drop_last);
  read("steps_per_call", options.steps_per_call);
  read("device", options.device);
  read("shard_index", options.shard.index);
  read("shard_count", options.shard.count);
  const auto data = from_python<Leaves>(tree, site);
  without_gil([&] { new (self) Loader(data, options, site.where); });
}

void bind_loader(nb::module_& module) {
  nb::class_<Loader>(module, "Loader", nb::is_final())
      .def("__init__", make_loader)
      .def_prop_ro("batches", [](const Loader& self) { return self.batches(); })
      .def_prop_ro("rows", [](const Loader& self) { return self.rows(); });
  nb::class_<Epoch>(module, "Epoch", nb::is_final())
      .def("__init__",
           [](Epoch* self, const Loader& loader, std::int64_t number, std::int64_t first_batch) {
             const SourceLine where = caller_line();
             without_gil([&] { new (self) Epoch(loader, number, first_batch, where); });
           })
      .def("next",
           [](Epoch& self) {
             return to_python(without_gil([&] {
               const std::lock_guard lock(self.one_reader);
               return self.take();
             }));
           })
      .def_prop_ro("batches_done", [](const Epoch& self) { return self.batches_done(); })
      .def_prop_ro("rows_done", [](const Epoch& self) { return self.rows_done(); });
}

}  // namespace

void bind_training(nb::module_& module) {
  using namespace metrics;
  const OpTable op(module.attr("ops"));
  add_transforms(op);
  add_optimizer<optim::Sgd>(op, "sgd_init", "sgd_update");
  add_optimizer<optim::Adam>(op, "adam_init", "adam_update");
  add_optimizer<optim::AdamW>(op, "adamw_init", "adamw_update");
  add_metric<Mean, In, In>(op, "mean_update", "mean_result");
  add_metric<Accuracy, In, In, std::optional<Axis>>(op, "accuracy_update", "accuracy_result");
  add_metric<BinaryAccuracy, In, In>(op, "binary_accuracy_update", "binary_accuracy_result");
  add_metric<Auc, In, In>(op, "auc_update", "auc_result");
  op(
      "auc_init",
      +[](std::int64_t thresholds, SourceLine where) { return Auc(thresholds, where).counts; });
  add_files(op);
  add_collectives(op);
  bind_loader(module);
}

}  // namespace jit::python
