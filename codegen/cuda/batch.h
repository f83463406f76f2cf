#pragma once

#include <string>
#include <vector>

#include "codegen/cuda/function.h"
#include "codegen/cuda/packing.h"

namespace jit::codegen::cuda {

/// The elements that a thread works on at once: `slots` places anywhere, each with `lanes` elements
/// along the last loop. The counters of these are `k` and `lane`. An empty condition is true.
struct Layout {
  int slots = 1;
  int lanes = 1;
  /// Statements that define the indices of the slot's first lane.
  std::vector<std::string> locate{};
  /// The name of that lane's position in the whole loop nest, if `locate` gives it one.
  std::string position{};
  /// How far the lane is from the first.
  std::string step = "lane";
  /// These do not use the indices.
  std::string slot_exists{};
  std::string lane_exists = slot_exists;
  /// If so, a slot's lanes are neighbours, are aligned, and all exist if the first does.
  std::string is_packed{};
};

/// Emits a kernel's instructions for all the elements of a Layout. Every kind of kernel is made of
/// these. Loads come as early as they can, and together, so that their latencies overlap. A value
/// is computed once for the batch, once a slot or once a lane, whichever is enough.
class Batch {
 public:
  explicit Batch(Function& out, Layout layout = {});
  /// In the scope of `outer`, a batch of one element, whose values it uses.
  Batch(const Batch& outer, Layout layout);

  /// Defines these values, and those they need that are not defined yet. An element that does not
  /// exist is computed too, from loads of zero.
  void compute(const std::vector<int>& values);
  /// Computes the stores' operands, and then stores.
  void store(const std::vector<Kernel::Store>& stores);

  /// An expression for the value, at slot `k` and lane `lane`.
  std::string name(int value) const;
  /// Runs the statement for each element that exists.
  void for_each(const std::string& statement);
  /// Emits `body` for each slot, with its indices defined.
  void for_slots(const Source::Body& body);

  /// Declares a variable for each of the values, which `compute` or the caller then assigns.
  void declare(const std::vector<int>& values);
  /// Says that an enclosing scope has declared them.
  void adopt(const std::vector<int>& values);
  /// Says that the caller has given them their values.
  void assume(const std::vector<int>& values);

 private:
  /// What a value has one of.
  enum class Level : std::uint8_t { batch, slot, lane };

  struct Value {
    Level level = Level::batch;
    bool is_declared = false;
    bool is_defined = false;
  };

  /// A load or a store, as a statement for a pack and one for an element.
  struct Move {
    std::string packed;  // empty if it has no such form
    std::string single;
    bool is_per_lane;
  };

  Batch(Function& out, Layout layout, std::vector<Value> outer);

  const Instruction& instruction(int value) const { return out_.kernel().body[value]; }
  std::string subscripts(int value, const std::string& slot, const std::string& lane) const;
  std::string assignment(int value, const std::string& expression) const;
  std::string expression(int value) const;
  std::vector<int> undefined_behind(const std::vector<int>& values) const;
  std::vector<int> first_loads(const std::vector<int>& values) const;
  void evaluate(const std::vector<int>& values);

  // In batch_memory.cpp.
  std::string address(const Transfer& transfer, bool is_per_lane) const;
  std::string condition(const Transfer& transfer, bool is_per_lane) const;
  void load(const std::vector<int>& loads);
  void move(const std::vector<Move>& moves);

  Function& out_;
  Layout layout_;
  Packing packing_;
  std::vector<Value> values_;
};

}  // namespace jit::codegen::cuda
