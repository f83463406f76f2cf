// Each rule of the parser and the verifiers, broken once.
// RUN: jit-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{has format version 6, and this release reads versions up to 5}}
jit.graph "g" version 6 () { jit.yield }

// -----

// expected-error @+1 {{declares s0, which is not the size}}
jit.graph "g" version 1 symbols ["n"] (%x: f32[2 * s0]) { jit.yield }

// -----

// expected-error @+1 {{uses s0, which the graph does not declare}}
jit.graph "g" version 1 (%x: f32[s0]) { jit.yield }

// -----

// expected-error @+1 {{has the negative size -1}}
jit.graph "g" version 1 (%x: f32[-1]) { jit.yield }

// -----

// expected-error @+1 {{has an index in the shape}}
jit.graph "g" version 1 (%x: f32[d0]) { jit.yield }

// -----

// expected-error @+1 {{overflows 64 bits}}
jit.graph "g" version 1 (%x: f32[4294967296, 4294967296]) { jit.yield }

// -----

// expected-error @+1 {{a size overflows 64 bits}}
jit.graph "g" version 1 (%x: f32[99999999999999999999]) { jit.yield }

// -----

// expected-error @+1 {{divided by zero}}
jit.graph "g" version 1 (%x: f32[1 floordiv 0]) { jit.yield }

// -----

// expected-error @+1 {{nested more than 64 deep}}
jit.graph "g" version 1 (%x: f32[----------------------------------------------------------------------1]) { jit.yield }

// -----

// expected-error @+1 {{has 33 axes}}
jit.graph "g" version 1 (%x: f32[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]) { jit.yield }

// -----

// expected-error @+1 {{got 'batch'}}
jit.graph "g" version 1 (%x: f32[batch]) { jit.yield }

// -----

// expected-error @+1 {{unknown dtype 'f8'}}
jit.graph "g" version 1 (%x: f8[]) { jit.yield }

// -----

// expected-error @+1 {{ill-formed attribute 'layout'}}
jit.graph "g" version 1 (%x: f32[] {layout = "tiled"}) { jit.yield }

// -----

// expected-error @+1 {{has a number that is captured or has axes}}
jit.graph "g" version 1 (%x: f32[2] {number}) { jit.yield }

// -----

// expected-error @+1 {{must describe each of its inputs}}
"jit.graph"() <{label = "g", symbols = [], inputs = [{}]}> ({ jit.yield }) : () -> ()

// -----

// expected-error @+1 {{has an input that is not a tensor}}
"jit.graph"() <{label = "g", symbols = [], inputs = [{}]}> ({ ^bb0(%x: i32): jit.yield }) : () -> ()

// -----

// expected-error @+1 {{must be inside a jit.graph}}
%0 = jit.constant f32[] = 1.0

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{cannot be inside another graph}}
  jit.graph "h" version 1 () { jit.yield }
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{is not a jit op}}
  builtin.module {}
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{needs one size, with no index}}
  jit.guard zero d0
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{expects zero, nonzero or nonnegative}}
  jit.guard positive 1
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{the constant does not fit u8}}
  %0 = jit.constant u8[] = 256
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{the constant does not fit u64}}
  %0 = jit.constant u64[] = -1
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{has bits that do not fit f16}}
  %0 = jit.constant f16[] = nan(0x7fc00000)
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{must give i64}}
  %0 = jit.iota i32[2] = d0
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{affine in its 1 indices}}
  %0 = jit.iota i64[2] = d0 * d0
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{affine in its 1 indices}}
  %0 = jit.iota i64[2] = d1
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{has the unknown kind 'frob'}}
  %0 = jit.map frob %x : f32[2]
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{failed to satisfy constraint: MapKind}}
  %0 = "jit.map"(%x) <{kind = 200 : i32}> : (!jit.tensor<f32[2]>) -> !jit.tensor<f32[2]>
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{add takes 2 operands, got 1}}
  %0 = jit.map add %x : f32[2]
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{operand 1 must be f32[2]}}
  %0 = "jit.map"(%x, %y) <{kind = 2 : i32}> : (!jit.tensor<f32[2]>, !jit.tensor<f32[3]>) -> !jit.tensor<f32[2]>
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{exp is not defined on i32}}
  %0 = jit.map exp %i : i32[2]
  jit.yield
}

// -----

jit.graph "g" version 3 (%x: u64[2]) {
  // expected-error @+1 {{random_bits gives an unsigned integer}}
  %0 = jit.map random_bits %x, %x : u64[2] -> f32
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{less on f32 gives bool}}
  %0 = jit.map less %x, %x : f32[2]
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{cannot change the dtype}}
  %0 = jit.view %x[d0] : f32[2] -> i32[2]
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{has 2 indices for 1 axes}}
  %0 = jit.view %x[0, 0] : f32[2] -> f32[]
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{which is not start + step * dk}}
  %0 = jit.view %y[d0 * d1] : f32[3] -> f32[2, 2]
  jit.yield
}

// -----

// Its first and last elements are within bounds, but not the two other corners.
jit.graph "g" version 4 (%y: f32[3]) {
  // expected-error @+1 {{reads outside the shape [3]}}
  %0 = jit.view %y[d0 - d1] : f32[3] -> f32[2, 2]
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{reads outside the shape [3]}}
  %0 = jit.view %y[2 * d0 + 1] : f32[3] -> f32[2]
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{reads outside the shape [3]}}
  %0 = jit.view %y[-d0] : f32[3] -> f32[2]
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %i: i32[2], %y: f32[3]) {
  // expected-error @+1 {{expects parent op 'jit.kernel'}}
  %0 = jit.read %x[0] : f32[2]
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{needs a result}}
  "jit.kernel"() <{loops = #jit.sizes<[]>, inner = array<i64>, offsets = #jit.sizes<[]>, reasons = []}> ({ jit.yield }) : () -> ()
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{needs a reason for each result}}
  %0 = jit.kernel f32[2] because [] { jit.yield }
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{takes no block arguments}}
  %0 = jit.kernel f32[2] because [""] { ^bb0(%a: i32): jit.yield }
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{has results of different shapes}}
  %0:2 = jit.kernel f32[2], f32[3] because ["", ""] { jit.yield }
  jit.yield
}

// -----

jit.graph "g" version 1 () {
  // expected-error @+1 {{must yield one element of each result}}
  %0 = jit.kernel f32[2] because [""] { jit.yield }
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %y: f32[]) {
  %0 = jit.kernel f32[2] because [""] {
    // expected-error @+1 {{its result must have no axes}}
    %1 = jit.constant f32[2] = 1.0
    jit.yield %1 : f32[2]
  }
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %y: f32[]) {
  %0 = jit.kernel f32[2] because [""] {
    // expected-error @+1 {{must get outside values by jit.read}}
    %1 = jit.map abs %y : f32[]
    jit.yield %1 : f32[]
  }
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %y: f32[]) {
  %0 = jit.kernel f32[2] because [""] {
    // expected-error @+1 {{cannot be inside a kernel}}
    %1 = jit.view %y[] : f32[] -> f32[]
    jit.yield %1 : f32[]
  }
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %y: f32[]) {
  %0 = jit.kernel f32[2] because [""] {
    %c = jit.constant f32[] = 1.0
    // expected-error @+1 {{must read from outside its kernel}}
    %1 = jit.read %c[] : f32[]
    jit.yield %1 : f32[]
  }
  jit.yield
}

// -----

jit.graph "g" version 1 (%x: f32[2], %y: f32[]) {
  %0 = jit.kernel f32[2] because [""] {
    // expected-error @+1 {{reads outside the shape [2]}}
    %1 = jit.read %x[d0 + 1] : f32[2]
    jit.yield %1 : f32[]
  }
  jit.yield
}
