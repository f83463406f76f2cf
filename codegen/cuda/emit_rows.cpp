// Row reductions, column reductions and sweeps differ only in their Team. In each pass over a row,
// a team goes chunk by chunk, and at the end combines what its members have gathered. If the row is
// one chunk, later passes find its values still in registers.

#include "codegen/cuda/batch.h"
#include "codegen/cuda/emit_kernel.h"
#include "codegen/cuda/kept_values.h"
#include "codegen/cuda/spell.h"
#include "codegen/cuda/team.h"

namespace jit::codegen::cuda {
namespace {

/// `a` and `b` by the operation of a `reduce`.
std::string combined(const Instruction& reduce, const std::string& a, const std::string& b) {
  const Instruction operation{.prim = static_cast<Prim>(reduce.immediate), .dtype = reduce.dtype};
  return spell(operation, reduce.dtype, std::array{a, b});
}

/// What carries a sum from chunk to chunk: a type that rounds far less, or that wraps.
std::string carry_type(DType dtype) {
  return is_float(dtype) ? "f64" : bit_width(dtype) == 64 ? "u64" : "u32";
}

bool fills_blocks(const Kernel& kernel, const Team& team) {
  const int teams = team.threads / team.most_size;
  return count_of(kernel, outer_loops(kernel)).value_or(1) % teams == 0;
}

class RowEmitter {
 public:
  explicit RowEmitter(Function& out)
      : out_(out),
        kernel_(out.kernel()),
        schedule_(schedule(kernel_)),
        kept_(kept_values(kernel_, schedule_)),
        team_(choose_team(kernel_, kept_.registers)),
        length_(count_of(kernel_, inner_loops(kernel_))),
        span_(std::int64_t{team_.most_size} * team_.share()),
        is_one_chunk_(length_ > 0 && length_ <= span_),
        has_spare_teams_(!length_ || !fills_blocks(kernel_, team_)),
        layout_(make_layout()) {
    if (length_ && !is_one_chunk_) kept_ = {std::vector<std::vector<int>>(kept_.taken.size()), {}};
  }

  Plan::Kernel run() {
    out_.define(team_.threads, [&] {
      emit_team();
      out_.loop(fmt::format("{0} first = ({0})blockIdx.x * teams; first < rows; "
                            "first += ({0})gridDim.x * teams",
                            out_.index_type()),
                [&] { emit_row(); });
    });
    Plan::Kernel launch{.granule = team_.threads / team_.least_size, .threads = team_.threads};
    if (length_) return launch;
    launch.teams = {.growth = 1.0 / team_.share(), .most_size = team_.most_size};
    for (const std::size_t loop : inner_loops(kernel_)) {
      const auto [value, is_argument] = kernel_.extents[loop];
      if (is_argument) launch.teams.sizes.push_back(static_cast<int>(value));
      if (!is_argument) launch.teams.growth *= static_cast<double>(value);
    }
    return launch;
  }

 private:
  bool is_ragged() const { return has_spare_teams_ || *length_ % span_ != 0; }
  /// A symbolic length need not suit packs. Lanes are then a crew apart, so that they still
  /// coalesce.
  bool can_spread() const { return team_.lanes > 1 && kernel_.extents.back().is_argument; }

  /// A thread's elements are at fixed distances from its first, so that addresses and bounds take
  /// no registers of their own. `room` is how much of the row lies from that one on.
  Layout make_layout() const {
    const std::string slot =
        team_.slots > 1 ? fmt::format("k * {}", team_.crew * team_.lanes) : "0";
    const std::string from = is_one_chunk_ ? "lead" : "start + lead";
    Layout layout{
        .slots = team_.slots,
        .lanes = team_.lanes,
        .locate = out_.split(team_.slots > 1 ? from + " + " + slot : from, inner_loops(kernel_)),
        .slot_exists = is_ragged() ? slot + " < room" : "",
        .is_packed = "is_packed"};
    if (!can_spread()) return layout;
    layout.step = fmt::format("lane * (is_packed ? 1 : {})", team_.crew);
    layout.lane_exists = fmt::format("{} + lane * {} < room", slot, team_.crew);
    return layout;
  }

  /// `members` has the bits in which the numbers of a team's threads differ.
  void emit_team() {
    out_.line("__shared__ u64 scratch[{}];", team_.threads);
    out_.line("const {} rows = {}, length = {};", out_.index_type(),
              out_.count(outer_loops(kernel_)), out_.count(inner_loops(kernel_)));
    const std::string size = length_ ? std::to_string(team_.most_size)
                                     : fmt::format("team_size(length, {}, {}, {})", team_.share(),
                                                   team_.least_size, team_.most_size);
    out_.line("const u32 team = {}, teams = {} / team;", size, team_.threads);
    out_.line("const {} span = team * {};", out_.index_type(), team_.share());
    if (team_.is_interleaved) {
      out_.line("const u32 member = threadIdx.x / teams, own_team = threadIdx.x % teams;");
      out_.line("const u32 members = (team - 1) * teams;");
    } else {
      out_.line("const u32 member = threadIdx.x % team, own_team = threadIdx.x / team;");
      out_.line("const u32 members = team - 1;");
    }
    if (team_.lanes > 1)
      out_.line("const bool is_packed = {};", Packing(kernel_, team_.lanes).guard());
    out_.line("const u32 lead = member / {0} * {1} + member % {0} * {2};", team_.crew,
              team_.crew * team_.share(),
              can_spread() ? fmt::format("(is_packed ? {} : 1)", team_.lanes)
                           : std::to_string(team_.lanes));
  }

  void emit_room() {
    const std::string left = is_one_chunk_ ? "length" : "min(length - start, span)";
    out_.line("int room = {}int({}) - int(lead);", has_spare_teams_ ? "!is_row ? 0 : " : "", left);
    // A pack is whole or absent, so it may as well be bounded as spread lanes are.
    if (can_spread())
      out_.line("if (is_packed) room = room + {0} - 1 & -{0};", team_.crew * team_.lanes);
  }

  /// A spare team goes along with the last row, for the sake of the barriers, and has no elements.
  void emit_row() {
    if (has_spare_teams_) out_.line("const bool is_row = first + own_team < rows;");
    out_.lines(
        out_.split(has_spare_teams_ ? "is_row ? first + own_team : rows - 1" : "first + own_team",
                   outer_loops(kernel_)));
    Batch row(out_);
    row.compute(schedule_.before);
    Batch(row, {.slots = team_.slots, .lanes = team_.lanes}).declare(kept_.all);
    for (std::size_t pass = 0; pass < schedule_.passes.size(); ++pass) emit_pass(row, pass);
    if (const std::vector<Kernel::Store> stores = row_stores(kernel_); !stores.empty())
      out_.when(both(has_spare_teams_ ? "is_row" : "", "member == 0"), [&] { row.store(stores); });
  }

  void emit_pass(Batch& row, std::size_t pass) {
    const auto& [elements, reductions, after] = schedule_.passes[pass];
    out_.line("// Pass {}", pass + 1);
    for (const int i : reductions) emit_identity(is_blocked(i) ? "f64" : type_of(i), "total", i);
    for (const int i : elements) {
      if (kernel_.body[i].prim == Prim::prefix_sum)
        out_.line("{} carry{}_{} = 0;", carry_type(kernel_.body[i].dtype), pass + 1, i);
    }
    const auto chunk = [&] { emit_chunk(row, pass); };
    if (is_one_chunk_) {
      out_.block("", chunk);
    } else {
      out_.loop(fmt::format("{} start = 0; start < length; start += span", out_.index_type()),
                chunk);
    }
    for (const int i : reductions) {
      out_.line("const {0} v{1} = combine<{0}>(total{1}, members, scratch,", type_of(i), i);
      out_.line("    []({0} a, {0} b) {{ return {1}; }});", type_of(i),
                combined(kernel_.body[i], "a", "b"));
    }
    row.assume(reductions);
    row.compute(after);
  }

  void emit_chunk(const Batch& row, std::size_t pass) {
    if (is_ragged()) emit_room();
    Batch batch(row, layout_);
    batch.adopt(kept_.all);
    if (!length_ && !kept_.taken[pass].empty())
      out_.when("min(length - start, span) < length",
                [&] { Batch(batch).compute(kept_.taken[pass]); });
    batch.assume(kept_.taken[pass]);
    for (const int i : schedule_.passes[pass].elements) {
      if (kernel_.body[i].prim == Prim::prefix_sum) emit_scan(batch, pass, i);
    }
    batch.compute(results_of(kernel_, schedule_, pass));
    for (const int i : schedule_.passes[pass].reductions) emit_gathering(batch, i);
    if (pass + 1 == schedule_.passes.size()) batch.store(element_stores(kernel_));
  }

  /// A float sum adds up each chunk apart, and the chunks in f64.
  bool is_blocked(int reduce) const {
    const Instruction& instruction = kernel_.body[reduce];
    return !is_one_chunk_ && is_float(instruction.dtype) &&
           static_cast<Prim>(instruction.immediate) == Prim::add;
  }

  void emit_gathering(Batch& batch, int reduce) {
    const Instruction& instruction = kernel_.body[reduce];
    const std::string sum = fmt::format("{}{}", is_blocked(reduce) ? "part" : "total", reduce);
    if (is_blocked(reduce)) emit_identity(type_of(reduce), "part", reduce);
    batch.for_each(fmt::format("{} = {};", sum,
                               combined(instruction, sum, batch.name(instruction.operands[0]))));
    if (is_blocked(reduce)) out_.line("total{0} += part{0};", reduce);
  }

  /// A thread adds up its own elements, learns the sum of all before them, and goes over them
  /// again.
  void emit_scan(Batch& batch, std::size_t pass, int prefix_sum) {
    const Instruction& instruction = kernel_.body[prefix_sum];
    batch.compute({instruction.operands[0]});
    batch.declare({prefix_sum});
    const std::string term = batch.name(instruction.operands[0]);
    out_.line("{} sum{} = 0;", carry_type(instruction.dtype), prefix_sum);
    batch.for_each(fmt::format("sum{} += {};", prefix_sum, term));
    out_.line("sum{0} = scan(sum{0}, carry{1}_{0}, members, scratch);", prefix_sum, pass + 1);
    batch.for_each(fmt::format("{} = sum{} += {};", batch.name(prefix_sum), prefix_sum, term));
    batch.assume({prefix_sum});
  }

  void emit_identity(const std::string& type, std::string_view name, int reduce) {
    const Scalar identity = identity_of(kernel_.body[reduce]);
    const Instruction constant{
        .prim = Prim::constant, .dtype = identity.dtype(), .immediate = identity.bits()};
    out_.line("{} {}{} = {};", type, name, reduce, spell(constant, constant.dtype, {}));
  }

  std::string type_of(int value) const { return type_name(kernel_.body[value].dtype); }

  Function& out_;
  const Kernel& kernel_;
  const Schedule schedule_;
  KeptValues kept_;
  const Team team_;
  const std::optional<std::int64_t> length_;
  const std::int64_t span_;  // of a chunk, if the length is static
  const bool is_one_chunk_;
  const bool has_spare_teams_;
  const Layout layout_;
};

}  // namespace

Plan::Kernel emit_rows(Function& out) { return RowEmitter(out).run(); }

}  // namespace jit::codegen::cuda
