// Trains LeNet on MNIST, or on Zalando Research's Fashion-MNIST (Debian's dataset-fashion-mnist).
// lenet_torch.py is the same in PyTorch. Under `mpirun -n 2` each rank takes a batch of its own.

#include <filesystem>
#include <iostream>

#include <jit/convolution.h>
#include <jit/jit.h>
#include <jit/pooling.h>

#include "console.h"

using namespace jit;
using Params = std::array<std::pair<Tensor, Tensor>, 4>;  // each layer's weights and bias
using Batch = std::pair<Tensor, Tensor>;                  // images and labels

struct State {
  Params params;
  optim::AdamState<Params> adam;
  metrics::Mean loss{};
};
JIT_STRUCT(State, params, adam, loss)

Tensor predict(const Params& params, const Tensor& images) {
  const auto dense = [&](int i, Tensor x) { return matmul(x, params[i].first) + params[i].second; };
  Tensor x = images.reshape({-1, 1, 28, 28}) / 255;
  for (const int i : {0, 1})
    x = nn::max_pool2d(nn::conv2d(x, params[i].first, params[i].second), 2);
  return dense(3, nn::relu(dense(2, x.reshape({-1, 800}))));
}

Tensor loss_of(const Params& params, const Batch& batch) {
  return nn::cross_entropy(predict(params, batch.first), batch.second);
}

State step(const State& state, const Batch& batch) {
  // The ranks' parts of a short last batch may differ, so each weighs by its rows.
  const Tensor own = batch.second.size();
  const Tensor rows = distributed::all_reduce(own.astype(float32));
  const auto share = [&](const Params& params) {
    return where(own > 0, loss_of(params, batch), 0) * (own / rows);
  };
  const auto [loss, grads] = distributed::all_reduce(value_and_grad(share)(state.params));
  const optim::Adam optimizer{.rate = 1e-3 * pow(0.999, state.adam.step)};
  const auto [params, adam] = optimizer.update(state.params, grads, state.adam);
  return {params, adam, state.loss.update(loss, rows)};
}

Batch load(const std::string& stem) {
  const std::string gz = std::filesystem::exists(stem + "-images-idx3-ubyte") ? "" : ".gz";
  return {data::load_idx(stem + "-images-idx3-ubyte" + gz),
          data::load_idx(stem + "-labels-idx1-ubyte" + gz)};
}

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 5) throw Error("usage: lenet FOLDER [EPOCHS [BATCH [CHECKPOINT]]]");
  distributed::init();
  const bool is_first = distributed::rank() == 0;
  const int epochs = argc > 2 ? count_from(argv[2]) : 3;
  const data::Loader batches(load(std::string(argv[1]) + "/train"),
                             {.batch_size = argc > 3 ? count_from(argv[3]) : 64,
                              .shuffle = true,
                              .shard = distributed::shard()});
  const data::Loader tests(load(std::string(argv[1]) + "/t10k"), {.batch_size = 1000});
  const auto layer = [](const Shape& shape, int outputs) {
    return std::pair(nn::init::glorot_uniform(random::key(outputs), shape), zeros({outputs}));
  };
  const Params params{layer({20, 1, 5, 5}, 20), layer({50, 20, 5, 5}, 50), layer({800, 500}, 500),
                      layer({500, 10}, 10)};
  State state{params, optim::Adam().init(params)};
  if (is_first && argc > 4 && std::filesystem::exists(argv[4]))
    state = load_checkpoint(argv[4], state);
  state = distributed::broadcast(state);

  const auto train = trace(step, {.name = "train", .donate = {0}});
  const auto test =
      trace([](const metrics::Accuracy& accuracy, const Params& now, const Batch& batch) {
        return accuracy.update(predict(now, batch.first), batch.second);
      });
  for (auto epoch = state.adam.step.item<long>() / batches.batches(); epoch < epochs; ++epoch) {
    state.loss = {};
    for (Progress bar(batches.batches()); const Batch& batch : batches.epoch(epoch)) {
      state = train(std::move(state), batch);
      bar.advance(1);
    }
    if (!is_first) continue;
    if (argc > 4) save_checkpoint(argv[4], state);
    metrics::Accuracy accuracy;
    for (const Batch& batch : tests.epoch()) accuracy = test(accuracy, state.params, batch);
    std::cout << "epoch " << epoch + 1 << ": loss " << state.loss.result().item<float>()
              << ", test accuracy " << accuracy.result().item<float>() << '\n'
              << std::flush;
  }
  if (is_first) std::cout << '\n' << train.report();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
