// Programs to files and back.

#include "frontends/cpp/export.h"

#include "frontends/cpp/data/host_access.h"
#include "frontends/cpp/function.h"
#include "runtime/exported/choice.h"

namespace jit::detail {
namespace {

namespace exported = runtime::exported;

std::vector<Capture> captures_in(const exported::Contents& contents) {
  std::vector<Capture> captures;
  captures.reserve(contents.captures.size());
  for (const runtime::Array& array : contents.captures)
    captures.push_back({array, SourceLine(nullptr)});
  return captures;
}

/// The code that a file has for one device.
class Imported final : public Compiled {
 public:
  Imported(std::shared_ptr<const exported::Contents> contents, Device device, double read_ms)
      : Compiled(captures_in(*contents)), contents_(std::move(contents)), device_(device) {
    plan_ = std::make_shared<Plan>(exported::choose_plan(contents_->plans, device));
    labels_ = contents_->labels();
    phases_.load = read_ms;
    was_on_disk_ = true;
  }

  std::string dump(Stage stage) const override {
    if (stage != Stage::plan) refuse();
    return to_string(*plan_);
  }
  std::string explain() const override { refuse(); }
  std::string draw(Stage /*stage*/) const override { refuse(); }

  std::vector<Plan> plans_for(const std::vector<Target>& targets) const override {
    const std::vector<Plan>& all = contents_->plans;
    for (const Target& target : targets) {
      if (std::ranges::count(all, target.name(), &Plan::target) == 0)
        fail("a program that was loaded cannot be compiled again, and has no code for {}",
             target.name());
    }
    std::vector<Plan> plans = all;
    std::erase_if(plans, [&](const Plan& plan) {
      return !targets.empty() && std::ranges::count(targets, Target(plan.target)) == 0;
    });
    return plans;
  }

  std::shared_ptr<const Compiled> variant_for(Device device) const override {
    return device == device_ ? nullptr : std::make_shared<Imported>(contents_, device, 0);
  }

 private:
  [[noreturn]] void refuse() const {
    fail("{} was loaded from a file, which holds no graph: only its `plan` stage can be shown",
         contents_->name);
  }

  std::shared_ptr<const exported::Contents> contents_;
  Device device_;
};

/// Without their folders, which would tell of the machine that the file was made on.
void note_lines(const Plan& plan, const runtime::Labels& labels,
                std::map<int, std::string>& lines) {
  const auto note = [&](int op) {
    const std::string line = labels.line_of(op);
    if (!line.empty()) lines[op] = line.substr(line.rfind('/') + 1);
  };
  for (const Plan::Guard& guard : plan.guards) note(guard.op);
  for (const Plan::Check& check : plan.checks) note(check.op);
  for (const Plan::Launch& launch : plan.launches) std::ranges::for_each(launch.ops, note);
}

/// A key with a dot in it can be spelled as another tensor's path is.
std::vector<std::string> distinct(std::vector<std::string> names) {
  std::map<std::string, int> seen;
  for (std::string& name : names) {
    if (const int count = ++seen[name]; count > 1) name += fmt::format("#{}", count);
  }
  return names;
}

}  // namespace

void save_program(const std::string& path, const Compiled& compiled, const std::string& name,
                  const Parameters& parameters, const std::vector<Target>& targets) {
  if (Trace::current() != nullptr) fail("a program cannot be saved inside a trace");
  const runtime::Labels& labels = compiled.labels();
  exported::Contents contents{
      name,       distinct(labels.inputs),    distinct(labels.outputs), labels.symbols, {},
      parameters, compiled.plans_for(targets)};
  for (const Plan& plan : contents.plans) note_lines(plan, labels, contents.lines);
  for (const Capture& capture : compiled.captures())
    contents.captures.push_back(dense_on_host(capture.array));
  os::replace_file_durably(path, [&](const os::Write& write) { exported::write(contents, write); });
}

Program load_program(const std::string& path, SourceLine where) {
  return located("load", where, [&] {
    const runtime::Clock::time_point start = runtime::Clock::now();
    const auto contents = std::make_shared<const exported::Contents>(exported::read(path));
    const double read_ms = runtime::milliseconds(runtime::Clock::now() - start);

    const auto is_cuda = [](const Plan& plan) { return Target(plan.target).is_cuda(); };
    std::vector<Device> gpus;
    if (std::ranges::any_of(contents->plans, is_cuda) && default_device().is_cuda()) {
      gpus.push_back(default_device());
    } else if (std::ranges::all_of(contents->plans, is_cuda)) {
      gpus.push_back(Device::cuda());
    }
    const Device home = exported::choose_device(contents->plans, gpus);
    return make_program(std::make_shared<Imported>(contents, home, read_ms), contents->name,
                        contents->parameters, 0, home);
  });
}

}  // namespace jit::detail
