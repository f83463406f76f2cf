// RUN: jit-opt %s --guard-bounds | FileCheck %s --check-prefix=GUARD
// RUN: jit-opt %s --fuse | FileCheck %s
// RUN: jit-opt %s --pack-broadcasts --fuse | FileCheck %s --check-prefix=PACK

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

// PACK-LABEL: "weights_of_channels_last"
// PACK-NEXT: jit.kernel f32[3, 32] because ["a broadcast would read it across its grain many times"]
// PACK-NEXT: jit.read %arg1[d1, d0]
// PACK: jit.read %0[d2, d1] : f32[3, 32]
jit.graph "weights_of_channels_last" version 4 (%x: f32[514, 32], %w: f32[32, 3]) {
  %0 = jit.view %x[d0 + d1, d2] : f32[514, 32] -> f32[512, 3, 32]
  %1 = jit.view %w[d2, d1] : f32[32, 3] -> f32[512, 3, 32]
  %2 = jit.map multiply %0, %1 : f32[512, 3, 32]
  %3 = jit.reduce add %2 [1] : f32[512, 3, 32]
  jit.yield %3 : f32[512, 32]
}
