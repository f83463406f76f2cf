#include <sys/mman.h>

#include <ranges>

#include "support/support.h"

namespace jit::test {
namespace {

using data::Loader;
using Batches = std::vector<std::vector<float>>;

struct Examples {
  Tensor features;
  std::map<std::string, Tensor> labels;
  Static<int> classes;
};
JIT_STRUCT(Examples, features, labels, classes)

static_assert(std::ranges::input_range<data::Epoch<Examples>>);

/// The batches of a vector, out of their stacks.
Batches batches_of(data::Epoch<Tensor> epoch) {
  Batches batches;
  for (const Tensor& stack : epoch) {
    const std::vector<float> values = floats(stack);
    const std::int64_t size = stack.shape().back().value();
    for (auto first = values.begin(); first != values.end(); first += size)
      batches.emplace_back(first, first + size);
  }
  return batches;
}

std::vector<Shape> shapes_of(data::Epoch<Tensor> epoch) {
  std::vector<Shape> shapes;
  for (const Tensor& batch : epoch) shapes.push_back(batch.shape());
  return shapes;
}

std::vector<float> order_of(int rows, std::uint64_t seed, std::int64_t epoch) {
  const Loader loader(counting({rows}), {.batch_size = rows, .shuffle = true, .seed = seed});
  return batches_of(loader.epoch(epoch)).at(0);
}

TEST(Loader, CutsRowsIntoBatchesInOrder) {
  const Loader loader(counting({7}), {.batch_size = 3});
  EXPECT_EQ(batches_of(loader.epoch()), (Batches{{0, 1, 2}, {3, 4, 5}, {6}}));
  EXPECT_EQ(std::pair(loader.batches(), loader.rows()), std::pair(3L, 7L));

  const Loader dropping(counting({7}), {.batch_size = 3, .drop_last = true});
  EXPECT_EQ(batches_of(dropping.epoch()), (Batches{{0, 1, 2}, {3, 4, 5}}));
  EXPECT_EQ(std::pair(dropping.batches(), dropping.rows()), std::pair(2L, 6L));
}

TEST(Loader, YieldsTheSameTreeWithItsRowsTogether) {
  const Examples all{counting({5, 2}),
                     {{"byte", tensor<std::uint8_t>({0, 1, 2, 3, 4}, {5}, Device::cpu())},
                      {"none", counting({5, 0})},
                      {"wide", tensor<std::int64_t>({0, -1, -2, -3, -4})}},
                     10};
  int rows = 0;
  for (const Examples& batch : Loader(all, {.batch_size = 1, .shuffle = true}).epoch()) {
    const int row = batch.labels.at("byte").item<int>();
    EXPECT_THAT(floats(batch.features), ElementsAre(2 * row, 2 * row + 1));
    EXPECT_EQ(batch.labels.at("wide").item<int>(), -row);
    EXPECT_EQ(batch.labels.at("none").shape(), (Shape{1, 0}));
    EXPECT_EQ(batch.labels.at("byte").dtype(), uint8);
    EXPECT_EQ(batch.labels.at("byte").device(), default_device());
    EXPECT_EQ(*batch.classes, 10);
    rows |= 1 << row;
  }
  EXPECT_EQ(rows, 0b11111);
}

TEST(Loader, TakesStridedDataAndANamedDevice) {
  const Loader loader(counting({3, 2})[{Slice{}, 1}], {.batch_size = 2, .device = Device::cpu()});
  EXPECT_EQ(batches_of(loader.epoch()), (Batches{{1, 3}, {5}}));
  EXPECT_EQ(loader.epoch().begin()->device(), Device::cpu());
}

TEST(Loader, StacksFullBatchesThenFewerThenTheShortOne) {
  const auto shapes = [](int rows, std::int64_t steps) {
    return shapes_of(
        Loader(counting({rows, 5}), {.batch_size = 4, .steps_per_call = steps}).epoch());
  };
  EXPECT_THAT(shapes(34, 3),
              ElementsAre(Shape{3, 4, 5}, Shape{3, 4, 5}, Shape{2, 4, 5}, Shape{1, 2, 5}));
  EXPECT_THAT(shapes(13, 3), ElementsAre(Shape{3, 4, 5}, Shape{1, 1, 5}));
  EXPECT_THAT(shapes(8, 1), ElementsAre(Shape{1, 4, 5}, Shape{1, 4, 5}));
  EXPECT_THAT(shapes(8, INT64_MAX), ElementsAre(Shape{2, 4, 5}));
  EXPECT_THAT(shapes(3, 3), ElementsAre(Shape{1, 3, 5}));
}

TEST(Loader, BatchesAreTheSameWhateverTheStackingAndTheStart) {
  const Tensor rows = counting({23});
  for (const bool drop_last : {false, true}) {
    data::LoaderOptions options{
        .batch_size = 3, .shuffle = true, .seed = 5, .drop_last = drop_last};
    const Batches all = batches_of(Loader(rows, options).epoch(2));
    ASSERT_EQ(all.size(), drop_last ? 7 : 8);
    for (const int steps : {1, 3, 7, 100}) {
      options.steps_per_call = steps;
      const Loader loader(rows, options);
      for (int first = 0; first <= loader.batches(); ++first)
        EXPECT_EQ(batches_of(loader.epoch(2, first)), Batches(all.begin() + first, all.end()));
    }
  }
}

// Stored runs are resumed with these orders, so they hold for ever.
TEST(Loader, TheOrderIsAFixedFunctionOfSeedAndEpoch) {
  EXPECT_THAT(order_of(10, 0, 0), ElementsAre(4, 1, 9, 7, 8, 6, 3, 0, 2, 5));
  EXPECT_THAT(order_of(10, 0, 1), ElementsAre(8, 6, 1, 2, 9, 0, 3, 4, 5, 7));
  EXPECT_THAT(order_of(10, 1, 0), ElementsAre(4, 1, 7, 6, 9, 8, 0, 2, 3, 5));
  EXPECT_THAT(order_of(10, 1UL << 40, 1L << 33), ElementsAre(4, 2, 1, 8, 0, 3, 9, 5, 7, 6));
}

TEST(Loader, EveryOrderIsAsLikely) {
  const Loader loader(counting({3}), {.batch_size = 3, .shuffle = true, .device = Device::cpu()});
  std::map<std::vector<float>, int> seen;
  for (int epoch = 0; epoch < 600; ++epoch) ++seen[floats(*loader.epoch(epoch).begin())];
  EXPECT_EQ(seen.size(), 6);
  for (const auto& [order, times] : seen) {
    EXPECT_THAT(order, testing::UnorderedElementsAre(0, 1, 2));
    EXPECT_NEAR(times, 100, 30);
  }
}

TEST(Loader, DropsOtherRowsInEachEpoch) {
  const Loader loader(counting({10}), {.batch_size = 7, .shuffle = true, .drop_last = true});
  std::vector<float> order = order_of(10, 0, 1);
  order.resize(7);
  EXPECT_EQ(batches_of(loader.epoch(1)), Batches{order});
}

TEST(Loader, AnEpochKnowsHowFarItIs) {
  auto epoch = Loader(counting({11}), {.batch_size = 2, .steps_per_call = 3}).epoch(0, 1);
  std::vector<std::pair<int, int>> done{{epoch.batches_done(), epoch.rows_done()}};
  for ([[maybe_unused]] const Tensor& stack : epoch)
    done.emplace_back(epoch.batches_done(), epoch.rows_done());
  EXPECT_EQ(done, (std::vector<std::pair<int, int>>{{1, 2}, {4, 8}, {5, 10}, {6, 11}}));
  EXPECT_TRUE(epoch.begin() == epoch.end());
}

TEST(Loader, AnEpochGoesOnWhereItWasLeft) {
  auto epoch = Loader(counting({3}), {.batch_size = 1}).epoch();
  EXPECT_EQ(epoch.begin()->item<int>(), 0);
  EXPECT_EQ(batches_of(std::move(epoch)), (Batches{{1}, {2}}));
}

TEST(Loader, CountsNoBatchThatWasNotLookedAt) {
  auto epoch = Loader(counting({5}), {.batch_size = 1}).epoch();
  auto at = epoch.begin();
  for (int i = 0; i < 3; ++i, ++at) EXPECT_EQ(at->item<int>(), i);
  EXPECT_EQ(epoch.batches_done(), 3);
  EXPECT_EQ(batches_of(std::move(epoch)), (Batches{{3}, {4}}));
}

TEST(Loader, MayHaveNothingToYield) {
  EXPECT_EQ(batches_of(Loader(counting({0}), {.shuffle = true}).epoch()), Batches{});
  EXPECT_EQ(batches_of(Loader(counting({2}), {.batch_size = 3, .drop_last = true}).epoch()),
            Batches{});
  EXPECT_EQ(batches_of(Loader(counting({2}), {.batch_size = INT64_MAX}).epoch()),
            (Batches{{0, 1}}));
}

TEST(Loader, NamesWhatIsWrong) {
  const Tensor x = counting({4, 2});
  const auto refusal = [](const auto& tree, const data::LoaderOptions& options = {}) {
    std::string error = error_of([&] { return Loader(tree, options); });
    EXPECT_THAT(error, AllOf(testing::StartsWith("Loader: "), HasSubstr("loader_test.cpp")));
    return error;
  };
  EXPECT_THAT(refusal(Examples{x, {{"y", counting({3})}}, 0}),
              HasSubstr("data.features is f32[4, 2] and data.labels.y is f32[3]"));
  EXPECT_THAT(refusal(std::pair(x, counting({}))),
              HasSubstr("data[1] is f32[], which has no rows"));
  EXPECT_THAT(refusal(Tensor(1)), HasSubstr("data is a number"));
  EXPECT_THAT(refusal(std::pair(x, Tensor())), HasSubstr("data[1]: the tensor is empty"));
  EXPECT_THAT(refusal(std::vector<Tensor>()), HasSubstr("no tensor"));
  EXPECT_THAT(refusal(x, {.batch_size = 0}), HasSubstr("batch_size must be at least 1, got 0"));
  EXPECT_THAT(refusal(x, {.steps_per_call = 0}), HasSubstr("steps_per_call must be at least 1"));

  const Loader loader(x, {.batch_size = 3});
  EXPECT_THAT(error_of([&] { loader.epoch(-1); }), FailsHere("epochs count from 0"));
  EXPECT_THAT(error_of([&] { loader.epoch(0, 3); }), FailsHere("cannot start at batch 3 of 2"));
  EXPECT_THAT(error_of([&] { loader.epoch(0, -1); }), FailsHere("cannot start at batch -1"));
}

TEST(Loader, AnErrorOnItsThreadIsThrownInTheLoop) {
  // Addresses without memory behind them: no machine has room for one batch.
  const std::int64_t bytes = std::int64_t{1} << 44;
  void* vast = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(vast, MAP_FAILED);
  const Tensor rows = from_blob(vast, uint8, {1, bytes}, {}, Device::cpu(),
                                [&](void* address) { munmap(address, bytes); });
  auto epoch = Loader(rows, {.device = Device::cpu()}).epoch();
  const std::string place = line(-1);
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT(error_of([&] { *epoch.begin(); }),
                AllOf(HasSubstr("out of memory"), HasSubstr(place)));
}

TEST(Loader, ShardsTogetherMakeTheBatchesOfOneLoader) {
  for (const int rows : {24, 25, 29, 2}) {
    for (const std::optional<std::int64_t> steps : {std::optional<std::int64_t>(), {3}}) {
      data::LoaderOptions options{.batch_size = 6, .shuffle = true, .steps_per_call = steps};
      const Batches whole = batches_of(Loader(counting({rows}), options).epoch(2));
      Batches joined(whole.size());
      options.batch_size = 2;
      for (options.shard = {0, 3}; options.shard.index < 3; ++options.shard.index) {
        const Loader loader(counting({rows}), options);
        ASSERT_EQ(loader.batches(), whole.size());
        const Batches own = batches_of(loader.epoch(2));  // without an empty one
        std::int64_t count = 0;
        for (std::size_t i = 0; i < own.size(); count += std::ssize(own[i++]))
          joined[i].insert(joined[i].end(), own[i].begin(), own[i].end());
        EXPECT_EQ(loader.rows(), count);
      }
      EXPECT_EQ(joined, whole) << rows;
    }
  }
  EXPECT_THAT(error_of([] { Loader(counting({4}), {.shard = {2, 2}}); }),
              FailsHere("there is no shard 2 among 2"));
}

}  // namespace
}  // namespace jit::test
