#include "support/support.h"

#include <cstdlib>
#include <numeric>

#include "sim/control.h"

namespace jit::test {

bool simulated() { return on_cuda() && fusejit::sim::on_simulated_gpu(); }

bool exhaustive() { return std::getenv("FUSEJIT_TEST_ALL") != nullptr; }

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  ADD_FAILURE() << "expected a jit::Error";
  return "";
}

std::string line(int offset, SourceLine where) {
  return std::string(where.file) + ":" + std::to_string(where.line + offset);
}

testing::Matcher<std::string> FailsHere(const std::string& cause, SourceLine where) {
  return AllOf(HasSubstr(cause), testing::EndsWith("(at " + line(0, where) + ")"));
}

int count(const std::string& text, const std::string& part) {
  int found = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++found;
  return found;
}

Tensor counting(const Shape& shape) {
  std::vector<float> values(
      std::accumulate(shape.begin(), shape.end(), Dim(1), std::multiplies()).value());
  std::iota(values.begin(), values.end(), 0.0F);
  return tensor(values, shape);
}

std::vector<float> floats(const Tensor& x) { return x.to_vector<float>(); }

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "fusejit-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Warnings::Warnings() {
  configure({.log = [this](LogLevel level, std::string_view message) {
    if (level == LogLevel::warning) seen_.emplace_back(message);
  }});
}

Warnings::~Warnings() { configure({.log = nullptr}); }

}  // namespace jit::test
