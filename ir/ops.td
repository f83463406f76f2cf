// The ops of the `jit` dialect. Their text form is in syntax.cpp and their rules in verify.cpp.

include "dialect.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class JitOp<string mnemonic, list<Trait> traits = []> : Op<JitDialect, mnemonic, traits> {
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

// An op with one result, whose text form is `OPERANDS NAME VALUE ... : TYPES -> TYPE`.
class PlainOp<string mnemonic, list<Trait> traits = [Pure]> : JitOp<mnemonic, traits> {
  let results = (outs JitTensor:$result);
  let extraClassDefinition = [{
    void $cppClass::print(::mlir::OpAsmPrinter& printer) { print_plain(printer, *this); }
    ::mlir::ParseResult $cppClass::parse(::mlir::OpAsmParser& parser, ::mlir::OperationState& state) {
      return parse_plain(parser, state);
    }
  }];
}

def GraphOp : JitOp<"graph", [IsolatedFromAbove, SingleBlock]> {
  let summary = "One signature of a traced function";
  let description = [{
    `inputs` holds a dictionary for each argument (see `Input` in dialect.h). `symbols` names the
    symbols, each of which is the size of some input's axis. With `strided_outputs`, the caller
    supplies the outputs' strides.

        jit.graph "scale" version 2 symbols ["batch"] (%arg0: f32[s0, 4] {name = "x"}) { ... }
  }];
  let arguments = (ins StrAttr:$label, StrArrayAttr:$symbols, DictArrayAttr:$inputs,
                       UnitAttr:$strided_outputs);
  let regions = (region SizedRegion<1>:$region);
  let hasRegionVerifier = 1;
}

def YieldOp : JitOp<"yield", [Pure, Terminator, ParentOneOf<["GraphOp", "LoopOp", "KernelOp"]>]> {
  let summary = "The outputs of a graph or of a loop's pass, or the elements that a kernel stores";
  let arguments = (ins Variadic<JitTensor>:$values);
  let hasVerifier = 0;
}

def GuardOp : JitOp<"guard", [ParentOneOf<["GraphOp", "LoopOp"]>]> {
  let summary = "Something about the symbols that tracing relied on: `jit.guard nonnegative s0 - 1`";
  let description = [{ With a second size, after `unless`, it does not apply where that is 0. }];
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
  let summary = "Slices, transposes, windows: `jit.view %x[2 * d0 + d1] : f32[9] -> f32[4, 3]`";
  let description = [{
    The result's element (d0, d1, ...) is the source's element at `indices`, each of which is
    `start + step * dk + ...` with constant steps.
  }];
  let arguments = (ins JitTensor:$source, JitSizes:$indices);
  let results = (outs JitTensor:$result);
}

def ReshapeOp : PlainOp<"reshape"> {
  let summary = "The same elements in row-major order: `jit.reshape %x : f32[6] -> f32[2, 3]`";
  let arguments = (ins JitTensor:$source);
}

def PadOp : PlainOp<"pad"> {
  let summary = "`fill`, with `source` laid over it from the index `before` on";
  let description = [{
    The result has the shape of `fill`. What of `source` lies outside it is cut off. Concatenating
    is padding one tensor with another that has been padded.
  }];
  let arguments = (ins JitTensor:$source, JitTensor:$fill, JitSizes:$before);
}

def ReduceOp : JitOp<"reduce", [Pure]> {
  let summary = "Combines along axes and drops them: `jit.reduce add %x [1] : f32[2, 4]`";
  let description = [{
    The kind is add, multiply, maximum or minimum, and the dtype is not a half type. The axes ascend.
    Over no elements it gives the kind's identity. In a kernel it runs over the inner loops.
  }];
  let arguments = (ins JitMapKind:$kind, JitTensor:$source, DenseI64ArrayAttr:$axes);
  let results = (outs JitTensor:$result);
}

def PrefixSumOp : PlainOp<"prefix_sum"> {
  let summary = "The inclusive running sum along an axis, of f32, f64 or integers";
  let arguments = (ins JitTensor:$source, I32Attr:$axis);
}

def MatmulOp : PlainOp<"matmul"> {
  let summary = "[batch..., m, k] times [batch..., k, n], on floats of one dtype";
  let arguments = (ins JitTensor:$a, JitTensor:$b);
}

def ConvOp : PlainOp<"conv"> {
  let summary = "A convolution or one of its two adjoints, on floats of one dtype";
  let description = [{
    `output[n, o, p...]` is the sum over c and j... of
    `input[n, c, p * stride + j * dilation - before...] * weights[o, c, j...]`, within each group.
    The input is zero outside its shape. The op `gives` one of the three from the other two: the
    "output", or the gradient of the "input" or of the "weights". With `last_in` the input and the
    weights have their channels last, and with `last_out` the output has.

    In a kernel it is the element that has the kernel's own row-major position. `shapes` then lists
    those of all three, and its operands are dense tensors of as many elements.
  }];
  let arguments = (ins JitTensor:$a, JitTensor:$b, StrAttr:$gives, JitSizes:$strides,
                       JitSizes:$dilations, JitSizes:$before, I32Attr:$groups, UnitAttr:$last_in,
                       UnitAttr:$last_out, JitOptionalSizes:$shapes);
}

def PositionOp : PlainOp<"position"> {
  let summary = "Turns a user's integer index into an i64 position on an axis of size `within`";
  let description = [{
    A negative index wraps once. One that is then out of range makes the call fail, and meanwhile
    gives some position that is out of range.
  }];
  let arguments = (ins JitTensor:$index, JitSizes:$within);
}

def GatherOp : PlainOp<"gather"> {
  let summary = "A view whose index on `axis` is a tensor";
  let description = [{
    `positions` is i64 and has the result's shape. `indices` are as in a view, with 0 on `axis`. A
    position that is out of range gives zero.
  }];
  let arguments = (ins JitTensor:$source, JitSizes:$indices, I32Attr:$axis, JitTensor:$positions);
}

def ScatterOp : PlainOp<"scatter"> {
  let summary = "`base`, with each update put at its position on `axis`, or added there";
  let description = [{
    `positions` is i64. It and `updates` have one shape, which differs from that of `base` only on
    `axis`. Updates take effect in order. One whose position is out of range is dropped.
  }];
  let arguments = (ins JitTensor:$base, I32Attr:$axis, JitTensor:$positions, JitTensor:$updates,
                       UnitAttr:$adds);
}

def CompositeOp : PlainOp<"composite"> {
  let summary = "Says that `value` is the function `name` of `inputs`";
  let description = [{
    Its result is `value`, which ordinary ops compute. It keeps what the user meant, such as a
    softmax, until `simplify` removes it.
  }];
  let arguments = (ins StrAttr:$name, JitSizes:$parameters, JitTensor:$value,
                       Variadic<JitTensor>:$inputs);
}

def CollectiveOp : PlainOp<"collective", []> {
  let summary = "Combines `source` with its like on each of a job's other `ranks`";
  let description = [{
    The kinds are in base/collective_kind.h. `parts` lists the tensors that lie end to end in
    `source`, each as its number of axes and then its sizes; the ranks check that they have the same,
    and the same `purpose`. Collectives start in the order in which they stand. None is merged with
    another or dropped, since the other ranks may need it.
  }];
  let arguments = (ins JitTensor:$source, StrAttr:$kind, I32Attr:$root, I32Attr:$ranks,
                       JitSizes:$parts, OptionalAttr<StrAttr>:$purpose);
  let extraClassDeclaration = [{
    ::jit::CollectiveKind kind() { return ::jit::collective_named(getKind()).value(); }
    /// Fails unless `parts` is such a list.
    std::vector<::jit::Sizes> shapes();
  }];
}

def LoopOp : JitOp<"loop", [Pure, IsolatedFromAbove, SingleBlock,
                            ParentOneOf<["GraphOp", "LoopOp"]>]> {
  let summary = "Runs its body `count` times, and carries values from each pass to the next";
  let description = [{
    The body has an argument for each operand. The first `carries` start as their operands. The
    next `slices` are, in each pass, one entry along their operands' first axis. The rest are their
    operands. It yields the next carries, and then values that are stacked into the later results.

        %0:2 = jit.loop [s0] carries 1 slices 1 (%c = %start : f32[4], %x = %xs : f32[s0, 4])
            -> f32[4], f32[s0, 4] { ... }
  }];
  let arguments = (ins JitSizes:$count, I32Attr:$carries, I32Attr:$slices, UnitAttr:$reverses,
                       Variadic<JitTensor>:$inputs);
  let results = (outs Variadic<JitTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    bool isCarry(unsigned position) { return position < getCarries(); }
    bool isInvariant(unsigned position) { return position >= getCarries() + getSlices(); }
    ::mlir::Operation* getYield() { return &getBody()->back(); }
  }];
}

def KernelOp : JitOp<"kernel", [RecursiveMemoryEffects, SingleBlock,
                                ParentOneOf<["GraphOp", "LoopOp"]>]> {
  let summary = "One launch";
  let description = [{
    The body computes one element of each result, at the index (d0, d1, ...) of the `loops`. Its
    values have no axes. Views have become the indices of its reads. Reductions, prefix sums and
    updates run along the `inner` loops. Each result is stored at its `offsets` entry, counted in
    row-major order, and `reasons` says why it is not fused into its readers. The text leaves out
    loops that are the results' shape.

        %0 = jit.kernel f32[2] loops [2, 4] inner [1] at [d0] because ["it is an output"] {
          %1 = jit.read %x[d0, d1] : f32[2, 4]
          %2 = jit.reduce add %1 [] : f32[]
          jit.yield %2 : f32[]
        }
  }];
  let arguments = (ins JitSizes:$loops, DenseI64ArrayAttr:$inner, JitSizes:$offsets,
                       StrArrayAttr:$reasons);
  let results = (outs Variadic<JitTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let hasRegionVerifier = 1;
}

def ReadOp : JitOp<"read", [Pure, HasParent<"KernelOp">]> {
  let summary = "One element of a tensor from outside the kernel";
  let description = [{
    `along 1 at %p` takes the index on that axis from a value. That one, and with `or_zero` every
    index, may be out of range, and the element is then zero.
  }];
  let arguments = (ins JitTensor:$source, JitSizes:$indices, UnitAttr:$or_zero,
                       OptionalAttr<I32Attr>:$axis, Optional<JitTensor>:$position);
  let results = (outs JitTensor:$result);
}

def ProductOp : PlainOp<"product"> {
  let summary = "In a kernel, the element of a matmul that has the kernel's own row-major position";
  let description = [{
    `loops` are [batch..., m, n, k]. The indices of `a` and of `b` are in terms of these, and lead to
    offsets in memory that are affine. With `strides`, which are those of [batch..., m, n], the
    elements take their positions in another order.
  }];
  let arguments = (ins JitTensor:$a, JitTensor:$b, JitSizes:$loops, JitSizes:$a_at,
                       JitSizes:$b_at, JitOptionalSizes:$strides);
}

def UpdateOp : PlainOp<"update"> {
  let summary = "In a kernel, one step of a scatter, whose result takes over the memory of `base`";
  let description = [{ The kernel's loops are the axes of `base`, but for the inner one. }];
  let arguments = (ins JitTensor:$base, JitTensor:$position, JitTensor:$value, UnitAttr:$adds);
}
