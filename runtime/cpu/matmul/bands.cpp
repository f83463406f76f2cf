// A worker takes a band of rows through all the stages, and then the next. The stages' kernels are
// ordinary ones: they are given the addresses at which whole matrices would start, if these rows
// lay in the worker's scratch memory.

#include "runtime/cpu/matmul/bands.h"

#include <cstring>

#include "base/float_mode.h"
#include "runtime/backend.h"
#include "runtime/cpu/matmul/band_product.h"
#include "runtime/cpu/thread_pool.h"

namespace jit::runtime::cpu {
namespace {

/// What all the workers of a launch have in common.
struct Shared {
  const Binding::Launch& launch;
  const BandLayout& layout;
  Addresses buffers;
  std::span<const LoadedKernel> kernels;
  const std::map<DType, Routines>& routines;
};

class Worker {
 public:
  Worker(const Shared& shared, std::byte* scratch, bool only_collects)
      : shared_(shared),
        scratch_(scratch),
        buffers_(shared.buffers.begin(), shared.buffers.end()),
        products_(shared.launch.stages.size()) {
    for (std::size_t i = 0; i < products_.size(); ++i) {
      const Binding::Launch& stage = shared.launch.stages[i];
      if (!stage.matmul || (only_collects && !stage.plan->sums_rows)) continue;
      products_[i].emplace(stage, shared.routines.at(stage.matmul->dtype), buffers_, scratch,
                           shared.layout.stages[i], shared.layout.parts > 1);
    }
  }

  void run(Span bands) {
    const DefaultFloatMode mode;
    for (std::int64_t band = bands.begin; band < bands.end; ++band)
      run_stages(shared_.layout.rows_of(band));
  }

  /// Takes over what another has summed of this matrix, and after the last part stores the total.
  void collect(Worker& other, std::int64_t matrix, bool is_last) {
    const DefaultFloatMode mode;
    for (std::size_t i = 0; i < products_.size(); ++i) {
      std::optional<BandProduct>& total = products_[i];
      if (!total || !total->sums_rows()) continue;
      total->take_sums(other.products_[i].value());
      if (is_last) total->store_sums(matrix);
    }
  }

 private:
  void run_stages(Span rows) {
    const Binding::Launch& launch = shared_.launch;
    for (std::size_t i = 0; const auto& [row_bytes, place] : shared_.layout.buffers) {
      buffers_[launch.plan->band.buffers[i++]] =
          reinterpret_cast<std::uintptr_t>(scratch_ + place) - rows.begin * row_bytes;
    }
    std::array<std::uint64_t, kMaxKernelArguments> arguments;
    for (std::size_t i = 0; const Binding::Launch& stage : launch.stages) {
      if (std::optional<BandProduct>& product = products_[i++]) product->run(rows);
      if (stage.plan->kernel < 0 || stage.elements == 0) continue;
      pack_arguments(stage, buffers_, arguments.data());
      const std::int64_t each = stage.elements / launch.rows;
      shared_.kernels[stage.plan->kernel].function(arguments.data(), rows.begin * each,
                                                   rows.end * each, 0);
    }
  }

  const Shared& shared_;
  std::byte* scratch_;
  std::vector<std::uint64_t> buffers_;
  std::vector<std::optional<BandProduct>> products_;
};

/// Sums over rows keep the bands of a matrix with one worker.
void run_whole(const BandLayout& layout, std::deque<Worker>& workers) {
  const std::int64_t unit = layout.sums_rows ? layout.bands_per_matrix : 1;
  const std::int64_t chunks = std::min(layout.bands / unit, layout.threads * kMaxChunksPerThread);
  parallel_for(layout.threads, chunks, [&](std::int64_t chunk, int thread) {
    workers[thread].run(part_of(layout.bands, unit, chunk, chunks));
  });
}

/// In each round every worker sums one part of a matrix. The parts are then added up in order, so
/// neither the bits nor the memory depend on how many there are to a round.
void run_in_parts(const BandLayout& layout, std::deque<Worker>& workers) {
  const std::int64_t tasks = layout.bands / layout.bands_per_matrix * layout.parts;
  for (std::int64_t first = 0; first < tasks; first += layout.threads) {
    const std::int64_t count = std::min<std::int64_t>(layout.threads, tasks - first);
    parallel_for(layout.threads, count, [&](std::int64_t i) {
      const std::int64_t start = (first + i) / layout.parts * layout.bands_per_matrix;
      const Span own =
          part_of(layout.bands_per_matrix, 1, (first + i) % layout.parts, layout.parts);
      workers[i].run({start + own.begin, start + own.end});
    });
    for (std::int64_t task = first; task < first + count; ++task) {
      workers.back().collect(workers[task - first], task / layout.parts,
                             (task + 1) % layout.parts == 0);
    }
  }
}

void zero_empty_sums(const Binding::Launch& launch, Addresses buffers) {
  for (const Binding::Launch& stage : launch.stages) {
    if (!stage.matmul || stage.elements == 0) continue;
    std::memset(reinterpret_cast<void*>(buffers[stage.matmul->c]), 0,
                stage.elements * itemsize(stage.matmul->dtype));
  }
}

}  // namespace

Bands::Bands(const Plan& plan, const std::deque<Image>& images) : plan_(plan) {
  for (const Plan::Launch& launch : plan.launches) {
    for (const Plan::Launch& stage : launch.stages) {
      if (stage.matmul)
        routines_.try_emplace(stage.matmul->dtype, plan, images, stage.matmul->dtype);
    }
  }
}

void Bands::run(const Binding::Launch& launch, Addresses buffers,
                std::span<const LoadedKernel> kernels) const {
  if (launch.rows == 0) return zero_empty_sums(launch, buffers);
  const BandLayout layout(plan_, launch);
  const Storage scratch(backend_for(Device::cpu()), layout.scratch_bytes());
  const Shared shared{launch, layout, buffers, kernels, routines_};
  std::deque<Worker> workers;
  for (int i = 0; i < layout.threads + (layout.parts > 1 ? 1 : 0); ++i)
    workers.emplace_back(shared, scratch.address() + i * layout.worker_bytes, i == layout.threads);
  layout.parts > 1 ? run_in_parts(layout, workers) : run_whole(layout, workers);
}

}  // namespace jit::runtime::cpu
