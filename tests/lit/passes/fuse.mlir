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

// Reduce, broadcast, reduce again: one kernel, which also stores a value of each row.
// CHECK-LABEL: "rows"
// CHECK-NEXT: jit.kernel f32[s0], f32[s0, 8] loops [s0, 8] inner [1] at [d0, 8 * d0 + d1]
// CHECK: jit.reduce maximum
// CHECK-COUNT-1: jit.map exp
// CHECK-NEXT: jit.reduce add
// CHECK-NOT: jit.kernel
jit.graph "rows" version 2 symbols ["n"] (%x: f32[s0, 8]) {
  %0 = jit.reduce maximum %x [1] : f32[s0, 8]
  %1 = jit.view %0[d0] : f32[s0] -> f32[s0, 8]
  %2 = jit.map subtract %x, %1 : f32[s0, 8]
  %3 = jit.map exp %2 : f32[s0, 8]
  %4 = jit.reduce add %3 [1] : f32[s0, 8]
  %5 = jit.map sqrt %4 : f32[s0]
  %6 = jit.view %5[d0] : f32[s0] -> f32[s0, 8]
  %7 = jit.map divide %3, %6 : f32[s0, 8]
  jit.yield %7, %5 : f32[s0, 8], f32[s0]
}

// A transposed operand is read where it lies, and a reshape does not end the epilogue.
// CHECK-LABEL: "epilogue"
// CHECK-NEXT: jit.kernel f32[20] loops [4, 5] inner [] at [5 * d0 + d1]
// CHECK-NEXT: jit.product %arg0, %arg1 a_at [d0, d2] b_at [d1, d2] loops [4, 5, 6]
// CHECK-NEXT: jit.read %arg2[d1]
// CHECK-NOT: jit.kernel
jit.graph "epilogue" version 2 (%x: f32[4, 6], %w: f32[5, 6], %b: f32[5]) {
  %0 = jit.view %w[d1, d0] : f32[5, 6] -> f32[6, 5]
  %1 = jit.matmul %x, %0 : f32[4, 6], f32[6, 5] -> f32[4, 5]
  %2 = jit.view %b[d1] : f32[5] -> f32[4, 5]
  %3 = jit.map add %1, %2 : f32[4, 5]
  %4 = jit.reshape %3 : f32[4, 5] -> f32[20]
  jit.yield %4 : f32[20]
}

// CHECK-LABEL: "padded"
// CHECK: jit.read %arg0[d0 - 1] or_zero : f32[4]
// CHECK: jit.map where
jit.graph "padded" version 2 (%x: f32[4], %fill: f32[6]) {
  %0 = jit.map negative %x : f32[4]
  %1 = jit.pad %0, %fill before [1] : f32[4], f32[6] -> f32[6]
  jit.yield %1 : f32[6]
}
