// RUN: jit-opt %s --guard-bounds | FileCheck %s --check-prefix=GUARD
// RUN: jit-opt %s --fuse | FileCheck %s

// Each step moves one end of an index, whichever its sign.
// GUARD-LABEL: "both_ends"
// GUARD-NEXT: jit.guard nonnegative -3 * s1 + 7 unless
// GUARD-NEXT: jit.guard nonnegative s0 - 11 unless
// GUARD-NEXT: jit.view
jit.graph "both_ends" version 4 symbols ["n", "taps"] (%x: f32[s0], %w: f32[s1]) {
  %0 = jit.view %x[2 * d0 - 3 * d1 + 4] : f32[s0] -> f32[4, s1]
  jit.yield %0 : f32[4, s1]
}

// Windows are never stored, and what is cheap is computed in each.
// CHECK-LABEL: "cheap"
// CHECK-NEXT: jit.kernel f32[4] loops [4, 3] inner [1]
// CHECK-NEXT: jit.read %arg0[2 * d0 + d1]
// CHECK-NOT: jit.kernel
jit.graph "cheap" version 4 (%x: f32[9]) {
  %0 = jit.map negative %x : f32[9]
  %1 = jit.view %0[2 * d0 + d1] : f32[9] -> f32[4, 3]
  %2 = jit.reduce maximum %1 [1] : f32[4, 3]
  jit.yield %2 : f32[4]
}

// CHECK-LABEL: "overlapping"
// CHECK-NEXT: because ["overlapping windows would compute it many times"]
jit.graph "overlapping" version 4 (%x: f32[99]) {
  %0 = jit.map negative %x : f32[99]
  %1 = jit.view %0[d0 + d1] : f32[99] -> f32[80, 20]
  %2 = jit.reduce maximum %1 [1] : f32[80, 20]
  jit.yield %2 : f32[80]
}
