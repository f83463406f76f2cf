// A version 5 `traced` dump with all that version 5 added. Every later release must run it as it is.
// RUN: rm -rf %t && mkdir %t && %npy write %t/x.npy '<f4' 3, 1 2 3
// RUN: fusejit run %s --input x=%t/x.npy --output %t/out
// RUN: %npy print %t/out/output0.npy | FileCheck %s
// CHECK: <f4 (3,) [1.0, 2.0, 3.0]

jit.graph "stored" version 5 (%x: f32[3] {name = "x"}) {
  %0 = jit.collective %x kind "sum" root 0 ranks 1 parts [1, 2, 0] purpose "a mean" : f32[3] -> f32[3]
  %1 = jit.collective %0 kind "maximum" root 0 ranks 1 parts [1, 3] : f32[3] -> f32[3]
  %2 = jit.collective %1 kind "minimum" root 0 ranks 1 parts [1, 3] : f32[3] -> f32[3]
  %3 = jit.collective %2 kind "broadcast" root 0 ranks 1 parts [1, 3] : f32[3] -> f32[3]
  %4 = jit.collective %3 kind "sum_to_root" root 0 ranks 1 parts [1, 3] : f32[3] -> f32[3]
  jit.yield %4 : f32[3]
}
