// RUN: jit-opt %s --guard-bounds | FileCheck %s

// CHECK: jit.guard nonnegative -s0 + s1 unless s0
// CHECK-NEXT: jit.view %arg1[d0]
// CHECK-NEXT: jit.guard nonnegative s1 - 4 unless s0
// CHECK-NEXT: jit.view %arg1[3]
// CHECK-NEXT: jit.guard zero 2 * s0 - s1
// CHECK-NEXT: jit.reshape
// CHECK-NEXT: jit.guard nonnegative s0 - 2
// CHECK-NEXT: jit.constant
jit.graph "g" version 2 symbols ["n", "m"] (%x: f32[s0], %y: f32[s1]) {
  %0 = jit.view %y[d0] : f32[s1] -> f32[s0]
  %1 = jit.view %y[3] : f32[s1] -> f32[s0]
  %2 = jit.reshape %y : f32[s1] -> f32[s0, 2]
  %3 = jit.constant f32[s0 - 2] = 0.0
  jit.yield
}
