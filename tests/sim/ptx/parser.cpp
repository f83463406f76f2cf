#include "sim/ptx/parser.h"

#include <bit>
#include <charconv>

#include "sim/ptx/lexer.h"

namespace fusejit::sim {
namespace {

template <class T, class... Base>
bool read_all(std::string_view text, T& value, Base... base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end();
}

std::optional<Literal> read_literal(std::string_view text) {
  struct Notation {
    std::string_view prefix;
    int base;
    Type type;
  };
  constexpr Notation notations[] = {
      {"0f", 16, Type::kF32}, {"0F", 16, Type::kF32}, {"0d", 16, Type::kF64},
      {"0D", 16, Type::kF64}, {"0x", 16, Type::kS64}, {"0X", 16, Type::kS64},
      {"0b", 2, Type::kS64},  {"0", 8, Type::kS64},   {"", 10, Type::kS64},
  };
  if (text.ends_with('U')) text.remove_suffix(1);
  for (const auto& [prefix, base, type] : notations) {
    uint64_t bits = 0;
    if (text.starts_with(prefix) && read_all(text.substr(prefix.size()), bits, base)) {
      return Literal{bits, type};
    }
  }
  double decimal = 0;
  if (read_all(text, decimal)) return Literal{std::bit_cast<uint64_t>(decimal), Type::kF64};
  return std::nullopt;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  Program program() {
    Program program;
    header(program);
    while (!lexer_.at_end()) {
      if (skip_annotation() || lexer_.accept(".visible") || lexer_.accept(".extern") ||
          lexer_.accept(".weak")) {
        continue;
      }
      if (lexer_.peek() == ".entry" || lexer_.peek() == ".func") {
        routine(program.routines);
      } else {
        declaration(program.variables);
      }
    }
    return program;
  }

 private:
  void header(Program& program) {
    lexer_.expect(".version");
    const std::string_view version = lexer_.peek();
    if (!read_all(version.substr(0, version.find('.')), program.major_version))
      lexer_.fail("a version");
    lexer_.take();
    lexer_.expect(".target");
    std::string_view target = lexer_.peek();
    program.exact_target = target.ends_with('a');
    if (program.exact_target) target.remove_suffix(1);
    if (!target.starts_with("sm_") || !read_all(target.substr(3), program.target))
      lexer_.fail("a target");
    lexer_.take();
    lexer_.expect(".address_size");
    lexer_.expect("64");
  }

  // Debug information and hints to ptxas, which change no result.
  bool skip_annotation() {
    if (lexer_.peek() == ".loc" || lexer_.peek() == ".file") {
      lexer_.skip_line();
    } else if (lexer_.accept(".pragma")) {
      while (lexer_.take() != ";") continue;
    } else if (lexer_.accept(".section")) {
      while (lexer_.take() != "}") continue;
    } else {
      return false;
    }
    return true;
  }

  void routine(std::vector<Routine>& routines) {
    Routine routine;
    routine.is_kernel = lexer_.take() == ".entry";
    routine.results = parameters();
    routine.name = lexer_.take();
    routine.parameters = parameters();
    if (lexer_.accept(";")) return;  // only a prototype
    while (!lexer_.accept("{")) {
      if (lexer_.accept(".maxntid")) {
        routine.max_block = extents();
      } else if (lexer_.accept(".reqntid")) {
        routine.required_block = extents();
      } else if (lexer_.accept(".minnctapersm") || lexer_.accept(".maxnreg")) {
        integer();
      } else {
        lexer_.fail("a function's body");
      }
    }
    routine.body = scope();
    routines.push_back(std::move(routine));
  }

  std::vector<Variable> parameters() {
    std::vector<Variable> parameters;
    if (!lexer_.accept("(")) return parameters;
    comma_list(")", [&] {
      const auto [variable, type] = attributes();
      parameters.push_back(declarator(variable, type));
    });
    return parameters;
  }

  void declaration(std::vector<Variable>& variables) {
    const auto [variable, type] = attributes();
    comma_list(";", [&] { variables.push_back(declarator(variable, type)); });
  }

  // ".shared .align 4 .b8"
  std::pair<Variable, Type> attributes() {
    Variable variable;
    variable.space = directive(space_named, "a known directive");
    const size_t alignment = lexer_.accept(".align") ? integer() : 0;
    const Type type = directive(type_named, "a type");
    variable.size = size_of(type);
    variable.alignment = alignment != 0 ? alignment : variable.size;
    if (lexer_.accept(".ptr")) {  // what follows describes the pointee
      lexer_.accept(".global");
      if (lexer_.accept(".align")) integer();
    }
    return {variable, type};
  }

  // "%r<5>", "table[2] = {1, 2}"
  Variable declarator(Variable variable, Type type) {
    variable.name = lexer_.take();
    if (lexer_.accept("<")) {
      variable.numbered = integer();
      lexer_.expect(">");
    }
    while (lexer_.accept("[")) {
      variable.size *= lexer_.peek() == "]" ? 0 : integer();
      lexer_.expect("]");
    }
    if (lexer_.accept("=")) initializer(variable.initial, type);
    if (variable.initial.size() > variable.size) lexer_.fail("fewer initial values");
    return variable;
  }

  void initializer(std::vector<std::byte>& bytes, Type type) {
    if (lexer_.accept("{")) return comma_list("}", [&] { initializer(bytes, type); });
    const uint64_t bits = literal().bits_as(type);
    const auto* first = reinterpret_cast<const std::byte*>(&bits);
    bytes.insert(bytes.end(), first, first + size_of(type));
  }

  // What follows an opening brace.
  Scope scope() {
    Scope body;
    while (!lexer_.accept("}")) {
      if (skip_annotation()) continue;
      if (lexer_.accept("{")) {
        body.statements.emplace_back(std::make_unique<Scope>(scope()));
      } else if (lexer_.peek().starts_with('.')) {
        declaration(body.variables);
      } else {
        statement(body);
      }
    }
    return body;
  }

  void statement(Scope& body) {
    Operation operation;
    operation.line = lexer_.line();
    if (lexer_.accept("@")) operation.guard = operand();
    operation.opcode = lexer_.take();
    if (lexer_.accept(":")) {
      body.statements.emplace_back(Label{operation.opcode});
      return;
    }
    comma_list(";", [&] { operation.operands.push_back(operand()); });
    body.statements.emplace_back(std::move(operation));
  }

  Operand operand() {
    Operand result;
    const std::string_view token = lexer_.peek();
    if (lexer_.accept("{") || lexer_.accept("(")) {
      result.kind = Operand::Kind::kList;
      comma_list(token == "{" ? "}" : ")", [&] { result.items.push_back(operand()); });
    } else if (lexer_.accept("[")) {
      result.kind = Operand::Kind::kAddress;
      result.name = lexer_.take();
      if (lexer_.accept("+")) result.literal = literal();
      lexer_.expect("]");
    } else if (token == "-" || token.find_first_of("0123456789") == 0) {
      result.kind = Operand::Kind::kLiteral;
      result.literal = literal();
    } else {
      result.negated = lexer_.accept("!");
      result.name = lexer_.take();
      if (lexer_.accept("|")) {
        result.items = {result, operand()};
        result.kind = Operand::Kind::kList;
      }
    }
    return result;
  }

  Literal literal() {
    const bool negative = lexer_.accept("-");
    std::optional<Literal> value = read_literal(lexer_.peek());
    if (!value) lexer_.fail("a number");
    lexer_.take();
    if (negative) {
      const uint64_t sign = uint64_t{1} << (8 * size_of(value->type) - 1);
      value->bits = value->type == Type::kS64 ? -value->bits : value->bits ^ sign;
    }
    return *value;
  }

  uint64_t integer() { return literal().bits; }

  Extents extents() {
    Extents values = {1, 1, 1};
    for (uint32_t& value : values) {
      value = integer();
      if (!lexer_.accept(",")) break;
    }
    return values;
  }

  template <class T>
  T directive(std::optional<T> (*named)(std::string_view), std::string_view expected) {
    const std::string_view token = lexer_.peek();
    const std::optional<T> value = token.starts_with('.') ? named(token.substr(1)) : std::nullopt;
    if (!value) lexer_.fail(expected);
    lexer_.take();
    return *value;
  }

  template <class ParseItem>
  void comma_list(std::string_view close, ParseItem parse_item) {
    if (lexer_.accept(close)) return;
    parse_item();
    while (lexer_.accept(",")) parse_item();
    lexer_.expect(close);
  }

  Lexer lexer_;
};

}  // namespace

Program parse_ptx(std::string_view text) { return Parser(text).program(); }

}  // namespace fusejit::sim
