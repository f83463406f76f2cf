// Runs other programs, none of which can outlast its deadline.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "gpu_kit/json.h"

namespace kit {

using Clock = std::chrono::steady_clock;

struct Command {
  std::vector<std::string> words;
  /// NAME=VALUE, on top of this process's environment.
  std::vector<std::string> environment = {};
};

struct Finished {
  /// Empty if the program exited with 0.
  std::string problem;
  std::string out;
  std::string err;

  /// The problem, with the end of what the program printed.
  Json failure() const;
  /// The JSON object that the program printed, or else its failure.
  Json json() const;
  std::vector<std::string> lines() const;
};

/// Runs `jobs` of them at a time. At the deadline, those that remain are killed or never started.
std::vector<Finished> run_all(const std::vector<Command>& commands, int jobs,
                              Clock::time_point deadline);

inline Finished run(const Command& command, Clock::time_point deadline) {
  return run_all({command}, 1, deadline).front();
}

}  // namespace kit
