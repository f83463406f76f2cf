#include "runtime/setup.h"

#include <algorithm>
#include <numeric>

#include "runtime/executable.h"

namespace jit::runtime {
namespace {

bool may_be_one(const Size& size) {
  std::int64_t divisor = size.constant_term();
  for (const Size::Term& term : size.terms()) divisor = std::gcd(divisor, term.coefficient);
  return divisor == 1;
}

void mark_reads(const Plan::Launch& launch, std::vector<bool>& is_read) {
  for (const Plan::Launch& stage : launch.stages) mark_reads(stage, is_read);
  for (const int buffer : launch.buffers) is_read[buffer] = true;
  const std::optional<Matmul<Size>>& matmul = launch.matmul;
  if (!matmul) return;
  // A matrix that meets one vector is read as it lies.
  const bool may_meet_vector = !matmul->patches && (may_be_one(matmul->m) || may_be_one(matmul->n));
  if (launch.packed_a < 0 || may_meet_vector) is_read[matmul->a.buffer] = true;
  if (launch.packed_b < 0 || may_meet_vector) is_read[matmul->b.buffer] = true;
}

std::vector<bool> find_read_unpacked(const Plan& plan) {
  std::vector<bool> is_read(plan.buffers.size());
  for (const Plan::Launch& launch : plan.launches) mark_reads(launch, is_read);
  for (const Plan::Loop& loop : plan.loops) {
    for (const Plan::Loop::Carry& carry : loop.carries) is_read[carry.start] = true;
    for (const Plan::Loop::Slice& slice : loop.slices) is_read[slice.whole] = true;
  }
  return is_read;
}

}  // namespace

std::vector<Array> run_setup(const std::shared_ptr<const Plan>& plan,
                             const std::shared_ptr<Backend>& backend, std::vector<Array> captures) {
  for (const Plan& setup : plan->setup) {
    std::vector<const Array*> inputs(captures.size());
    std::ranges::transform(captures, inputs.begin(), [](const Array& array) { return &array; });
    std::vector<Array> derived(setup.output_count);
    Executable({plan, &setup}, backend).run_once(bind_symbols(setup, {}), inputs, derived);
    captures.insert(captures.end(), derived.begin(), derived.end());
  }
  return captures;
}

void free_packed_sources(const Plan& plan, std::span<Array> constants) {
  if (plan.setup.empty() || plan.prepare.empty()) return;
  const std::vector<bool> is_read = find_read_unpacked(plan);
  const int count = plan.setup[0].output_count;
  for (int buffer = plan.input_count - count; Array& derived : constants.last(count)) {
    if (is_read[buffer++]) continue;
    // Binding still checks its shape and device, so it keeps those, on one byte.
    derived.storage = Array::allocate(backend_for(derived.device()), bool_, {}).storage;
    derived.data = derived.storage->address();
  }
}

}  // namespace jit::runtime
