// Each rule of the ops that reshape, reduce, multiply and index, broken once.
// RUN: jit-opt %s --split-input-file --verify-diagnostics

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{cannot change the number of elements}}
  %0 = jit.reshape %x : f32[2, 3] -> f32[5]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{its result must be f32[6]}}
  %0 = jit.reshape %x : f32[2, 3] -> i64[6]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{its fill must be f32[2, 3]}}
  %0 = jit.pad %x, %i before [0, 0] : f32[2, 3], i64[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{needs a source and a start with 2 axes}}
  %0 = jit.pad %x, %x before [0] : f32[2, 3], f32[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{uses d0 where there are 0 indices}}
  %0 = jit.pad %x, %x before [d0, 0] : f32[2, 3], f32[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{does not expect 'after'}}
  %0 = jit.pad %x, %x after [0, 0] : f32[2, 3], f32[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{attribute 'before' failed to satisfy constraint}}
  %0 = jit.pad %x, %x before 0 : f32[2, 3], f32[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{requires attribute 'before'}}
  %0 = jit.pad %x, %x : f32[2, 3], f32[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{cannot reduce by subtract}}
  %0 = jit.reduce subtract %x [0] : f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{has the axis 2, which is out of order or not among 2 axes}}
  %0 = jit.reduce add %x [2] : f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{has the axis 0, which is out of order}}
  %0 = jit.reduce add %x [1, 0] : f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{cannot accumulate in f16}}
  %0 = jit.reduce add %h [0] : f16[2]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{cannot accumulate in bool}}
  %0 = jit.prefix_sum %b axis 0 : bool[2] -> bool[2]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{not among 2 axes}}
  %0 = jit.prefix_sum %x axis -1 : f32[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{needs floats with at least 2 axes}}
  %0 = jit.matmul %i, %i : i64[2, 3], i64[2, 3] -> i64[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{operand 1 must be f32[3, 3]}}
  %0 = jit.matmul %x, %x : f32[2, 3], f32[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{needs an integer index}}
  %0 = jit.position %x within [4] : f32[2, 3] -> i64[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{needs one size}}
  %0 = jit.position %i within [] : i64[2, 3] -> i64[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{its positions must be i64[2, 3]}}
  %0 = jit.gather %x, %x axis 0 indices [0, d1] : f32[2, 3], f32[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{reads outside the shape}}
  %0 = jit.gather %x, %i axis 0 indices [0, d1 + 1] : f32[2, 3], i64[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{must have the index 0 on its axis}}
  %0 = jit.gather %x, %i axis 0 indices [s0, d1] : f32[2, 3], i64[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{its updates must be f32[2, 3]}}
  %0 = jit.scatter %x, %i, %i axis 0 : f32[2, 3], i64[2, 3], i64[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{its positions must be i64[2, 3]}}
  %0 = jit.scatter %x, %x, %x adds axis 0 : f32[2, 3], f32[2, 3], f32[2, 3] -> f32[2, 3]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{its result must be f32[2, 3]}}
  %0 = jit.composite %x, %x name "relu" parameters [] : f32[2, 3], f32[2, 3] -> f32[6]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{must be inside a kernel}}
  %0 = jit.product %x, %x a_at [d0, d2] b_at [d2, d1] loops [2, 2, 3] : f32[2, 3], f32[2, 3] -> f32[]
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{needs an offset for each result}}
  %0 = jit.kernel f32[2] loops [2] inner [] at [] because [""] {
    %c = jit.constant f32[] = 1.0
    %1 = jit.map abs %c : f32[]
    jit.yield %1 : f32[]
  }
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  // expected-error @+1 {{not among 2 axes}}
  %0 = jit.kernel f32[2] loops [2, 3] inner [2] at [d0] because [""] {
    %c = jit.constant f32[] = 1.0
    %1 = jit.map abs %c : f32[]
    jit.yield %1 : f32[]
  }
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  %0 = jit.kernel f32[2] because [""] {
    %c = jit.constant f32[] = 1.0
    // expected-error @+1 {{uses d1 where there are 1 indices}}
    %1 = jit.read %x[d0, d1] : f32[2, 3]
    jit.yield %1 : f32[]
  }
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  %0 = jit.kernel f32[2] because [""] {
    %c = jit.constant f32[] = 1.0
    // expected-error @+1 {{needs an index for each axis}}
    %1 = jit.product %x, %x a_at [d0] b_at [d2, d1] loops [2, 2, 3] : f32[2, 3], f32[2, 3] -> f32[]
    jit.yield %1 : f32[]
  }
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  %0 = jit.kernel f32[2] because [""] {
    %c = jit.constant f32[] = 1.0
    // expected-error @+1 {{needs at least 3 loops}}
    %1 = jit.product %x, %x a_at [0, 0] b_at [0, 0] loops [2] : f32[2, 3], f32[2, 3] -> f32[]
    jit.yield %1 : f32[]
  }
  jit.yield
}

// -----

jit.graph "g" version 2 symbols ["n"] (%x: f32[2, 3], %i: i64[2, 3], %h: f16[2], %b: bool[2], %n: f32[s0]) {
  %0 = jit.kernel f32[2] because [""] {
    %c = jit.constant f32[] = 1.0
    // expected-error @+1 {{needs a base of its own}}
    %1 = jit.update %x, %c, %c : f32[2, 3], f32[], f32[] -> f32[]
    jit.yield %1 : f32[]
  }
  jit.yield
}
