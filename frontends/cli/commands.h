#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <jit/program.h>

namespace jit::cli {

/// What the user says of a file's inputs.
struct FileData {
  /// Of each symbolic axis.
  std::optional<std::int64_t> size{};
  /// For ONNX: each is NAME=SIZE.
  std::vector<std::string> axes{};
  /// For ONNX: each is NAME=FILE.npy or NAME=NUMBER.
  std::vector<std::string> inputs{};
};

struct BenchOptions {
  std::string subject;
  bool json = false;
  FileData data;
  /// Where a child process writes what its first result cost, instead of benchmarking.
  std::string first_result_file;
};

void bench(const BenchOptions& options);

struct ProfileOptions {
  std::string subject;
  bool json = false;
  FileData data;
  bool unfused = false;
  /// 0 is as many as take half a second.
  std::int64_t steps = 0;
  std::string trace_file;
};

void profile(const ProfileOptions& options);

struct RunOptions {
  std::string file;
  /// Each is NAME=FILE.npy, or NAME=NUMBER for a number.
  std::vector<std::string> inputs;
  std::string output_dir;
};

/// A line for each input and output.
std::string describe_ports(const Program& program);
void run(const RunOptions& options);

}  // namespace jit::cli
