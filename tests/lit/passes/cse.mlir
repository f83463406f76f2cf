// RUN: jit-opt %s --cse | FileCheck %s

// CHECK-LABEL: "commuted"
// CHECK-NEXT: %0 = jit.map multiply %arg0, %arg1
// CHECK-NEXT: %1 = jit.map subtract %arg0, %0
// CHECK-NEXT: %2 = jit.map subtract %0, %arg0
// CHECK-NEXT: jit.yield %1, %2, %1
jit.graph "commuted" version 1 (%a: f32[2], %b: f32[2]) {
  %0 = jit.map multiply %b, %a : f32[2]
  %1 = jit.map multiply %a, %b : f32[2]
  %2 = jit.map subtract %a, %0 : f32[2]
  %3 = jit.map subtract %1, %a : f32[2]
  %4 = jit.map subtract %a, %1 : f32[2]
  jit.yield %2, %3, %4 : f32[2], f32[2], f32[2]
}

// CHECK-LABEL: "constants_are_dtype_and_bits"
// CHECK: jit.yield %0, %1, %2, %3, %3
jit.graph "constants_are_dtype_and_bits" version 1 () {
  %0 = jit.constant f32[] = 0.0
  %1 = jit.constant f32[] = -0.0
  %2 = jit.constant i32[] = 0
  %3 = jit.constant f32[] = nan(0x7fc00000)
  %4 = jit.constant f32[] = nan(0x7fc00000)
  jit.yield %0, %1, %2, %3, %4 : f32[], f32[], i32[], f32[], f32[]
}
