#include "codegen/cpu/kept_values.h"

#include "codegen/cpu/dataflow.h"

namespace jit::codegen::cpu {
namespace {

/// Less is as quick to compute again as to store and load.
constexpr int kLeastCost = 7;
constexpr std::size_t kMostKept = 8;

}  // namespace

KeptValues::KeptValues(Frame& frame, const Schedule& schedule, Body& body)
    : frame_(frame), body_(body), passes_(schedule.passes.size()) {
  choose(schedule);
  if (!arrays_.empty()) allocate();
}

std::vector<int> KeptValues::cone_of(const std::vector<int>& roots) const {
  return needed_for(frame_.kernel, roots, [&](int i) { return !body_.is_wide(i); });
}

int KeptValues::cost(std::size_t pass) const {
  return cost_of(frame_.kernel, passes_[pass].computed, frame_.kernel.extents.size() - 1);
}

/// Works back from what each pass must produce, and stops at costly values of earlier passes.
void KeptValues::choose(const Schedule& schedule) {
  const Kernel& kernel = frame_.kernel;
  std::map<int, Pass*> first_computed;
  for (const auto [pass, scheduled] : llvm::zip(passes_, schedule.passes)) {
    Pass& current = pass;
    std::vector<int> roots;
    if (&current == &passes_.back()) roots = stored_values(kernel, false);
    for (const int i : scheduled.reductions) roots.push_back(kernel.body[i].operands[0]);
    current.computed = needed_for(kernel, roots, [&](int i) {
      if (!body_.is_wide(i)) return true;
      if (!arrays_.contains(i)) {
        if (!first_computed.contains(i) || arrays_.size() == kMostKept ||
            cost_of(kernel, cone_of({i}), kernel.extents.size() - 1) < kLeastCost) {
          return false;
        }
        arrays_[i] = nullptr;
        first_computed[i]->saved.push_back(i);
      }
      current.fetched.push_back(i);
      return true;
    });
    for (const int i : current.computed) first_computed.emplace(i, &current);
  }
}

void KeptValues::allocate() {
  const Kernel& kernel = frame_.kernel;
  const std::size_t last = kernel.extents.size() - 1;
  const int lanes = body_.lanes();
  std::int64_t bytes_per_element = 0;
  for (const int i : llvm::make_first_range(arrays_))
    bytes_per_element += static_cast<std::int64_t>(itemsize(kernel.body[i].dtype));

  line_length_ =
      frame_.multiply(frame_.blocks_in(frame_.extent(last), lanes), frame_.number(lanes));
  llvm::Value* length = frame_.multiply(frame_.count({kernel.outer_loops(), last}), line_length_);
  std::int64_t room = kScratchBytes / bytes_per_element;
  fits_ = frame_.ir.CreateICmpSLE(length, frame_.number(room));
  if (fits_ == frame_.ir.getFalse()) return;
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(length)) room = known->getSExtValue();
  // A pass that aligns its strips may read a vector from a line's last element.
  for (auto& [i, array] : arrays_)
    array =
        frame_.scratch((room + lanes) * static_cast<std::int64_t>(itemsize(kernel.body[i].dtype)));
}

void KeptValues::emit_pass(std::size_t pass, llvm::Value* line, const Offsets& offsets,
                           const Strip& strip) {
  const Pass& current = passes_[pass];
  Vectors& vectors = body_.vectors();
  const auto place_of = [&](int i) {
    return vectors.run_at(frame_.kernel.body[i].dtype, arrays_.at(i),
                          frame_.add(frame_.multiply(line, line_length_), strip.column));
  };
  if (!current.fetched.empty()) {
    const Values fetched = branch(frame_.ir, "fetch", fits_, [&](bool fits) {
      if (!fits) body_.emit_vectors(cone_of(current.fetched), offsets, strip);
      Values values;
      for (const int i : current.fetched)
        values.push_back(fits ? vectors.load(place_of(i)) : body_.vector(i));
      return values;
    });
    for (const auto [i, value] : llvm::zip(current.fetched, fetched)) body_.define(i, value);
  }
  body_.emit_vectors(current.computed, offsets, strip);
  if (current.saved.empty()) return;
  when(frame_.ir, "save", fits_, Odds::likely, [&] {
    for (const int i : current.saved) vectors.store(place_of(i), body_.vector(i), false);
  });
}

}  // namespace jit::codegen::cpu
