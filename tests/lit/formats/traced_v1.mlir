// A version 1 `traced` dump with every op and attribute. Every later release must run it as it is.
// RUN: rm -rf %t && mkdir %t && %npy write %t/x.npy '<f4' 3,2 1 2 3 4 5 6
// RUN: %npy write %t/big.npy '<i4' 2, 100 200
// RUN: fusejit run %s --input arg0=%t/x.npy --input arg1=0.5 --input capture1=%t/big.npy --output %t/out
// RUN: %npy print %t/out/output0.npy | FileCheck %s --check-prefix=FIRST
// RUN: %npy print %t/out/output1.npy | FileCheck %s --check-prefix=SECOND
// FIRST: <f4 (2, 2) [101.5, 204.0, -inf, 206.0]
// SECOND: <i8 (2, 2) [3, 4, 2, 3]

jit.graph "stored" version 1 symbols ["batch"] (%arg0: f32[s0, 2] {layout = "dense_rows", name = "arg0"}, %arg1: f64[] {name = "arg1", number}, %arg2: f32[2] {captured, data = "0x0000803F00000040", name = "capture0"}, %arg3: i32[2] {captured, name = "capture1"}) {
  jit.guard nonnegative s0 - 1 loc("model.cpp":7:0)
  %0 = jit.view %arg0[d0 + 1, d1] : f32[s0, 2] -> f32[max(s0 - 1, 0), 2] loc("model.cpp":8:0)
  %1 = jit.map cast %arg1 : f64[] -> f32 loc("model.cpp":8:0)
  %2 = jit.view %1[] : f32[] -> f32[max(s0 - 1, 0), 2] loc("model.cpp":8:0)
  %3 = jit.map multiply %0, %2 : f32[max(s0 - 1, 0), 2] loc("model.cpp":8:0)
  %4 = jit.view %arg2[d1] : f32[2] -> f32[max(s0 - 1, 0), 2] loc("model.cpp":9:0)
  %5 = jit.map multiply %3, %4 : f32[max(s0 - 1, 0), 2] loc("model.cpp":9:0)
  %6 = jit.map cast %arg3 : i32[2] -> f32 loc("model.cpp":9:0)
  %7 = jit.view %6[d1] : f32[2] -> f32[max(s0 - 1, 0), 2] loc("model.cpp":9:0)
  %8 = jit.map add %5, %7 : f32[max(s0 - 1, 0), 2] loc("model.cpp":9:0)
  %9 = jit.iota i64[max(s0 - 1, 0), 2] = s0 - d0 + d1 loc("model.cpp":10:0)
  %10 = jit.constant i64[max(s0 - 1, 0), 2] = 3 loc("model.cpp":10:0)
  %11 = jit.map less %9, %10 : i64[max(s0 - 1, 0), 2] -> bool loc("model.cpp":10:0)
  %12 = jit.constant f32[max(s0 - 1, 0), 2] = -inf loc("model.cpp":10:0)
  %13 = jit.map where %11, %12, %8 : f32[max(s0 - 1, 0), 2] loc("model.cpp":10:0)
  jit.yield %13, %9 : f32[max(s0 - 1, 0), 2], i64[max(s0 - 1, 0), 2] loc("model.cpp":15:0)
} loc("model.cpp":15:0)
