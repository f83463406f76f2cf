#include "ranks/job.h"

namespace jit::test {
namespace {

using Layers = std::vector<std::pair<Tensor, Tensor>>;

Layers make_layers(const std::vector<int>& widths) {
  Layers layers(widths.size() - 1);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    layers[i] = {nn::init::glorot_uniform(random::key(i), {widths[i], widths[i + 1]}),
                 zeros({widths[i + 1]})};
  }
  return layers;
}

Tensor loss_of(const Layers& layers, Tensor x) {
  for (const auto& [weights, bias] : layers) x = tanh(matmul(x, weights) + bias);
  return mean(square(x - 1));
}

auto make_step(bool is_joint) {
  return trace(
      [=](const Layers& layers, const Tensor& x) {
        Layers grads = grad(loss_of)(layers, x);
        if (is_joint) grads = distributed::all_reduce(grads, distributed::Reduction::mean);
        return tree_map([](const Tensor& w, const Tensor& g) { return w - 0.1 * g; }, layers,
                        grads);
      },
      {.donate = {0}});
}

TEST_F(Job, ShardsTrainAsOneProcessDoesOnTheWholeBatch) {
  const Tensor data = random::normal(random::key(9), {10 * ranks_, 6});
  const auto train = [&](bool is_joint, data::LoaderOptions options) {
    options.shuffle = true;
    const auto step = make_step(is_joint);
    Layers layers = make_layers({6, 130, 130, 3});
    for (const Tensor& x : data::Loader(data, options).epoch()) layers = step(std::move(layers), x);
    return tree_leaves(layers);
  };
  const std::vector<Tensor> joint = train(true, {.batch_size = 4, .shard = distributed::shard()});
  const std::vector<Tensor> alone = train(false, {.batch_size = 4 * ranks_});
  for (std::size_t i = 0; i < joint.size(); ++i) {
    EXPECT_LT(max(abs(joint[i] - alone[i])).item<float>(), 1e-6) << i;
    EXPECT_EQ(floats(joint[i]), floats(distributed::broadcast(joint[i])))
        << "the ranks have drifted";
  }
}

TEST_F(Job, GradientsShareBucketsAndLeaveBeforeTheWayBackEnds) {
  const Program step = make_step(true).compile(make_layers({6, 8, 200, 200, 3}),
                                               Spec{float32, {16, 6}}, default_device());
  std::string order;
  for (const Report::Kernel& kernel : step.report().steps.kernels) {
    if (kernel.kind == "collective") order += 'C';
    if (kernel.kind == "contraction") order += 'm';
  }
  // The one large matrix goes alone, and the other seven tensors together.
  EXPECT_THAT(order, testing::MatchesRegex(ranks_ > 1 ? "m+Cm{3,}C" : "m+"));
  if (ranks_ > 1)
    EXPECT_THAT(step.explain(), AllOf(HasSubstr("7 tensors as"), HasSubstr("goes on beside")));
}

TEST_F(Job, AnExportedStepKeepsItsCollectives) {
  const TempDir dir;
  const auto f = trace([](Tensor x) { return distributed::all_reduce(x * 2); });
  f(ones({3}));
  f.save(dir / "f");
  EXPECT_THAT(floats(load(dir / "f")(ones({3}))[0]), testing::Each(2 * ranks_));
}

}  // namespace
}  // namespace jit::test
