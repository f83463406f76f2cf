// The ops of the `jit` dialect. Their text form is in syntax.cpp and their rules in verify.cpp.

include "dialect.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class JitOp<string mnemonic, list<Trait> traits = []> : Op<JitDialect, mnemonic, traits> {
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def GraphOp : JitOp<"graph", [IsolatedFromAbove, SingleBlock]> {
  let summary = "One signature of a traced function";
  let description = [{
    `inputs` holds a dictionary for each argument (see `Input` in dialect.h). `symbols` names the
    symbols, each of which is the size of some input's axis. With `strided_outputs`, the caller
    supplies the outputs' strides.

        jit.graph "scale" version 1 symbols ["batch"] (%arg0: f32[s0, 4] {name = "x"}) { ... }
  }];
  let arguments = (ins StrAttr:$label, StrArrayAttr:$symbols, DictArrayAttr:$inputs,
                       UnitAttr:$strided_outputs);
  let regions = (region SizedRegion<1>:$region);
  let hasRegionVerifier = 1;
}

def YieldOp : JitOp<"yield", [Pure, Terminator, ParentOneOf<["GraphOp", "KernelOp"]>]> {
  let summary = "The outputs of a graph, or the elements that a kernel stores";
  let arguments = (ins Variadic<JitTensor>:$values);
  let hasVerifier = 0;
}

def GuardOp : JitOp<"guard", [HasParent<"GraphOp">]> {
  let summary = "Something about the symbols that tracing relied on: `jit.guard nonnegative s0 - 1`";
  let arguments = (ins JitSizes:$size, JitRelation:$relation);
}

def ConstantOp : JitOp<"constant", [Pure]> {
  let summary = "One value at every index: `jit.constant f32[4] = 0.5`";
  let arguments = (ins I64Attr:$bits);
  let results = (outs JitTensor:$result);
  let extraClassDeclaration = [{
    ::jit::Scalar value() { return {getType().getDtype(), getBits()}; }
  }];
}

def IotaOp : JitOp<"iota", [Pure]> {
  let summary = "An affine function of the indices and symbols: `jit.iota i64[s0, 4] = d0 - d1`";
  let arguments = (ins JitSizes:$formula);
  let results = (outs JitTensor:$result);
}

def MapOp : JitOp<"map", [Pure]> {
  let summary = "An elementwise op of base/map_kind.h: `jit.map less %a, %b : f32[4] -> bool`";
  let description = [{ Operands have the result's shape: broadcasts and casts are explicit. }];
  let arguments = (ins JitMapKind:$kind, Variadic<JitTensor>:$inputs);
  let results = (outs JitTensor:$result);
}

def ViewOp : JitOp<"view", [Pure]> {
  let summary = "Broadcasts and slices: `jit.view %x[2 * d1 + 1] : f32[9] -> f32[3, 4]`";
  let description = [{
    The result's element (d0, d1, ...) is the source's element at `indices`, each of which is
    `start + step * dk` with a constant step.
  }];
  let arguments = (ins JitTensor:$source, JitSizes:$indices);
  let results = (outs JitTensor:$result);
}

def KernelOp : JitOp<"kernel", [RecursiveMemoryEffects, SingleBlock, HasParent<"GraphOp">]> {
  let summary = "One launch";
  let description = [{
    The body computes one element of each result, at the index (d0, d1, ...) of their common shape.
    Its values have no axes. Views have become the indices of its reads. `reasons` says, for each
    result, why it is stored and not fused into its readers.

        %0 = jit.kernel f32[2, 4] because ["it is an output"] {
          %1 = jit.read %x[d0, d1] : f32[2, 4]
          %2 = jit.read %bias[d1] : f32[4]
          %3 = jit.map add %1, %2 : f32[]
          jit.yield %3 : f32[]
        }
  }];
  let arguments = (ins StrArrayAttr:$reasons);
  let results = (outs Variadic<JitTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    const ::jit::Sizes& domain() { return shape_of(getResult(0)); }
  }];
}

def ReadOp : JitOp<"read", [Pure, HasParent<"KernelOp">]> {
  let summary = "One element of a tensor from outside the kernel";
  let arguments = (ins JitTensor:$source, JitSizes:$indices);
  let results = (outs JitTensor:$result);
}
