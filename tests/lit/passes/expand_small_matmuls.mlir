// RUN: jit-opt %s --expand-small-matmuls | FileCheck %s

// CHECK-LABEL: "many"
// CHECK-NEXT: jit.view %arg0[d0, d1, d2] : f32[100, 2, 3] -> f32[100, 2, 3, 4]
// CHECK-NEXT: jit.view %arg1[d0, d2, d3] : f32[100, 3, 4] -> f32[100, 2, 3, 4]
// CHECK-NEXT: jit.map multiply
// CHECK-NEXT: jit.reduce add %2 [2]
jit.graph "many" version 4 (%a: f32[100, 2, 3], %b: f32[100, 3, 4]) {
  %0 = jit.matmul %a, %b : f32[100, 2, 3], f32[100, 3, 4] -> f32[100, 2, 4]
  jit.yield %0 : f32[100, 2, 4]
}

// CHECK-LABEL: "few_or_large"
// CHECK-COUNT-2: jit.matmul
jit.graph "few_or_large" version 4 (%a: f32[5, 3, 3], %b: f32[100, 9, 9]) {
  %0 = jit.matmul %a, %a : f32[5, 3, 3], f32[5, 3, 3] -> f32[5, 3, 3]
  %1 = jit.matmul %b, %b : f32[100, 9, 9], f32[100, 9, 9] -> f32[100, 9, 9]
  jit.yield %0, %1 : f32[5, 3, 3], f32[100, 9, 9]
}
