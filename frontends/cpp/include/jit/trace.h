#pragma once

#include <functional>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include <jit/detail/call.h>
#include <jit/options.h>

namespace jit {

template <class Signature>
class Function;

/// A function that is traced and compiled on its first call with each signature. Copies share their
/// compiled code and their report. Any number of threads may call it.
template <class Result, class... Parameters>
class Function<Result(Parameters...)> : public detail::FunctionBase {
  static_assert(!std::is_void_v<Result>, "a traced function must return its results");
  static_assert(!(std::is_reference_v<Parameters> || ...),
                "write a Function's parameters without references");
  static_assert(!(std::is_arithmetic_v<Parameters> || ...),
                "a traced function cannot take a plain number: use jit::Tensor for a value that "
                "changes between calls, or jit::Static<T> to branch on it");
  using Body = std::function<Result(Parameters...)>;

 public:
  explicit Function(Body body, Options options = {}, SourceLine where = SourceLine())
      : FunctionBase(std::move(options), sizeof...(Parameters), where),
        body_(std::make_shared<Body>(std::move(body))) {}

  // There is no move, so a Function is never left empty.
  Function(const Function&) = default;
  Function& operator=(const Function&) = default;

  Result operator()(detail::Argument<Parameters>... arguments,
                    SourceLine where = SourceLine()) const {
    std::vector<Tensor> tensors;
    const auto skeleton = run(TypedCall(*body_, arguments..., where), tensors);
    Result result = *static_cast<const Result*>(skeleton.get());
    auto next = tensors.begin();
    detail::for_each_tensor(result, [&](Tensor& tensor) { tensor = std::move(*next++); });
    return result;
  }

  /// Writes the results into the memory of `outputs`, which may overlap the arguments.
  void call_into(const Result& outputs, detail::Argument<Parameters>... arguments,
                 SourceLine where = SourceLine()) const {
    std::vector<Tensor> tensors;
    std::string structure;
    detail::walk(outputs, {}, structure,
                 [&](const Tensor& tensor, const detail::Path&) { tensors.push_back(tensor); });
    run_into(TypedCall(*body_, arguments..., where), tensors, structure);
  }

  /// Compiles without running. A Spec may stand wherever a tensor does.
  Program compile(detail::Argument<Parameters>... specs, const Target& target,
                  SourceLine where = SourceLine()) const {
    return FunctionBase::compile(TypedCall(*body_, specs..., where), target);
  }

 private:
  class TypedCall final : public detail::Call {
   public:
    TypedCall(const Body& body, const detail::Argument<Parameters>&... arguments, SourceLine where)
        : Call(where), body_(body), arguments_(arguments.get()...) {
      [[maybe_unused]] int position = 0;
      leaves.reserve(sizeof...(Parameters));
      (flatten(arguments, position++), ...);
    }

    detail::TracedResult invoke(std::span<const Tensor> inputs) const override {
      std::tuple<Parameters...> stand_ins = arguments_;
      auto next = inputs.begin();
      detail::for_each_tensor(stand_ins, [&](Tensor& tensor) { tensor = *next++; });

      auto result = std::make_shared<Result>(std::apply(body_, std::move(stand_ins)));
      detail::TracedResult traced{result, {}, {}};
      const detail::Path call;
      detail::walk(*result, {&call}, traced.structure,
                   [&](Tensor& tensor, const detail::Path& path) {
                     traced.tensors.push_back(std::move(tensor));
                     traced.names.push_back(detail::output_name(path));
                   });
      return traced;
    }

    std::vector<std::string> leaf_names() const override {
      std::vector<std::string> names;
      std::string unused;
      detail::walk(arguments_, {}, unused,
                   [&](const Tensor&, const detail::Path& path) { names.push_back(path.text()); });
      return names;
    }

   private:
    template <class T>
    void flatten(const detail::Argument<T>& argument, int position) {
      detail::walk(argument.get(), {}, structure, [&](const Tensor& tensor, const detail::Path&) {
        leaves.push_back({&tensor, position, argument.movable()});
      });
      structure += '\n';
    }

    const Body& body_;
    std::tuple<const Parameters&...> arguments_;
  };

  std::shared_ptr<const Body> body_;
};

namespace detail {
template <class Result, class... Parameters>
auto function_for(const std::function<Result(Parameters...)>&)
    -> Function<std::decay_t<Result>(std::decay_t<Parameters>...)>;
}

/// Wraps `fn`, whose parameters and result are trees of tensors (see tree.h). What `fn` captures is
/// frozen when it is traced.
template <class Fn>
auto trace(Fn fn, Options options = {}, SourceLine where = SourceLine()) {
  static_assert(
      requires { std::function(fn); },
      "jit::trace needs the parameters' types: write jit::Tensor in place of auto");
  using Traced = decltype(detail::function_for(std::function(fn)));
  return Traced(std::move(fn), std::move(options), where);
}

}  // namespace jit
