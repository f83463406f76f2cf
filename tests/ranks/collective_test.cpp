#include <cmath>
#include <fstream>

#include <fmt/format.h>

#include "frontends/cpp/tools.h"
#include "ranks/job.h"

namespace jit::test {
namespace {

using distributed::all_reduce;
using distributed::broadcast;
using distributed::Reduction;
using Tensors = std::vector<Tensor>;

std::vector<double> doubles(const Tensor& x) { return x.astype(float64).to_vector<double>(); }

TEST_F(Job, EachRankHasAGpuOfItsOwn) {
  const Tensor index = asarray(on_cuda() ? default_device().index() : rank_);
  EXPECT_EQ(all_reduce(index).item<int>(), ranks_ * (ranks_ - 1) / 2);
}

TEST_F(Job, EveryReductionOfEveryDtypeEagerlyAndTraced) {
  for (const DType dtype :
       {int8, int16, int32, int64, uint8, uint32, uint64, float16, bfloat16, float32, float64}) {
    // The unsigned ones wrap, so their top bits are set.
    const auto of = [&](int rank) {
      return ((arange(6) * 7 + rank * 5) % 11 - 4).astype(dtype) * 9;
    };
    const auto reduce = [](Tensor x) {
      return Tensors{all_reduce(x), all_reduce(x, Reduction::max), all_reduce(x, Reduction::min)};
    };
    const Tensor all = stacked(of);
    const Tensors wanted{sum(all, 0).astype(dtype), max(all, 0), min(all, 0)};
    for (const Tensors& got : {reduce(of(rank_)), trace(reduce)(of(rank_))}) {
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        EXPECT_EQ(got[i].dtype(), dtype);
        EXPECT_EQ(doubles(got[i]), doubles(wanted[i])) << dtype << ", reduction " << i;
      }
    }
  }
}

TEST_F(Job, AMeanOfHalvesIsSummedInFullPrecision) {
  EXPECT_THAT(doubles(all_reduce(full({1}, 60000, float16), Reduction::mean)), ElementsAre(60000));
}

TEST_F(Job, ExtremesKeepNanAndTellAnyAndAll) {
  const Tensor x = tensor(std::vector<float>{rank_ == ranks_ - 1 ? NAN : 1, 2});
  for (const Reduction reduction : {Reduction::max, Reduction::min})
    EXPECT_THAT(floats(all_reduce(x, reduction)), ElementsAre(testing::IsNan(), 2));
  const Tensor is_first = asarray(rank_ == 0);
  EXPECT_TRUE(all_reduce(is_first, Reduction::max).item<bool>());
  EXPECT_EQ(all_reduce(is_first, Reduction::min).item<bool>(), ranks_ == 1);
}

TEST_F(Job, BroadcastGivesTheRootsTree) {
  const auto of = [](int rank) {
    return Tensors{matrix_transpose(counting({2, 3})) + rank,
                   arange(5) % 2 == rank % 2,
                   full({}, rank, bfloat16),
                   zeros({0, 2}),
                   arange(40000) * rank,
                   asarray(rank)};
  };
  const int root = ranks_ - 1;
  const auto traced = trace([&](const Tensors& tree) { return broadcast(tree, root); });
  for (const Tensors& got : {broadcast(of(rank_), root), traced(of(rank_))}) {
    for (std::size_t i = 0; i < got.size(); ++i) {
      EXPECT_EQ(got[i].shape(), of(root)[i].shape());
      EXPECT_EQ(doubles(got[i]), doubles(of(root)[i])) << i;
    }
  }
}

TEST_F(Job, SizesMayBeSymbolicAndInputsDonated) {
  const auto f = trace([](Tensor x) { return all_reduce(all_reduce(x)) + 1; }, {.donate = {0}});
  for (const int size : {3, 5, 0, 1, 700})
    EXPECT_EQ(floats(f(counting({size}))), floats(counting({size}) * (ranks_ * ranks_) + 1));
  EXPECT_EQ(f.report().compilations, 2);
}

TEST_F(Job, AScanExchangesInEveryPass) {
  const auto f = trace([](Tensor start, Tensor xs) {
    const auto pass = [](Tensor carry, Tensor x) {
      return std::pair(all_reduce(carry + x), all_reduce(x));
    };
    return scan(pass, all_reduce(start), xs);
  });
  const auto [last, sums] = f(ones({2}), counting({3, 2}));
  Tensor wanted = ones({2}) * ranks_;
  for (int pass = 0; pass < 3; ++pass) wanted = (wanted + counting({3, 2})[pass]) * ranks_;
  EXPECT_EQ(floats(last), floats(wanted));
  EXPECT_EQ(floats(sums), floats(counting({3, 2}) * ranks_));
}

TEST_F(Job, GradientsAreThoseOfTheSumOfAllRanksObjectives) {
  const Tensor x = tensor(std::vector<float>{static_cast<float>(rank_), 1});
  const auto through = [&](const std::function<Tensor(Tensor)>& collective) {
    return floats(grad([&](Tensor y) { return sum(collective(y)) * (rank_ + 1); })(x));
  };
  const auto total = static_cast<float>(ranks_ * (ranks_ + 1)) / 2;
  const auto count = static_cast<float>(ranks_);
  EXPECT_THAT(through([](Tensor y) { return all_reduce(y); }), ElementsAre(total, total));
  EXPECT_THAT(through([](Tensor y) { return broadcast(y); }),
              testing::Each(rank_ == 0 ? total : 0));
  EXPECT_THAT(through([](Tensor y) { return all_reduce(y, Reduction::max); }),
              ElementsAre(rank_ == ranks_ - 1 ? total : 0, total / count));
}

TEST_F(Job, RanksThatDisagreeAllFailAndCanGoOn) {
  const auto disagree = [&](const std::function<void()>& call, const std::string& cause) {
    if (ranks_ == 1) return call();
    EXPECT_THAT(error_of(call), HasSubstr("the ranks disagree: rank 0 has " + cause));
  };
  disagree([&] { all_reduce(rank_ == 1 ? ones({3, 2}) : ones({2, 3})); },
           "all_reduce_sum of f32[2, 3], but rank 1 has all_reduce_sum of f32[3, 2]");
  disagree([&] { trace([](Tensor x) { return all_reduce(x); })(ones({rank_})); },
           "all_reduce_sum of f32[0], but");
  disagree([&] { broadcast(ones({1}), rank_); },
           "broadcast_from_0 of f32[1], but rank 1 has broadcast_from_1");
  disagree([&] { all_reduce(ones({1}), rank_ == 0 ? Reduction::mean : Reduction::sum); },
           "all_reduce_sum of f32[1] for a mean, but");
  disagree([&] { all_reduce(ones({1}, rank_ == 0 ? float16 : float32)); },
           "all_reduce_sum of f32[1] for f16, but");
  disagree([&] { all_reduce(std::map<std::string, Tensor>{{rank_ == 0 ? "a" : "b", ones({1})}}); },
           "all_reduce_sum of f32[1] for {\"a\": _}, but");
  EXPECT_EQ(all_reduce(ones({})).item<float>(), ranks_);
}

TEST_F(Job, RanksMayComputeTheTensorsInAnyOrder) {
  for (const int size : {2, 20000}) {
    const auto f = trace([&](Tensors both) {
      for (const int i : {rank_ % 2, 1 - rank_ % 2}) both[i] = both[i] * 2;
      return all_reduce(both);
    });
    const Tensors sums = f(Tensors{full({size}, 1.0F), full({size}, 100.0F)});
    EXPECT_THAT(floats(sums[0]), testing::Each(2 * ranks_));
    EXPECT_THAT(floats(sums[1]), testing::Each(200 * ranks_));
  }
}

TEST_F(Job, ARankTakesPartEvenIfItDropsTheResult) {
  const auto f = trace([&](Tensor x) {
    const Tensor once = all_reduce(x);
    const Tensor twice =
        scan([](Tensor sum, Tensor row) { return sum + all_reduce(row); }, x, stack({x, x}));
    return rank_ == 0 ? once + twice : x;
  });
  EXPECT_EQ(f(ones({})).item<float>(), rank_ == 0 ? 3 * ranks_ + 1 : 1);
}

TEST_F(Job, BadArgumentsFailOnAnyNumberOfRanks) {
  EXPECT_THAT(error_of([] { all_reduce(arange(2), Reduction::mean); }),
              FailsHere("a mean needs floats"));
  EXPECT_THAT(error_of([] { all_reduce(arange(2) > 0); }), FailsHere("a sum needs numbers"));
  EXPECT_THAT(error_of([] { broadcast(ones({}), 9); }), FailsHere("there is no rank 9"));
}

/// The public ops leave a single rank's collectives out. These reach the engine even then.
TEST_F(Job, TheEngineRunsEveryKind) {
  const TempDir dir;
  const auto program_for = [&](int ranks) {
    std::ofstream file(dir / "kinds.mlir");
    file << "jit.graph \"kinds\" version 5 (%x: f32[2]) {\n";
    for (const char* kind : {"sum", "maximum", "minimum", "broadcast", "sum_to_root"}) {
      file << fmt::format(
          "%{0} = jit.collective %x kind \"{0}\" root 0 ranks {1} parts [1, 2] : f32[2] -> "
          "f32[2]\n",
          kind, ranks);
    }
    file << "jit.yield %sum, %maximum, %minimum, %broadcast, %sum_to_root : f32[2], f32[2], "
            "f32[2], f32[2], f32[2] }"
         << std::flush;
    return tools::compile_mlir(dir / "kinds.mlir", default_device(), {});
  };
  const Tensors got = program_for(ranks_)(full({2}, rank_ + 1.0F));
  const int total = ranks_ * (ranks_ + 1) / 2;
  EXPECT_THAT(floats(stack(got)[{Slice(), 1}]),
              ElementsAre(total, ranks_, 1, 1, rank_ == 0 ? total : 0));
  EXPECT_THAT(error_of([&] { program_for(7)(ones({2})); }), HasSubstr("it was traced for 7 ranks"));
}

}  // namespace
}  // namespace jit::test
