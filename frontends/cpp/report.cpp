#include <ostream>
#include <span>

#include <fmt/format.h>
#include <jit/report.h>
#include <nlohmann/json.hpp>

#include "frontends/cpp/amount.h"

namespace jit {
namespace {

using detail::amount_text;
using Json = nlohmann::ordered_json;

constexpr std::size_t kMaxListed = 12;

Json steps_json(const Report::Steps& steps) {
  Json kernels = Json::array();
  for (const auto& [name, kind, source_lines, bytes, flops] : steps.kernels) {
    kernels.push_back({{"name", name},
                       {"kind", kind},
                       {"source_lines", source_lines},
                       {"bytes", bytes},
                       {"flops", flops}});
  }
  const auto [median, p10, p90, count] = steps.step_ms;
  return {
      {"signature", steps.signature},
      {"device", steps.device},
      {"device_name", steps.device_name},
      {"first_step_ms", steps.first_step_ms},
      {"step_ms", {{"median", median}, {"p10", p10}, {"p90", p90}, {"count", count}}},
      {"call_ms", steps.call_ms},
      {"steps_per_call", steps.steps_per_call},
      {"launches", steps.launches},
      {"kernels", kernels},
      {"peak_bytes", steps.peak_bytes},
  };
}

std::string time_text(double ms) {
  if (ms >= 100) return fmt::format("{:.0f} ms", ms);
  return ms < 0.1 ? fmt::format("{:.3g} us", ms * 1000) : fmt::format("{:.3g} ms", ms);
}

}  // namespace

std::string detail::amount_text(std::int64_t count, std::string_view unit) {
  auto scaled = static_cast<double>(count);
  std::size_t thousands = 0;
  while (scaled >= 999.5) {
    scaled /= 1000;
    ++thousands;
  }
  return fmt::format("{:.3g} {}{}", scaled, std::array{"", "k", "M", "G", "T", "P", "E"}[thousands],
                     unit);
}

std::string Report::to_json() const {
  const auto [trace, passes, codegen, backend, load] = phases_ms;
  Json json{
      {"name", name},
      {"compile_ms", compile_ms},
      {"phases_ms",
       {{"trace", trace},
        {"passes", passes},
        {"codegen", codegen},
        {"backend", backend},
        {"load", load}}},
      {"compilations", compilations},
      {"recompile_reasons", recompile_reasons},
      {"cache", cache},
      {"captures", captures},
  };
  json.update(steps_json(steps));
  json["signatures"] = Json::array();
  for (const Steps& each : signatures) json["signatures"].push_back(steps_json(each));
  return json.dump(2, ' ', false, Json::error_handler_t::replace);
}

std::ostream& operator<<(std::ostream& out, const Report& report) {
  const auto row = [&](std::string_view label, const std::string& text) {
    out << fmt::format("  {:<13}{}\n", label, text);
  };
  const auto rows = [&](std::string_view label, const auto& items, const auto& text_of) {
    for (std::size_t i = 0; i < std::min(items.size(), kMaxListed); ++i)
      row(i == 0 ? label : "", text_of(items[i]));
    if (items.size() > kMaxListed) row("", fmt::format("and {} more", items.size() - kMaxListed));
  };
  if (report.compilations == 0) return out << report.name << ": not called yet\n";

  const Report::Steps& steps = report.steps;
  const auto [trace, passes, codegen, backend, load] = report.phases_ms;
  const auto [median, p10, p90, count] = steps.step_ms;
  out << fmt::format("{}{} on {} ({})\n", report.name, steps.signature, steps.device,
                     steps.device_name);
  row("compile",
      fmt::format("{}: trace {:.2f}, passes {:.2f}, codegen {:.2f}, backend {:.2f}, load {:.2f}",
                  time_text(report.compile_ms), trace, passes, codegen, backend, load));
  row("cache", report.cache);
  row("compilations", std::to_string(report.compilations));
  rows("because", report.recompile_reasons, std::identity());
  if (steps.first_step_ms > 0) row("first step", time_text(steps.first_step_ms));
  row("steady step", count == 0 ? "none yet"
                                : fmt::format("{} (p10 {}, p90 {}, {} steps)", time_text(median),
                                              time_text(p10), time_text(p90), count));
  if (steps.call_ms > 0) row("host call", time_text(steps.call_ms));
  row("temporaries", amount_text(steps.peak_bytes, "B"));
  rows("captures", report.captures, std::identity());
  row("launches", std::to_string(steps.launches));
  rows("kernels", steps.kernels, [](const Report::Kernel& kernel) {
    const std::span lines(kernel.source_lines);
    return fmt::format("{} ({}, {}, {}) {}{}", kernel.name, kernel.kind,
                       amount_text(kernel.bytes, "B"), amount_text(kernel.flops, "flop"),
                       fmt::join(lines.first(std::min<std::size_t>(lines.size(), 3)), ", "),
                       lines.size() > 3 ? ", ..." : "");
  });
  if (report.signatures.size() > 1) {
    rows("signatures", report.signatures, [](const Report::Steps& each) {
      return fmt::format("{} on {}: {} over {} steps", each.signature, each.device,
                         time_text(each.step_ms.median), each.step_ms.count);
    });
  }
  return out;
}

}  // namespace jit
