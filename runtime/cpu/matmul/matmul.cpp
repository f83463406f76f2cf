#include "runtime/cpu/matmul/matmul.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/errors.h"
#include "base/float_mode.h"
#include "runtime/cpu/matmul/spread.h"
#include "runtime/cpu/thread_pool.h"

namespace jit::runtime::cpu {
namespace {

/// Counts through the batch axes, and keeps the offsets of the three matrices.
class BatchCounter {
 public:
  /// The innermost axis comes first.
  BatchCounter(std::span<const BatchAxis> axes, std::int64_t batch, Task& task)
      : axes_(axes), task_(task) {
    task.batch = batch;
    for (std::size_t axis = 0; axis < axes.size(); batch /= axes[axis++].size) {
      indices_[axis] = 0;
      move(axis, batch % axes[axis].size);
    }
  }

  void next() {
    ++task_.batch;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      if (indices_[axis] + 1 < axes_[axis].size) return move(axis, 1);
      move(axis, -indices_[axis]);
    }
  }

 private:
  void move(std::size_t axis, std::int64_t steps) {
    indices_[axis] += steps;
    task_.a_offset += steps * axes_[axis].a_stride;
    task_.b_offset += steps * axes_[axis].b_stride;
    task_.c_offset += steps * axes_[axis].c_stride;
  }

  std::span<const BatchAxis> axes_;
  Task& task_;
  std::array<std::int64_t, kMaxRank> indices_;
};

/// Runs the tasks in `numbers`, which count batches, then splits, rows and columns.
void run_tasks(const Job& job, std::span<const BatchAxis> axes, Span numbers, std::byte* scratch,
               Epilogue epilogue) {
  const DefaultFloatMode mode;
  const Product& product = job.product;
  const Blocking& blocking = job.blocking;
  const std::int64_t per_split = blocking.row_parts * blocking.column_parts;
  const std::int64_t per_batch = blocking.splits * per_split;

  Task task{.rows = {0, product.m}, .columns = {0, product.n}, .k = {0, product.k}};
  BatchCounter counter(axes, numbers.begin / per_batch, task);
  for (std::int64_t number = numbers.begin; number < numbers.end; ++number) {
    const std::int64_t within = number - task.batch * per_batch;
    if (per_batch > 1) {
      task.split = within / per_split;
      task.k = part_of(product.k, blocking.depth, task.split, blocking.splits);
      task.rows = part_of(product.m, blocking.row_unit, within % per_split / blocking.column_parts,
                          blocking.row_parts);
      task.columns = part_of(product.n, blocking.column_unit, within % blocking.column_parts,
                             blocking.column_parts);
    }
    run_task(job, task, scratch, epilogue);
    if (within + 1 == per_batch) counter.next();
  }
  epilogue.flush();
}

/// Adds up the splits in pairs, into the first. Their number is a power of two.
template <class Sum>
void add_splits(std::byte* partial_sums, std::int64_t splits, std::int64_t sums_per_split) {
  auto* sums = reinterpret_cast<Sum*>(partial_sums);
  for (std::int64_t half = splits / 2 * sums_per_split; half >= sums_per_split; half /= 2)
    std::transform(sums, sums + half, sums + half, sums, std::plus());
}

void finish_splits(const Job& job, std::span<const BatchAxis> axes, Epilogue epilogue) {
  const DefaultFloatMode mode;
  const Routines& routines = job.routines;
  const Product& product = job.product;
  const std::int64_t rows = product.batches * product.m;
  const std::int64_t width = routines.padded(product.n);
  const auto add = routines.dtype == float64 ? add_splits<double> : add_splits<float>;
  add(job.partial_sums, job.blocking.splits, rows * width);
  Task task;
  for (BatchCounter counter(axes, 0, task); task.batch < product.batches; counter.next()) {
    routines.store(job.c + task.c_offset * routines.element_bytes,
                   product.c_stride() * routines.element_bytes,
                   job.partial_sums + task.batch * product.m * width * routines.sum_bytes,
                   width * routines.sum_bytes, product.m, product.n);
    epilogue.add(task.c_offset, product.n, product.m, product.c_stride());
  }
  epilogue.flush();
}

void run_job(Job& job, std::span<const BatchAxis> axes, int threads, const Epilogue& epilogue) {
  const Product& product = job.product;
  const Blocking& blocking = job.blocking;
  const std::int64_t tasks =
      product.batches * blocking.splits * blocking.row_parts * blocking.column_parts;
  threads = static_cast<int>(std::min<std::int64_t>(threads, tasks));

  // Few sizes, so that launches share the pool's blocks.
  const std::shared_ptr<Backend> backend = backend_for(Device::cpu());
  std::optional<Storage> scratch;
  if (job.needs_scratch())
    scratch.emplace(backend, std::bit_ceil<unsigned>(threads) * kScratchBytes);
  std::optional<Storage> partial_sums;
  if (blocking.splits > 1) {
    partial_sums.emplace(backend, blocking.splits * product.batches * product.m *
                                      job.routines.padded(product.n) * job.routines.sum_bytes);
    job.partial_sums = partial_sums->address();
  }

  const std::int64_t chunks = threads == 1 ? 1 : std::min(tasks, threads * kMaxChunksPerThread);
  parallel_for(threads, chunks, [&](std::int64_t chunk, int thread) {
    run_tasks(job, axes, part_of(tasks, 1, chunk, chunks),
              scratch ? scratch->address() + thread * kScratchBytes : nullptr, epilogue);
  });
  if (partial_sums) finish_splits(job, axes, epilogue);
}

void fill_with_zeros(std::byte* c, std::int64_t elements, DType dtype, Epilogue epilogue) {
  const DefaultFloatMode mode;
  std::memset(c, 0, elements * itemsize(dtype));
  epilogue.add(0, elements);
  epilogue.flush();
}

}  // namespace

Matmuls::Matmuls(const Plan& plan, const std::deque<Image>& images,
                 std::span<const Array> constants) {
  for (const Plan::Launch& launch : plan.launches) {
    if (launch.matmul)
      routines_.try_emplace(launch.matmul->dtype, plan, images, launch.matmul->dtype);
  }
  packed_.reserve(plan.prepare.size());
  for (const Plan::Packing& packing : plan.prepare) {
    const std::int64_t index = packing.buffer - (plan.input_count - std::ssize(constants));
    if (index < 0) bug("constant input {} has no value", packing.buffer);
    packed_.emplace_back(packing, constants[index], routines_.at(constants[index].dtype));
  }
}

void Matmuls::run(const Binding::Launch& launch, std::span<const std::uint64_t> buffers,
                  const LoadedKernel& epilogue, const std::uint64_t* arguments) const {
  const Matmul<std::int64_t>& matmul = *launch.matmul;
  auto* c = reinterpret_cast<std::byte*>(buffers[matmul.c]);
  if (matmul.k == 0 || matmul.m == 0 || matmul.n == 0)
    return fill_with_zeros(c, launch.elements, matmul.dtype, {epilogue.function, arguments});

  const Routines& routines = routines_.find(matmul.dtype)->second;
  const std::int64_t bytes = routines.element_bytes;
  const auto source = [&](const Matmul<std::int64_t>::Operand& x) {
    return Source{reinterpret_cast<const std::byte*>(buffers[x.buffer]) + x.offset * bytes,
                  x.row_stride * bytes, x.column_stride * bytes};
  };
  Product product{1, matmul.m, matmul.n, matmul.k, source(matmul.a), source(matmul.b)};
  // A single column lies in memory as its transpose does, and a row has vectors along it.
  const bool is_transposed = matmul.n == 1 && matmul.c_row_stride == 1 && !matmul.patches;
  product.c_row_stride = matmul.c_row_stride;
  if (is_transposed)
    product = {1, 1, matmul.m, matmul.k, product.b.transposed(), product.a.transposed()};
  std::optional<PatchMatrix> patches;
  if (matmul.patches) product.patches = &patches.emplace(*matmul.patches, matmul.dtype);
  if (product.m > 1 || patches) {
    if (launch.plan->packed_a >= 0) product.packed_a = &packed_[launch.plan->packed_a];
    if (launch.plan->packed_b >= 0) product.packed_b = &packed_[launch.plan->packed_b];
  }
  product.granule = epilogue.granule;

  std::array<BatchAxis, kMaxRank> axes;
  const std::size_t rank = matmul.batch.size();
  for (std::size_t i = 0; i < rank; ++i) {
    const auto stride = [&](const Matmul<std::int64_t>::Operand& x, const Packed* packed) {
      return packed != nullptr ? packed->batch_stride(i) : x.batch_strides[i] * bytes;
    };
    axes[rank - 1 - i] = {
        matmul.batch[i], stride(is_transposed ? matmul.b : matmul.a, product.packed_a),
        stride(is_transposed ? matmul.a : matmul.b, product.packed_b), matmul.c_batch_strides[i]};
    product.batches *= matmul.batch[i];
  }

  const int threads = threads_for(shares_of(launch.bytes, launch.flops));
  if (patches && patches->role == PatchMatrix::Role::c) {
    return spread_product(product, routines, rank > 0 ? axes[0] : BatchAxis{}, c, launch.elements,
                          threads, {epilogue.function, arguments});
  }
  Job job(product, routines, c, threads);
  run_job(job, std::span(axes).first(rank), threads, {epilogue.function, arguments});
}

}  // namespace jit::runtime::cpu
