// A version 2 `traced` dump with all that version 2 added. Every later release must run it as it is.
// RUN: rm -rf %t && mkdir %t && %npy write %t/x.npy '<f4' 3,2 1 -2 3 4 5 6
// RUN: %npy write %t/ids.npy '<i4' 2, -1 0
// RUN: fusejit run %s --input x=%t/x.npy --input ids=%t/ids.npy --output %t/out
// RUN: %npy print %t/out/output0.npy | FileCheck %s --check-prefix=FIRST
// RUN: %npy print %t/out/output1.npy | FileCheck %s --check-prefix=SECOND
// RUN: %npy print %t/out/output2.npy | FileCheck %s --check-prefix=THIRD
// FIRST: <f4 (3,) [-7.0, 39.0, 61.0]
// SECOND: <f4 (7,) [9.0, 10.0, 10.0, 13.0, 17.0, 22.0, 28.0]
// THIRD: <f4 (3, 2) [2.0, -4.0, 3.0, 4.0, 10.0, 12.0]

jit.graph "stored" version 2 symbols ["batch"] (%x: f32[s0, 2] {layout = "dense_columns", name = "x"}, %ids: i32[2] {layout = "transposed", name = "ids"}) {
  jit.guard nonnegative s0 - 2 unless s0
  %0 = jit.position %ids within [s0] : i32[2] -> i64[2]
  %1 = jit.view %0[d0] : i64[2] -> i64[2, 2]
  %2 = jit.gather %x, %1 axis 0 indices [0, d1] : f32[s0, 2], i64[2, 2] -> f32[2, 2]
  %3 = jit.view %2[0, d0] : f32[2, 2] -> f32[2, 1]
  %4 = jit.matmul %x, %3 : f32[s0, 2], f32[2, 1] -> f32[s0, 1]
  %5 = jit.reduce add %4 [1] : f32[s0, 1]

  %6 = jit.constant f32[s0, 2] = 0.0
  %7 = jit.map maximum %x, %6 : f32[s0, 2]
  %8 = jit.composite %7, %x name "relu" parameters [] : f32[s0, 2], f32[s0, 2] -> f32[s0, 2]
  %9 = jit.reshape %8 : f32[s0, 2] -> f32[2 * s0]
  %10 = jit.constant f32[2 * s0 + 1] = 9.0
  %11 = jit.pad %9, %10 before [1] : f32[2 * s0], f32[2 * s0 + 1] -> f32[2 * s0 + 1]
  %12 = jit.prefix_sum %11 axis 0 : f32[2 * s0 + 1] -> f32[2 * s0 + 1]

  %13 = jit.scatter %x, %1, %2 adds axis 0 : f32[s0, 2], i64[2, 2], f32[2, 2] -> f32[s0, 2]
  jit.yield %5, %12, %13 : f32[s0], f32[2 * s0 + 1], f32[s0, 2]
}
