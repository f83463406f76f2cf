// Each rule of a collective, broken once.
// RUN: jit-opt %s --split-input-file --verify-diagnostics

jit.graph "g" version 5 (%x: f32[3]) {
  // expected-error @+1 {{has no kind 'product'}}
  %0 = jit.collective %x kind "product" root 0 ranks 2 parts [1, 3] : f32[3] -> f32[3]
  jit.yield
}

// -----

jit.graph "g" version 5 (%x: f16[3]) {
  // expected-error @+1 {{cannot combine f16}}
  %0 = jit.collective %x kind "sum" root 0 ranks 2 parts [1, 3] : f16[3] -> f16[3]
  jit.yield
}

// -----

jit.graph "g" version 5 (%x: f32[3]) {
  // expected-error @+1 {{needs its root among its ranks}}
  %0 = jit.collective %x kind "sum" root 2 ranks 2 parts [1, 3] : f32[3] -> f32[3]
  jit.yield
}

// -----

jit.graph "g" version 5 (%x: f32[3]) {
  // expected-error @+1 {{has parts that are no list of shapes}}
  %0 = jit.collective %x kind "sum" root 0 ranks 2 parts [2, 3] : f32[3] -> f32[3]
  jit.yield
}

// -----

jit.graph "g" version 5 (%x: f32[3]) {
  // expected-error @+1 {{has parts that do not fill its operand}}
  %0 = jit.collective %x kind "sum" root 0 ranks 2 parts [1, 4] : f32[3] -> f32[3]
  jit.yield
}
