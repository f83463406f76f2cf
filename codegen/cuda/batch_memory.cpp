// The loads and stores of a Batch.

#include <algorithm>

#include "codegen/cuda/batch.h"

namespace jit::codegen::cuda {

std::string Batch::address(const Transfer& transfer, bool is_per_lane) const {
  const std::string step = is_per_lane && layout_.lanes > 1 ? layout_.step : "";
  return out_.address(transfer.access, layout_.position, step) +
         (transfer.offset < 0 ? "" : " + " + name(transfer.offset));
}

std::string Batch::condition(const Transfer& transfer, bool is_per_lane) const {
  return both(is_per_lane ? layout_.lane_exists : layout_.slot_exists,
              transfer.condition < 0 ? "" : name(transfer.condition));
}

void Batch::load(const std::vector<int>& loads) {
  if (layout_.slots * layout_.lanes > 1) declare(loads);
  std::vector<Move> moves;
  for (const int i : loads) {
    const Transfer from = transfer_of(out_.kernel(), instruction(i));
    Move& move = moves.emplace_back("", "", values_[i].level == Level::lane);
    const std::string element = fmt::format("*({})", address(from, move.is_per_lane));
    const std::string wanted = condition(from, move.is_per_lane);
    move.single =
        assignment(i, wanted.empty() ? element : fmt::format("{} ? {} : 0", wanted, element));
    if (!packing_.covers(from)) continue;
    const std::string pack_wanted = condition(from, false);
    move.packed = fmt::format("load_pack(v{}{}, {}{}{});", i, subscripts(i, "k", ""),
                              address(from, false), pack_wanted.empty() ? "" : ", ", pack_wanted);
  }
  move(moves);
  assume(loads);
}

void Batch::store(const std::vector<Kernel::Store>& stores) {
  compute(operands_of(stores));
  const auto guarded = [](const std::string& condition, const std::string& statement) {
    return condition.empty() ? statement : fmt::format("if ({}) {}", condition, statement);
  };
  std::vector<Move> moves;
  for (const Kernel::Store& store : stores) {
    const Transfer to = transfer_of(out_.kernel(), store);
    const bool is_per_lane =
        !to.access.strides.back().is(0) ||
        std::ranges::any_of(operands_of({store}), [&](int i) { return packing_.varies(i); });
    const std::string single =
        fmt::format("*({}) = {};", address(to, is_per_lane), name(store.value));
    Move& move = moves.emplace_back("", guarded(condition(to, is_per_lane), single), is_per_lane);
    if (!packing_.covers(to)) continue;
    move.packed =
        guarded(condition(to, false),
                fmt::format("store_pack<{}>({}, v{}{});", layout_.lanes, address(to, false),
                            store.value, subscripts(store.value, "k", "")));
  }
  move(moves);
}

// The branch on alignment is around all slots, since a load waits for one before it that has the
// same destination, even if that one's predicate is false.
void Batch::move(const std::vector<Move>& moves) {
  const auto singly = [&](const std::vector<Move>& some) {
    const auto emit = [&](bool per_lane) {
      for (const Move& each : some) {
        if (each.is_per_lane == per_lane) out_.line("{}", each.single);
      }
    };
    for_slots([&] {
      emit(false);
      if (std::ranges::any_of(some, &Move::is_per_lane))
        out_.repeat("lane", layout_.lanes, [&] { emit(true); });
    });
  };
  std::vector<Move> packs;
  std::vector<Move> others;
  for (const Move& each : moves) (each.packed.empty() ? others : packs).push_back(each);
  if (!others.empty()) singly(others);
  if (packs.empty()) return;
  out_.when(layout_.is_packed, [&] {
    for_slots([&] {
      for (const Move& each : packs) out_.line("{}", each.packed);
    });
  });
  if (!layout_.is_packed.empty()) out_.block("else", [&] { singly(packs); });
}

}  // namespace jit::codegen::cuda
