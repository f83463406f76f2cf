#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <jit/jit.h>

// Behavioural tests are written once. CTest runs each binary on each target, by FUSEJIT_DEVICE.

namespace jit::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

inline bool on_cuda() { return default_device().is_cuda(); }

/// True when the device is the simulated GPU, which needs small sizes.
bool simulated();

/// True under `./dev test --all`: sweeps and soaks then run at full length.
bool exhaustive();

/// The message of the jit::Error that `action` throws. Fails the test if it throws none.
std::string error_of(const std::function<void()>& action);

/// "file.cpp:line" as errors and dumps cite it, `offset` lines from the caller's.
std::string line(int offset = 0, SourceLine where = SourceLine());

/// Matches an error that has `cause` in it and cites the line of this call.
testing::Matcher<std::string> FailsHere(const std::string& cause, SourceLine where = SourceLine());

/// How often `part` occurs in `text`.
int count(const std::string& text, const std::string& part);

/// f32 values 0, 1, 2, ... on the default device.
Tensor counting(const Shape& shape);

std::vector<float> floats(const Tensor& x);

/// A folder that is removed with this object.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Collects warnings while it lives.
class Warnings {
 public:
  Warnings();
  ~Warnings();
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;

  const std::vector<std::string>& seen() const { return seen_; }

 private:
  std::vector<std::string> seen_;
};

}  // namespace jit::test
