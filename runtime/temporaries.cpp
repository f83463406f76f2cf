#include "runtime/temporaries.h"

#include <algorithm>
#include <limits>
#include <map>

namespace jit::runtime {
namespace {

// A multiple of what either target's widest access needs.
constexpr std::size_t kTemporaryAlignment = 256;

/// The first and the last launch that need a buffer.
struct Lifetime {
  void include(int launch) {
    first = std::min(first, launch);
    last = std::max(last, launch);
  }

  int first = std::numeric_limits<int>::max();
  int last = -1;
};

std::vector<Lifetime> find_lifetimes(const Plan& plan) {
  std::vector<Lifetime> lifetimes(plan.buffers.size());
  for (int position = 0; const Plan::Launch& launch : plan.launches) {
    for (const int buffer : launch.buffers) lifetimes[buffer].include(position);
    if (launch.collective) {
      for (const int buffer : launch.buffers)
        lifetimes[buffer].include(launch.collective->until - 1);
    }
    if (const auto& matmul = launch.matmul) {
      for (const int buffer : {matmul->a.buffer, matmul->b.buffer, matmul->c})
        lifetimes[buffer].include(position);
    }
    ++position;
  }

  std::vector<int> borrowers;  // of other buffers' memory
  for (const Plan::Loop& loop : plan.loops) {
    const auto keep = [&](int buffer) {
      lifetimes[buffer].include(loop.begin);
      lifetimes[buffer].include(loop.end - 1);
    };
    for (const auto& [start, result, buffer, next, is_in_place] : loop.carries) {
      lifetimes[start].include(loop.begin);
      keep(result);
      keep(next);
      borrowers.push_back(buffer);
      if (is_in_place) borrowers.push_back(next);
    }
    for (const auto& [buffer, whole] : loop.slices) {
      keep(whole);
      borrowers.push_back(buffer);
    }
  }
  // What comes from before a loop is read again in its next pass.
  for (const Plan::Loop& loop : plan.loops) {
    for (Lifetime& lifetime : lifetimes) {
      if (lifetime.first < loop.begin && lifetime.last >= loop.begin)
        lifetime.include(loop.end - 1);
    }
  }
  for (const int buffer : borrowers) lifetimes[buffer] = {};
  for (const Plan::Check& check : plan.checks) lifetimes[check.buffer] = {};
  return lifetimes;
}

}  // namespace

std::size_t bytes_of(const Plan::Buffer& buffer, std::span<const std::int64_t> symbols) {
  Extents shape;
  shape.reserve(buffer.shape.size());
  for (const Size& size : buffer.shape) shape.push_back(size.evaluate(symbols));
  return checked_bytes(buffer.dtype, shape);
}

void lay_out_temporaries(const Plan& plan, std::span<const std::int64_t> symbols,
                         Binding& binding) {
  const std::size_t first = plan.input_count + plan.output_count;
  const std::vector<Lifetime> lifetimes = find_lifetimes(plan);
  std::multimap<int, std::size_t> by_birth;
  for (std::size_t buffer = first; buffer < plan.buffers.size(); ++buffer) {
    if (lifetimes[buffer].last >= 0) by_birth.emplace(lifetimes[buffer].first, buffer);
  }

  // Each takes the first gap that is free.
  binding.temporary_offsets.resize(plan.buffers.size() - first);
  std::map<std::size_t, std::pair<std::size_t, int>> live;  // start -> end and last launch
  for (const auto& [birth, buffer] : by_birth) {
    std::size_t bytes = bytes_of(plan.buffers[buffer], symbols);
    if (bytes == 0) continue;
    bytes = (bytes + kTemporaryAlignment - 1) / kTemporaryAlignment * kTemporaryAlignment;
    std::erase_if(live, [&](const auto& entry) { return entry.second.second < birth; });
    std::size_t offset = 0;
    for (auto next = live.begin(); next != live.end() && next->first - offset < bytes; ++next)
      offset = next->second.first;
    const std::size_t end = checked_add(offset, bytes);
    live[offset] = {end, lifetimes[buffer].last};
    binding.temporary_offsets[buffer - first] = offset;
    binding.temporary_bytes = std::max(binding.temporary_bytes, end);
  }
}

}  // namespace jit::runtime
