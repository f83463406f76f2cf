// A version 4 `traced` dump with all that version 4 added. Every later release must run it as it is.
// RUN: rm -rf %t && mkdir %t && %npy write %t/x.npy '<f4' 1,1,4 1 2 3 4
// RUN: %npy write %t/w.npy '<f4' 1,1,2 1 10
// RUN: fusejit run %s --input x=%t/x.npy --input w=%t/w.npy --output %t/out
// RUN: %npy print %t/out/output0.npy | FileCheck %s --check-prefix=OUTPUT
// RUN: %npy print %t/out/output1.npy | FileCheck %s --check-prefix=INPUT
// RUN: %npy print %t/out/output2.npy | FileCheck %s --check-prefix=WEIGHTS
// RUN: %npy print %t/out/output3.npy | FileCheck %s --check-prefix=WINDOWS
// OUTPUT: <f4 (1, 1, 3) [10.0, 32.0, 4.0]
// INPUT: <f4 (1, 1, 4) [100.0, 32.0, 320.0, 4.0]
// WEIGHTS: <f4 (1, 1, 2) [80.0, 106.0]
// WINDOWS: <f4 (2, 2) [1.0, 3.0, 2.0, 4.0]

jit.graph "stored" version 4 (%x: f32[1, 1, 4] {name = "x"}, %w: f32[1, 1, 2] {name = "w"}) {
  %0 = jit.conv %x, %w gives "output" strides [2] dilations [1] before [1] groups 1 : f32[1, 1, 4], f32[1, 1, 2] -> f32[1, 1, 3]
  %1 = jit.conv %w, %0 gives "input" strides [2] dilations [1] before [1] groups 1 : f32[1, 1, 2], f32[1, 1, 3] -> f32[1, 1, 4]
  %2 = jit.conv %x, %0 gives "weights" strides [2] dilations [1] before [1] groups 1 : f32[1, 1, 4], f32[1, 1, 3] -> f32[1, 1, 2]
  %3 = jit.view %x[0, 0, d0 + 2 * d1] : f32[1, 1, 4] -> f32[2, 2]
  jit.yield %0, %1, %2, %3 : f32[1, 1, 3], f32[1, 1, 4], f32[1, 1, 2], f32[2, 2]
}
