// RUN: jit-opt %s --fuse | FileCheck %s
// RUN: jit-opt %s --fuse --no-fusion | FileCheck %s --check-prefix=OFF

// Views become the indices of reads, also through the ops before them.
// CHECK-LABEL: "views"
// CHECK-NEXT: jit.kernel f32[2, 3] because ["it is an output"] {
// CHECK-NEXT:   %1 = jit.read %arg1[2 * d1] : f32[6]
// CHECK-NEXT:   %2 = jit.map negative %1
// CHECK-NEXT:   %3 = jit.read %arg0[d0, d1] : f32[2, 3]
// CHECK-NEXT:   %4 = jit.map add %3, %2
// OFF-LABEL: "views"
// OFF: jit.kernel f32[6] because ["fusion is off"]
// OFF: jit.kernel f32[2, 3] because ["it is an output"]
jit.graph "views" version 1 (%x: f32[2, 3], %b: f32[6]) {
  %0 = jit.map negative %b : f32[6]
  %1 = jit.view %0[2 * d1] : f32[6] -> f32[2, 3]
  %2 = jit.map add %x, %1 : f32[2, 3]
  jit.yield %2 : f32[2, 3]
}

// CHECK-LABEL: "several_outputs"
// CHECK-NEXT: %0:4 = jit.kernel
// CHECK-COUNT-1: jit.map exp
// CHECK-NOT: jit.map exp
// CHECK-NOT: jit.kernel
jit.graph "several_outputs" version 1 (%x: f32[4]) {
  %0 = jit.map exp %x : f32[4]
  %1 = jit.map less %0, %x : f32[4] -> bool
  jit.yield %0, %1, %x, %0 : f32[4], bool[4], f32[4], f32[4]
}

// CHECK-LABEL: "costly_under_a_broadcast"
// CHECK-NEXT: jit.kernel f32[64] because ["a broadcast would compute it many times"]
jit.graph "costly_under_a_broadcast" version 1 symbols ["n"] (%x: f32[s0, 64], %b: f32[64]) {
  %0 = jit.map tanh %b : f32[64]
  %1 = jit.view %0[d1] : f32[64] -> f32[s0, 64]
  %2 = jit.map add %x, %1 : f32[s0, 64]
  jit.yield %2 : f32[s0, 64]
}

// The two kernels have one shape, but one reads the other's result at other indices.
// CHECK-LABEL: "no_cycle"
// CHECK-NEXT: jit.kernel f32[4] because ["it is read in several places and is costly to compute again"]
// CHECK: jit.kernel f32[4] because ["it is an output"]
jit.graph "no_cycle" version 1 (%x: f32[4]) {
  %0 = jit.map exp %x : f32[4]
  %1 = jit.view %0[3 - d0] : f32[4] -> f32[4]
  %2 = jit.map add %0, %1 : f32[4]
  jit.yield %2 : f32[4]
}
