// Data-parallel training on the CPU, under `mpirun -n 2` with one thread a rank. One rank alone and
// both together are measured in turn, so the ratios come from one run.

#include <thread>

#include <fmt/core.h>

#include "frontends/cli/models.h"
#include "measure.h"

namespace {

using namespace jit;
using namespace std::chrono_literals;
using cli::Layers;
using cli::Model;

constexpr int kRounds = 31;
constexpr double kRoundMs = 25;

void meet() { distributed::all_reduce(zeros({})).wait(); }

/// The time of one call, after enough to settle.
double time_each(const std::function<void()>& call, int calls) {
  for (int i = 0; i < 3; ++i) call();
  return bench::time_ms([&] {
           for (int i = 0; i < calls; ++i) call();
         }) /
         calls;
}

struct State {
  Layers layers;
  optim::AdamState<Layers> adam;
};
JIT_STRUCT(State, layers, adam)

std::function<void()> trainer(const Model& model, bool is_joint) {
  Layers layers;
  layers.reserve(model.layers.size());
  for (const auto& [weight, outputs, deviation] : model.layers) {
    layers.push_back({random::normal(random::key(outputs), weight) * deviation, zeros({outputs})});
  }
  const Tensor key = random::key(is_joint ? distributed::rank() : 0);
  const Tensor x = random::normal(key, model.input);
  const Tensor labels = random::randint(key, model.labels, 0, model.classes);
  const auto step = trace(
      [=](const State& state, const Tensor& inputs, const Tensor& wanted) {
        Layers grads = grad([&](const Layers& now) {
          return model.loss(model.predict(now, inputs, std::nullopt), wanted);
        })(state.layers);
        if (is_joint) grads = distributed::all_reduce(grads, distributed::Reduction::mean);
        const auto [next, adam] = optim::Adam().update(state.layers, grads, state.adam);
        return State{next, adam};
      },
      {.donate = {0}});
  return [=, state = State{layers, optim::Adam().init(layers)}]() mutable {
    state = step(std::move(state), x, labels);
  };
}

struct Times {
  double alone_ms;
  double joint_ms;
  /// The median of the rounds' own ratios.
  double ratio;
};

Times measure(const Model& alone, const Model& joint) {
  const std::function<void()> one = trainer(alone, false);
  const std::function<void()> both = trainer(joint, true);
  const Tensor estimate = distributed::broadcast(Tensor(kRoundMs / time_each(both, 5)));
  const int calls = std::max(static_cast<int>(estimate.item<double>()), 3);
  std::vector<double> alone_ms(kRounds);
  std::vector<double> joint_ms(kRounds);
  std::vector<double> ratios(kRounds);
  for (int round = 0; round < kRounds; ++round) {
    // The others sleep, so that the one rank has the machine to itself.
    if (distributed::rank() == 0) {
      alone_ms[round] = time_each(one, calls);
    } else {
      std::this_thread::sleep_for(3ms * kRoundMs);
    }
    meet();
    joint_ms[round] = time_each(both, calls);
    ratios[round] = alone_ms[round] / joint_ms[round];
  }
  return {bench::median(alone_ms), bench::median(joint_ms), bench::median(ratios)};
}

double message_ms(std::int64_t floats) {
  const auto sum = trace([](const Tensor& x) { return distributed::all_reduce(x); });
  const Tensor x = ones({floats});
  return bench::median_of(kRounds, [&] { return time_each([&] { sum(x); }, 20); });
}

std::int64_t parameters_of(const Model& model) {
  std::int64_t count = 0;
  for (const auto& [weight, outputs, deviation] : model.layers) {
    std::int64_t each = 1;
    for (const std::int64_t size : weight) each *= size;
    count += each + outputs;
  }
  return count;
}

template <class... Arguments>
void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (distributed::rank() == 0) fmt::print(format, std::forward<Arguments>(arguments)...);
}

/// `model_for` takes one rank's batch. With `splits`, the ranks share the batch that one has alone.
void compare(std::string_view name, const std::function<Model(std::int64_t)>& model_for,
             std::int64_t batch, bool splits) {
  const int ranks = distributed::size();
  const std::int64_t each = splits ? batch / ranks : batch;
  const auto [alone_ms, joint_ms, ratio] = measure(model_for(batch), model_for(each));
  say("| {} | {} | {} | {} x {} | {:.3f} | {:.3f} | {:.2f} |\n", name,
      parameters_of(model_for(batch)), batch, ranks, each, alone_ms, joint_ms,
      splits ? ratio : ratio * ranks);
}

}  // namespace

int main() try {
  configure({.device = Device::cpu(), .threads = 1});
  if (distributed::size() == 1) throw Error("start it with `mpirun -n 2`");
  say("| all_reduce of | ms |\n| --- | --- |\n");
  for (const std::int64_t floats : {1, 1 << 10, 1 << 14, 1 << 18, 1 << 22})
    say("| {} floats | {:.4f} |\n", floats, message_ms(floats));

  say("\n| Model | Parameters | Batch alone | Batch together | Alone, ms | Together, ms | Rows a "
      "second, "
      "over one rank's |\n| --- | --- | --- | --- | --- | --- | --- |\n");
  compare("lenet", cli::lenet, 64, false);
  compare("lenet", cli::lenet, 64, true);
  for (const std::int64_t batch : {64, 512}) {
    for (const std::int64_t width : {16, 32, 64, 128, 256, 1024}) {
      const auto mlp = [=](std::int64_t rows) { return cli::mlp(rows, {width, width, width, 10}); };
      compare(fmt::format("MLP {} wide", width), mlp, batch, true);
    }
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
