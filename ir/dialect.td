// The `jit` dialect, its one type and its one attribute.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def JitDialect : Dialect {
  let name = "jit";
  let cppNamespace = "::jit::ir";
  let summary = "Tensor graphs with symbolic sizes, from tracing to code generation";
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

// Held by value, so that the context destroys the expressions.
def SizesParameter : AttrOrTypeParameter<"::jit::Sizes", "sizes", "const ::jit::Sizes&">;

def JitTensor : TypeDef<JitDialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "tensor";
  let description = [{
    A dtype and a shape, written `f32[s0, 784]`. Unlike MLIR's `?`, a symbol says which sizes are
    equal. A symbol may be bound to 0 or 1, and never broadcasts.
  }];
  let parameters = (ins "::jit::DType":$dtype, SizesParameter:$shape);
  let hasCustomAssemblyFormat = 1;
}

def JitSizes : AttrDef<JitDialect, "Sizes"> {
  let mnemonic = "sizes";
  let summary = "size expressions";
  let parameters = (ins SizesParameter:$sizes);
  let hasCustomAssemblyFormat = 1;
  let returnType = "const ::jit::Sizes&";
  let convertFromStorage = "$_self.getSizes()";
  let constBuilderCall = "::jit::ir::SizesAttr::get($_builder.getContext(), $0)";
}

// Absent, it reads as no sizes.
def JitOptionalSizes : Attr<JitSizes.predicate, JitSizes.summary> {
  let isOptional = 1;
  let storageType = "::jit::ir::SizesAttr";
  let returnType = "::jit::Sizes";
  let convertFromStorage = "$_self ? $_self.getSizes() : ::jit::Sizes()";
}

// An integer attribute whose accessors speak the C++ enum.
class JitEnum<string type, string isValid>
    : Attr<And<[I32Attr.predicate,
                CPred<"[](int64_t n) { return " # isValid # "; }"
                      "(::llvm::cast<::mlir::IntegerAttr>($_self).getInt())">]>, type> {
  let storageType = "::mlir::IntegerAttr";
  let returnType = "::jit::" # type;
  let convertFromStorage = "static_cast<::jit::" # type # ">($_self.getInt())";
  let constBuilderCall = "$_builder.getI32IntegerAttr(static_cast<int>($0))";
}

def JitMapKind : JitEnum<"MapKind", "::jit::is_map_kind(n)">;
def JitRelation : JitEnum<"Relation", "n >= 0 && n <= int(::jit::Relation::nonnegative)">;
