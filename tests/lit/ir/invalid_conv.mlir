// Each rule of jit.conv, broken once.
// RUN: jit-opt %s --split-input-file --verify-diagnostics

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{must give "input", "weights" or "output"}}
  %0 = jit.conv %x, %w gives "bias" strides [1] dilations [1] before [0] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{needs groups of at least 1, got 0}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 0
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{needs strides of at least 1, got 0}}
  %0 = jit.conv %x, %w gives "output" strides [0] dilations [1] before [0] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{needs dilations of at least 1, got -1}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [-1] before [0] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{needs a stride, a dilation and a start for each of 1 to 3 axes}}
  %0 = jit.conv %x, %w gives "output" strides [] dilations [] before [] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{needs a stride, a dilation and a start for each of 1 to 3 axes}}
  %0 = jit.conv %x, %w gives "output" strides [1, 1, 1, 1] dilations [1, 1, 1, 1] before [0, 0, 0, 0] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{needs a stride, a dilation and a start for each of 1 to 3 axes}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1, 1] before [0] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{needs a stride, a dilation and a start for each of 1 to 3 axes}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{uses d0 where there are 0 indices}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [d0] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{uses s0, which the graph does not declare}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [s0] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{needs tensors of 3 axes}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{has an input [2, 4, 9], weights [6, 2, 3] and an output [2, 6, 7] that do not fit in 1 groups}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 1
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%w: f32[6, 2, 3], %y: f32[2, 6, 7]) {
  // expected-error @+1 {{weights [6, 2, 3] and an output [2, 6, 7] that do not fit in 4 groups}}
  %0 = jit.conv %w, %y gives "input" strides [1] dilations [1] before [0] groups 4
      : f32[6, 2, 3], f32[2, 6, 7] -> f32[2, 8, 9]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{an output [3, 6, 7] that do not fit in}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[3, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{an output [2, 4, 7] that do not fit in}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 2
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 4, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{an output [2, 7, 6] that do not fit in}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 2 last_out
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %h: f16[6, 2, 3]) {
  // expected-error @+1 {{needs floats of one dtype}}
  %0 = jit.conv %x, %h gives "output" strides [1] dilations [1] before [0] groups 2
      : f32[2, 4, 9], f16[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%i: i32[2, 2, 2]) {
  // expected-error @+1 {{needs floats of one dtype}}
  %0 = jit.conv %i, %i gives "output" strides [1] dilations [1] before [0] groups 1
      : i32[2, 2, 2], i32[2, 2, 2] -> i32[2, 2, 1]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  // expected-error @+1 {{states its shapes just in a kernel}}
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 2 shapes [2, 4, 9, 6, 2, 3, 2, 6, 7]
      : f32[2, 4, 9], f32[6, 2, 3] -> f32[2, 6, 7]
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  %0 = jit.kernel f32[2, 6, 7] because ["it is an output"] {
    // expected-error @+1 {{states its shapes just in a kernel}}
    %1 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 2
        : f32[2, 4, 9], f32[6, 2, 3] -> f32[]
    jit.yield %1 : f32[]
  }
  jit.yield
}

// -----

jit.graph "g" version 4 (%x: f32[2, 4, 9], %w: f32[6, 2, 3]) {
  %0 = jit.kernel f32[2, 6, 7] because ["it is an output"] {
    // expected-error @+1 {{needs tensors of 3 axes}}
    %1 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 2 shapes [2, 4, 9, 6, 2, 3]
        : f32[2, 4, 9], f32[6, 2, 3] -> f32[]
    jit.yield %1 : f32[]
  }
  jit.yield
}
