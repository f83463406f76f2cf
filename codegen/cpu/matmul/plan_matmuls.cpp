#include "codegen/cpu/matmul/plan_matmuls.h"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/plan/routines.h"

namespace jit::codegen::cpu {
namespace {

using Kind = Plan::Routine::Kind;
using Role = Patches<Size>::Role;

// Eight sums in flight keep two FMA units busy.
constexpr int kShortTileRows = 4;
constexpr int kDotsAtOnce = 4;
// As many streams as a processor follows well, and as ways in its first-level cache.
constexpr int kAxpysAtOnce = 8;
// From here on, the main tile's idle rows at the end waste less than 2%.
constexpr std::int64_t kManyRows = 256;

template <class Predicate>
bool may(const Size& size, const Predicate& predicate) {
  const std::optional<std::int64_t> value = size.constant();
  return !value || predicate(*value);
}

bool may_be_one(const Size& size) { return !size.constant() || size == 1; }

/// The strides of an operand: along k, and across it.
struct Side {
  Size along;
  Size across;
};

/// Finds each path that runtime/cpu/matmul/ may take.
class Needs {
 public:
  Needs(const Registers& registers, DType dtype, std::set<Plan::Routine>& routines)
      : registers_(registers), dtype_(dtype), sum_(sum_dtype(dtype)), routines_(routines) {}

  void add(const Matmul<Size>& matmul) {
    if (matmul.k == 0) return;
    const Side a{matmul.a.column_stride, matmul.a.row_stride};
    const Side b{matmul.b.row_stride, matmul.b.column_stride};
    if (matmul.patches) return add(matmul, *matmul.patches, a, b);
    if (matmul.n != 1 || matmul.c_row_stride != 1) add(matmul.m, matmul.n, matmul.k, a, b);
    // A single column runs as the transposed product, which is a single row.
    const Side column{b.along == matmul.n ? 1 : b.along, b.across};
    if (may_be_one(matmul.n)) add(1, matmul.m, matmul.k, column, a);
  }

  /// runtime/cpu/matmul/band_product.cpp has fewer paths.
  void add_stage(const Matmul<Size>& matmul) {
    routines_.insert({Kind::store, dtype_});
    if (is_half(dtype_) || (may_be_one(matmul.m) && matmul.a.column_stride != 1))
      add_packing(matmul.a.column_stride);
    if (may_be_one(matmul.m)) add_rows(matmul.n, {matmul.b.row_stride, matmul.b.column_stride});
    add_packing(matmul.b.column_stride);
    add_tiles(matmul.m, matmul.n);
  }

 private:
  void add(const Matmul<Size>& matmul, const Patches<Size>& patches, Side a, Side b) {
    if (patches.role == Role::c) {
      add_packing(b.across);
      return add_tiles(matmul.m, registers_.panel(sum_));
    }
    // Only whether a stride is 1 matters.
    const bool by_position = gathers_by_position(patches);
    if (patches.role == Role::a) a.along = by_position ? 0 : 1;
    if (patches.role == Role::b) b.across = 1;
    if (patches.role == Role::transposed_b) b.across = by_position ? 1 : 0;

    if (is_half(dtype_) || (patches.role != Role::a && a.along != 1)) add_packing(a.along);
    if (is_half(dtype_) || patches.role == Role::a || b.across != 1) add_packing(b.across);
    add_store(matmul.k);
    add_tiles(matmul.m, matmul.n);
  }

  void add_store(const Size& k) {
    if (is_half(dtype_) || may(k, [](std::int64_t size) { return size >= kShortestSplitSum; }))
      routines_.insert({Kind::store, dtype_});
  }

  void add(const Size& m, const Size& n, const Size& k, const Side& a, const Side& b) {
    if (is_half(dtype_) || a.along != 1) add_packing(a.along);
    add_store(k);
    if (may_be_one(m)) add_rows(n, b);
    if (m == 1 && (b.along == 1 || b.across == 1)) return;
    add_packing(b.across);
    add_tiles(m, n);
  }

  void add_packing(const Size& step) {
    if (may_be_one(step)) routines_.insert({Kind::copy, dtype_});
    if (step != 1) routines_.insert({Kind::gather, dtype_});
  }

  void add_rows(const Size& n, const Side& b) {
    const int lanes = registers_.lanes(sum_);
    if (may_be_one(b.along)) {
      if (n != 1) routines_.insert({Kind::dot, dtype_, kDotsAtOnce, 2 * lanes});
      if (may_be_one(n)) routines_.insert({Kind::dot, dtype_, 1, kDotsAtOnce * lanes});
    }
    if (b.along != 1 && may_be_one(b.across))
      routines_.insert({Kind::axpy, dtype_, kAxpysAtOnce, lanes});
  }

  void add_tiles(const Size& m, const Size& n) {
    const int lanes = registers_.lanes(sum_);
    const int panel = registers_.panel(sum_);
    const int rows = registers_.tile_rows();
    const int tallest =
        may(m, [](std::int64_t size) { return size > kShortTileRows; }) ? rows : kShortTileRows;
    const auto add_tile = [&](int tile_rows, int columns) {
      routines_.insert({Kind::tile, sum_, tile_rows, columns});
    };

    if (may(n, [&](std::int64_t size) { return size >= panel; })) {
      add_tile(tallest, panel);
      const auto ends_short = [&](std::int64_t size) {
        return size < kManyRows && size % rows != 0 && size % rows <= kShortTileRows;
      };
      if (may(m, ends_short)) add_tile(kShortTileRows, panel);
    }

    // A known edge gets a tile that fits it. Any other is padded to whole vectors.
    if (const std::optional<std::int64_t> columns = n.constant()) {
      if (*columns % panel != 0) add_tile(tallest, static_cast<int>(*columns % panel));
      return;
    }
    for (int columns = lanes; columns < panel; columns *= 2) add_tile(tallest, columns);
    routines_.insert({Kind::store, dtype_});
  }

  const Registers& registers_;
  DType dtype_;
  DType sum_;
  std::set<Plan::Routine>& routines_;
};

/// Nothing unless the operand is a constant of static layout. Nor if it is a broadcast, which would
/// grow.
std::optional<Plan::Packing> packing_of(const Plan& plan, const Matmul<Size>& matmul, bool is_b) {
  const Matmul<Size>::Operand& x = is_b ? matmul.b : matmul.a;
  if (matmul.patches && matmul.patches->role != Role::c &&
      is_b != (matmul.patches->role == Role::a))
    return {};
  if (!plan.buffers[x.buffer].is_constant || x.row_stride == 0 || x.column_stride == 0) return {};

  bool is_static = true;
  const auto number = [&](const Size& size) {
    is_static = is_static && size.constant();
    return size.constant().value_or(0);
  };
  Plan::Packing packing{.buffer = x.buffer, .offset = number(x.offset), .in_panels = is_b};
  const auto add_axis = [&](const Size& size, const Size& stride) {
    packing.shape.push_back(stride == 0 ? 1 : number(size));
    packing.strides.push_back(number(stride));
  };
  for (std::size_t axis = 0; axis < matmul.batch.size(); ++axis)
    add_axis(matmul.batch[axis], x.batch_strides[axis]);
  add_axis(is_b ? matmul.k : matmul.m, x.row_stride);
  add_axis(is_b ? matmul.n : matmul.k, x.column_stride);
  if (!is_static || std::ranges::count(packing.shape, 0) > 0) return {};
  return packing;
}

}  // namespace

void plan_matmuls(Plan& plan, const Registers& registers) {
  std::set<Plan::Routine> routines;
  std::map<Plan::Packing, int> packings;
  const auto prepare = [&](const std::optional<Plan::Packing>& packing) {
    if (!packing) return -1;
    const auto [entry, is_new] = packings.try_emplace(*packing, plan.prepare.size());
    if (is_new) plan.prepare.push_back(*packing);
    return entry->second;
  };

  for (Plan::Launch& launch : plan.launches) {
    for (const Plan::Launch& stage : launch.stages) {
      if (stage.matmul) Needs(registers, stage.matmul->dtype, routines).add_stage(*stage.matmul);
    }
    if (!launch.matmul) continue;
    const Matmul<Size>& matmul = *launch.matmul;
    Needs(registers, matmul.dtype, routines).add(matmul);
    // A matrix that meets one vector is read once, as it lies.
    if (!matmul.patches && (matmul.m == 1 || matmul.n == 1)) continue;
    launch.packed_b = prepare(packing_of(plan, matmul, true));
    const bool spreads = matmul.patches && matmul.patches->role == Role::c;
    if (!spreads && (is_half(matmul.dtype) || matmul.a.column_stride != 1))
      launch.packed_a = prepare(packing_of(plan, matmul, false));
  }
  plan.routines.assign(routines.begin(), routines.end());
  plan.panel_bytes = registers.panel_bytes();
}

}  // namespace jit::codegen::cpu
