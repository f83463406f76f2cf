#include "sim/interpreter/hazards.h"

#include "sim/fault.h"

namespace fusejit::sim {
namespace {

// A line of `text`, with each run of blanks as one space.
std::string quote_line(std::string_view text, int line) {
  for (int i = 1; i < line; ++i) text.remove_prefix(text.find('\n') + 1);
  std::string quote;
  for (const char c : text.substr(0, text.find('\n'))) {
    if (c != ' ' && c != '\t') {
      quote += c;
    } else if (!quote.empty() && quote.back() != ' ') {
      quote += ' ';
    }
  }
  return quote;
}

std::string coordinates(const Thread& thread, Slot x) {
  return fmt::format("({},{},{})", thread.registers[x], thread.registers[x + 1],
                     thread.registers[x + 2]);
}

}  // namespace

void Hazards::report(Hazard hazard, const Thread& thread, std::string_view cause) {
  if (reported_.insert(hazard).second) report_fault(locate(thread, cause));
}

std::string Hazards::locate(const Thread& thread, std::string_view cause) const {
  const int line = thread.current().line;
  return fmt::format("kernel {}, block {}, thread {}, PTX line {} `{}`: {}", launch_.kernel->name,
                     coordinates(thread, kBlockIndexX), coordinates(thread, kThreadIndexX), line,
                     quote_line(launch_.ptx, line), cause);
}

}  // namespace fusejit::sim
