#include <thread>

#include "export/c_program.h"

namespace jit::test {
namespace {

/// A vector of floats in the host's memory.
struct Buffer {
  explicit Buffer(std::vector<float> given) : values(std::move(given)) {}

  fusejit_tensor as(const char* name) {
    return {name, FUSEJIT_FLOAT32, 1, &size, values.data(), 0};
  }

  std::vector<float> values;
  std::int64_t size = std::ssize(values);
};

/// A tensor's own memory, on the default device.
fusejit_tensor lent(const Tensor& x, const std::int64_t& size,
                    fusejit_dtype dtype = FUSEJIT_FLOAT32) {
  x.wait();
  return {nullptr, dtype, 1, &size, x.data(), on_cuda() ? 1 : 0};
}

class CApi : public testing::Test {
 protected:
  /// (arg0, arg1) -> (2 arg0 + arg1, arg0 backwards)
  std::string saved() const {
    const Tensor two = full({}, 2.0F);
    const auto f = trace([=](Tensor x, Tensor y) { return std::pair(two * x + y, flip(x)); });
    f.compile(Spec{float32, {"n"}}, Spec{float32, {"n"}}, default_device()).save(dir_ / "f");
    return dir_ / "f";
  }

  void expect_invalid(fusejit_status status, const char* cause) const {
    EXPECT_EQ(status, FUSEJIT_INVALID_ARGUMENT) << cause;
    EXPECT_THAT(fusejit_last_error(), HasSubstr(cause));
  }

  const TempDir dir_;
  const CProgram program_{saved()};
  Buffer x_{{1, 2, 3}};
  Buffer y_{{10, 20, 30}};
  Buffer out_{{0, 0, 0}};
};

TEST_F(CApi, DescribesItself) {
  ASSERT_EQ(program_.status, FUSEJIT_OK) << fusejit_last_error();
  EXPECT_EQ(fusejit_device(program_), to_string(default_device()));
  EXPECT_EQ(fusejit_input_count(program_), 2);
  EXPECT_STREQ(fusejit_input(program_, 1)->name, "arg1");
  EXPECT_STREQ(fusejit_output(program_, 1)->name, "output[1]");
  EXPECT_EQ(fusejit_output(program_, 1)->shape[0], -1);
  EXPECT_EQ(fusejit_output(program_, 2), nullptr);
  EXPECT_EQ(fusejit_itemsize(FUSEJIT_BFLOAT16), 2);

  const std::array inputs{x_.as(nullptr), y_.as(nullptr)};
  std::int64_t size = 0;
  EXPECT_EQ(fusejit_output_shape(program_, inputs.data(), 2, 0, &size), FUSEJIT_OK);
  EXPECT_EQ(size, 3);
}

TEST_F(CApi, TakesNamesInAnyOrderAndOnlyTheOutputsThatAreWanted) {
  ASSERT_EQ(program_.run({y_.as("arg1"), x_.as("arg0")}, {out_.as("output[1]")}), FUSEJIT_OK);
  EXPECT_THAT(out_.values, ElementsAre(3, 2, 1));
  ASSERT_EQ(program_.run({x_.as(nullptr), y_.as(nullptr)}, {out_.as(nullptr)}), FUSEJIT_OK);
  EXPECT_THAT(out_.values, ElementsAre(12, 24, 36));
  Buffer none({});
  EXPECT_EQ(program_.run({none.as(nullptr), none.as(nullptr)}, {none.as(nullptr)}), FUSEJIT_OK);
}

TEST_F(CApi, OutputsMayHaveTheInputsMemoryOnTheDevice) {
  const std::int64_t size = 300;
  const Tensor x = counting({size});
  const Tensor y = ones({size});
  const std::vector<float> sum = floats(2 * x + y);
  const std::vector<float> backwards = floats(flip(x));
  ASSERT_EQ(program_.run({lent(x, size), lent(y, size)}, {lent(y, size), lent(x, size)}),
            FUSEJIT_OK)
      << fusejit_last_error();
  ASSERT_EQ(fusejit_wait(program_), FUSEJIT_OK);
  EXPECT_EQ(floats(y), sum);
  EXPECT_EQ(floats(x), backwards);
  expect_invalid(program_.run({lent(x, size), lent(y, size)}, {lent(y, size), lent(y, size)}),
                 "outputs 0 and 1 overlap");
}

TEST_F(CApi, EachMistakeIsNamedAndWritesNothing) {
  const auto with = [&](const std::function<void(fusejit_tensor&)>& change) {
    fusejit_tensor y = y_.as("arg1");
    change(y);
    return program_.run({x_.as("arg0"), y}, {out_.as(nullptr)});
  };
  const std::int64_t two = 2;
  const std::int64_t negative = -1;
  expect_invalid(with([](auto& y) { y.name = "z"; }), "no input named 'z'; they are: arg0, arg1");
  expect_invalid(with([](auto& y) { y.name = "arg0"; }), "the input arg0 is given twice");
  expect_invalid(with([](auto& y) { y.dtype = FUSEJIT_INT32; }), "arg1 is i32, not f32");
  expect_invalid(with([](auto& y) { y.dtype = 0; }), "arg1 has the unknown dtype 0");
  expect_invalid(with([](auto& y) { y.rank = 0; }), "arg1 has 0 axes, not 1");
  expect_invalid(with([](auto& y) { y.rank = -1; }), "arg1 has rank -1");
  expect_invalid(with([](auto& y) { y.shape = nullptr; }), "the shape of arg1 is NULL");
  expect_invalid(with([](auto& y) { y.data = nullptr; }), "the data of arg1 is NULL");
  expect_invalid(with([&](auto& y) { y.shape = &two; }), "arg1 has size 2 on axis 0, not 3");
  expect_invalid(with([&](auto& y) { y.shape = &negative; }), "has a negative size");
  expect_invalid(with([](auto& y) { y.on_device = 1; }),
                 on_cuda() ? "not to CUDA memory" : "the program runs on the CPU");
  expect_invalid(program_.run({x_.as(nullptr)}, {}), "the input arg1 is missing");
  Buffer small({0, 0});
  expect_invalid(program_.run({x_.as(nullptr), y_.as(nullptr)}, {small.as(nullptr)}),
                 "output[0] must be f32[3], got f32[2]");
  expect_invalid(fusejit_run(nullptr, nullptr, 0, nullptr, 0, nullptr), "program is NULL");
  expect_invalid(fusejit_run(program_, nullptr, 2, nullptr, 0, nullptr), "inputs is NULL");
  expect_invalid(fusejit_set_threads(0), "threads must be from 1");
  fusejit_program* other = nullptr;
  expect_invalid(fusejit_load(saved().c_str(), "tpu", &other), "unknown device 'tpu'");
  EXPECT_THAT(out_.values, ElementsAre(0, 0, 0));
}

TEST_F(CApi, ANumberIsReadFromTheHost) {
  const auto f = trace([](Tensor x, Tensor rate) { return x * rate; });
  f(counting({3}), 0.5);
  f.save(dir_ / "scale");
  const CProgram scale(dir_ / "scale");
  double rate = 3;
  const fusejit_tensor number{nullptr, FUSEJIT_FLOAT64, 0, nullptr, &rate, 0};
  ASSERT_EQ(scale.run({x_.as(nullptr), number}, {out_.as("output")}), FUSEJIT_OK);
  EXPECT_THAT(out_.values, ElementsAre(3, 6, 9));
}

TEST_F(CApi, ABadIndexIsReportedOnceByTheRunOrTheWait) {
  const auto f = trace([](Tensor x, Tensor i) { return take(x, i); });
  f.compile(Spec{float32, {3}}, Spec{int32, {3}}, default_device()).save(dir_ / "take");
  const CProgram taking(dir_ / "take");
  const std::int64_t size = 3;
  const Tensor bad = tensor(std::vector{0, 9, 1});
  const Tensor table = counting({3});
  const Tensor result = zeros({3});
  const std::vector inputs{lent(table, size), lent(bad, size, FUSEJIT_INT32)};
  EXPECT_EQ(taking.run(inputs, {out_.as(nullptr)}), FUSEJIT_INDEX_OUT_OF_RANGE);
  EXPECT_THAT(fusejit_last_error(), HasSubstr("index 9 is out of range for an axis of size 3"));

  const fusejit_status ran = taking.run(inputs, {lent(result, size)});
  EXPECT_EQ(on_cuda() ? fusejit_wait(taking) : ran, FUSEJIT_INDEX_OUT_OF_RANGE);
  EXPECT_EQ(fusejit_wait(taking), FUSEJIT_OK);
}

TEST_F(CApi, ThreadsShareAProgram) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int size = 1; size <= 4; ++size) {
    threads.emplace_back([&, size] {
      for (int round = 0; round < 20; ++round) {
        Buffer x(std::vector<float>(size + round % 3, static_cast<float>(round)));
        ASSERT_EQ(program_.run({x.as(nullptr), x.as(nullptr)}, {x.as(nullptr)}), FUSEJIT_OK);
        EXPECT_THAT(x.values, testing::Each(3 * round));
      }
    });
  }
}

}  // namespace
}  // namespace jit::test
