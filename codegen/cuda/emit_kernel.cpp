// A kernel is a device function for one element, and two loops that stride over the grid. In the
// first, a thread takes a pack of neighbouring elements through accesses of up to 16 bytes. The
// second takes single elements: the last few, or all if something is not aligned for packs.

#include "codegen/cuda/emit_kernel.h"

#include <bit>
#include <set>

#include <fmt/format.h>

#include "codegen/cuda/spell.h"

namespace jit::codegen::cuda {
namespace {

constexpr int kThreadsPerBlock = 256;
constexpr int kPackBytes = 16;
// The body is inlined once for each element of a pack. Beyond this much code a kernel is slow to
// compile, and is not limited by memory anyway.
constexpr int kMaxUnrolledCost = 1024;
constexpr int kCostOfCall = 40;

int choose_pack(const Kernel& kernel) {
  std::size_t widest = 1;
  for (const Access& access : kernel.accesses) {
    if (access.buffer < 0 || !access.strides.back().is(1)) continue;
    widest = std::max(widest, itemsize(kernel.buffers[access.buffer].dtype));
  }
  int cost = 0;
  for (const Instruction& instruction : kernel.body)
    cost += instruction.prim == Prim::call ? kCostOfCall : 1;

  const auto [row, is_unknown] = kernel.extents.back();
  const auto fits_row = [&](int pack) {
    return is_unknown || (kernel.extents.size() == 1 ? row >= pack : row % pack == 0);
  };
  const auto is_contiguous = [&](const Kernel::Store& store) {
    return kernel.accesses[store.access].strides.back().is(1);
  };
  int pack =
      std::ranges::all_of(kernel.stores, is_contiguous) ? kPackBytes / static_cast<int>(widest) : 1;
  while (pack > 1 && (pack * cost > kMaxUnrolledCost || !fits_row(pack))) pack /= 2;
  return pack;
}

bool fits_narrow_index(const Kernel& kernel, std::int64_t limit) {
  if (kernel.size_count > 0 || kernel.element_count() > limit) return false;
  return std::ranges::all_of(kernel.accesses, [&](const Access& access) {
    std::int64_t highest = access.offset.value;
    for (std::size_t loop = 0; loop < kernel.extents.size(); ++loop) {
      highest +=
          std::max<std::int64_t>(access.strides[loop].value, 0) * (kernel.extents[loop].value - 1);
    }
    return access.buffer < 0 || highest <= limit;
  });
}

class Emitter {
 public:
  Emitter(const NamedKernel& named, const Gpu& gpu, std::string& out)
      : name_(named.name),
        kernel_(named.kernel),
        pack_(choose_pack(kernel_)),
        index_(fits_narrow_index(kernel_, gpu.narrow_index_limit) ? "u32" : "u64"),
        out_(out) {
    for (const Instruction& instruction : kernel_.body) {
      if (instruction.prim == Prim::load || instruction.prim == Prim::iota)
        leaves_.push_back(instruction);
    }
  }

  Plan::Kernel run() {
    emit_element_function();
    emit_signature();
    std::vector<std::string> extents;
    extents.reserve(kernel_.extents.size());
    for (const Quantity& extent : kernel_.extents) extents.push_back(size(extent));
    line("  const {0} count = ({0}){1};", index_, fmt::join(extents, " * "));
    line(
        "  const {0} thread = ({0})blockIdx.x * {1} + threadIdx.x, threads = ({0})gridDim.x * {1};",
        index_, kThreadsPerBlock);
    if (pack_ > 1) {
      line("  const {} packs = {} ? count / {} : 0;", index_, alignment_guard(), pack_);
      line("#pragma unroll 1");
      line("  for ({} pack = thread; pack < packs; pack += threads) {{", index_);
      line("    const {} i = pack * {};", index_, pack_);
      emit_elements(pack_);
    }
    line("#pragma unroll 1");
    line("  for ({} i = {}thread; i < count; i += threads) {{", index_,
         pack_ > 1 ? fmt::format("packs * {} + ", pack_) : "");
    emit_elements(1);
    line("}}");
    return {.name = name_, .granule = kThreadsPerBlock * pack_, .threads = kThreadsPerBlock};
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    out_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  static std::string size(const Quantity& quantity) {
    return fmt::format("{}{}", quantity.is_argument ? "n" : "", quantity.value);
  }

  void emit_element_function() {
    std::vector<std::string> parameters;
    std::string body;
    for (int i = 0; i < std::ssize(kernel_.body); ++i) {
      const Instruction& instruction = kernel_.body[i];
      const std::string declaration = fmt::format("{} v{}", type_name(instruction.dtype), i);
      if (instruction.prim == Prim::load || instruction.prim == Prim::iota) {
        parameters.push_back(declaration);
        continue;
      }
      std::vector<std::string> operands;
      DType source = instruction.dtype;
      for (const int operand : instruction.operands) {
        if (operand < 0) break;
        operands.push_back(fmt::format("v{}", operand));
        source = kernel_.body[operand].dtype;
      }
      body += fmt::format("  const {} = {};\n", declaration, spell(instruction, source, operands));
    }
    for (const auto& [access, value] : kernel_.stores) {
      parameters.push_back(
          fmt::format("{}& y{}", memory_type_name(kernel_.body[value].dtype), access));
      body += fmt::format("  y{} = v{};\n", access, value);
    }
    line("\n__device__ __forceinline__ void {}_element({}) {{\n{}}}\n", name_,
         fmt::join(parameters, ", "), body);
  }

  /// Pointers are not `__restrict__`, since an output may overwrite an input.
  void emit_signature() {
    std::vector<std::string> parameters;
    for (const auto& [dtype, is_number, is_output] : kernel_.buffers) {
      const std::string pointer =
          fmt::format("{}{}*", is_output ? "" : "const ", memory_type_name(dtype));
      parameters.push_back(fmt::format("{} b{}", is_number ? "u64" : pointer, parameters.size()));
    }
    for (int i = 0; i < kernel_.size_count; ++i) parameters.push_back(fmt::format("i64 n{}", i));
    line(R"(extern "C" __global__ void __launch_bounds__({}) {}({}) {{)", kThreadsPerBlock, name_,
         fmt::join(parameters, ", "));
  }

  /// What must be a multiple of the pack for an access's packs to be aligned.
  static std::vector<Quantity> alignment_terms(const Access& access) {
    std::vector<Quantity> terms = access.strides;
    terms.back() = access.offset;
    return terms;
  }

  bool is_packed(const Access& access) const {
    const auto may_align = [&](const Quantity& term) {
      return term.is_argument || term.value % pack_ == 0;
    };
    return access.buffer >= 0 && access.strides.back().is(1) &&
           std::ranges::all_of(alignment_terms(access), may_align);
  }

  std::string alignment_guard() const {
    std::set<std::string> conditions;
    const auto require_multiple = [&](const Quantity& term) {
      if (term.is_argument) conditions.insert(fmt::format("{} % {} == 0", size(term), pack_));
    };
    if (kernel_.extents.size() > 1) require_multiple(kernel_.extents.back());
    for (const Access& access : kernel_.accesses) {
      if (!is_packed(access)) continue;
      const std::size_t bytes = pack_ * itemsize(kernel_.buffers[access.buffer].dtype);
      conditions.insert(fmt::format("(u64)b{} % {} == 0", access.buffer, bytes));
      std::ranges::for_each(alignment_terms(access), require_multiple);
    }
    return fmt::format("{}", fmt::join(conditions, " && "));
  }

  /// Of the element `lane` places after `i`, which is in the same row.
  std::string offset(const Access& access, const std::string& lane) const {
    // An iota is a value, not an address, and may need all 64 bits.
    const std::string type = index_ == "u32" && access.buffer >= 0 ? "u32" : "i64";
    if (access.is_dense) return fmt::format("({})i{}", type, lane.empty() ? "" : " + " + lane);
    std::string text = size(access.offset);
    for (std::size_t loop = 0; loop < access.strides.size(); ++loop) {
      if (access.strides[loop].is(0)) continue;
      const bool is_stepped = loop + 1 == access.strides.size() && !lane.empty();
      const std::string index =
          is_stepped ? fmt::format("(i{} + {})", loop, lane) : fmt::format("i{}", loop);
      text += fmt::format(" + ({}){} * {}", type, index, size(access.strides[loop]));
    }
    return fmt::format("({})({})", type, text);
  }

  void emit_indices() {
    const auto needs_indices = [](const Access& a) {
      return !a.is_dense && variance_of(a) != Variance::constant;
    };
    if (std::ranges::none_of(kernel_.accesses, needs_indices)) return;
    line("    {} i0 = i;", index_);
    for (std::size_t loop = kernel_.extents.size(); loop-- > 1;) {
      line("    const {0} i{1} = i0 % {2}; i0 /= {2};", index_, loop, size(kernel_.extents[loop]));
    }
  }

  /// The body of a loop: all loads, then `width` elements, then all stores.
  void emit_elements(int width) {
    emit_indices();
    const std::string lane = width > 1 ? "lane" : "";
    const auto pack_type = [&](const Access& access) {
      return fmt::format("Pack<{}, {}>", memory_type_name(kernel_.buffers[access.buffer].dtype),
                         width);
    };
    std::vector<std::string> arguments;
    for (const Instruction& leaf : leaves_) {
      const Access& access = kernel_.accesses[leaf.immediate];
      if (leaf.prim == Prim::iota) {
        arguments.push_back(offset(access, lane));
      } else if (kernel_.buffers[access.buffer].is_number) {
        arguments.push_back(from_bits(leaf.dtype, fmt::format("b{}", access.buffer)));
      } else if (width > 1 && is_packed(access)) {
        line("    const auto x{} = *(const {}*)(b{} + {});", leaf.immediate, pack_type(access),
             access.buffer, offset(access, ""));
        arguments.push_back(fmt::format("x{}.at[lane]", leaf.immediate));
      } else {
        arguments.push_back(fmt::format("b{}[{}]", access.buffer, offset(access, lane)));
      }
    }
    for (const Kernel::Store& store : kernel_.stores) {
      const Access& access = kernel_.accesses[store.access];
      if (width > 1) line("    {} y{};", pack_type(access), store.access);
      arguments.push_back(width > 1 ? fmt::format("y{}.at[lane]", store.access)
                                    : fmt::format("b{}[{}]", access.buffer, offset(access, "")));
    }
    if (width > 1) line("#pragma unroll\n    for (int lane = 0; lane < {}; ++lane)", width);
    line("    {}{}_element({});", width > 1 ? "  " : "", name_, fmt::join(arguments, ", "));
    for (const Kernel::Store& store : kernel_.stores) {
      const Access& access = kernel_.accesses[store.access];
      if (width > 1)
        line("    *({}*)(b{} + {}) = y{};", pack_type(access), access.buffer, offset(access, ""),
             store.access);
    }
    line("  }}");
  }

  const std::string& name_;
  const Kernel& kernel_;
  const int pack_;
  const std::string index_;
  std::string& out_;
  std::vector<Instruction> leaves_;
};

}  // namespace

Plan::Kernel emit_kernel(const NamedKernel& named, const Gpu& gpu, std::string& source) {
  return Emitter(named, gpu, source).run();
}

}  // namespace jit::codegen::cuda
