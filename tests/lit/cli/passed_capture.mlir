// A capture that was too large to dump is passed in, and so is neither packed nor computed on ahead.
// RUN: rm -rf %t && mkdir %t && %npy write %t/x.npy '<f4' 2,2 1 2 3 4
// RUN: %npy write %t/w.npy '<i4' 2,2 1 0 0 10
// RUN: %npy write %t/v.npy '<f4' 2,2 0 1 1 0
// RUN: fusejit run %s --input x=%t/x.npy --input w=%t/w.npy --input v=%t/v.npy --output %t/out
// RUN: %npy print %t/out/output0.npy | FileCheck %s
// CHECK: <f4 (2, 2) [20.0, 1.0, 40.0, 3.0]

jit.graph "g" version 4 (%x: f32[2, 2] {name = "x"}, %w: i32[2, 2] {captured, name = "w"}, %v: f32[2, 2] {captured, name = "v"}) {
  %0 = jit.map cast %w : i32[2, 2] -> f32
  %1 = jit.matmul %x, %0 : f32[2, 2], f32[2, 2] -> f32[2, 2]
  %2 = jit.matmul %1, %v : f32[2, 2], f32[2, 2] -> f32[2, 2]
  jit.yield %2 : f32[2, 2]
}
