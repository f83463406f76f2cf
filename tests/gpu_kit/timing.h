#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "gpu_kit/json.h"

namespace kit {

/// How long `action` takes by the host's clock, in units of `Ratio` seconds.
template <class Ratio, class Action>
double time_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, Ratio>(std::chrono::steady_clock::now() - start).count();
}

/// The median and spread of `count` values of `measure`, after one that only warms up.
template <class Measure>
Json spread_of(int count, const Measure& measure) {
  measure();
  std::vector<double> samples(count);
  std::ranges::generate(samples, measure);
  std::ranges::sort(samples);
  return {{"median", samples[count / 2]},
          {"p10", samples[count / 10]},
          {"p90", samples[count * 9 / 10]},
          {"count", count}};
}

}  // namespace kit
