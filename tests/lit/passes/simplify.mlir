// RUN: jit-opt %s --optimize | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: jit-opt %s --optimize --fast-math | FileCheck %s --check-prefixes=CHECK,FAST

// CHECK-LABEL: "exact_identities"
// CHECK-NEXT: %0 = jit.constant f32[2] = 0.25
// CHECK-NEXT: %1 = jit.map multiply %arg0, %0
// CHECK-NEXT: jit.yield %1
jit.graph "exact_identities" version 1 (%x: f32[2]) {
  %one = jit.constant f32[2] = 1.0
  %zero = jit.constant f32[2] = -0.0
  %four = jit.constant f32[2] = 4.0
  %0 = jit.map multiply %one, %x : f32[2]
  %1 = jit.map add %0, %zero : f32[2]
  %2 = jit.map negative %1 : f32[2]
  %3 = jit.map negative %2 : f32[2]
  %4 = jit.map cast %3 : f32[2] -> f64
  %5 = jit.map cast %4 : f64[2] -> f32
  %6 = jit.map divide %5, %four : f32[2]
  jit.yield %6 : f32[2]
}

// These would change NaN, infinities, the sign of zero, or rounding.
// CHECK-LABEL: "only_with_fast_math"
// EXACT: jit.map add
// EXACT: jit.map multiply
// EXACT: jit.map subtract
// EXACT: jit.map divide
// FAST: jit.constant f32[] = 0.33333334
// FAST: jit.yield %arg0, %0, %0, %2
jit.graph "only_with_fast_math" version 1 (%x: f32[]) {
  %zero = jit.constant f32[] = 0.0
  %three = jit.constant f32[] = 3.0
  %0 = jit.map add %x, %zero : f32[]
  %1 = jit.map multiply %x, %zero : f32[]
  %2 = jit.map subtract %x, %x : f32[]
  %3 = jit.map divide %x, %three : f32[]
  jit.yield %0, %1, %2, %3 : f32[], f32[], f32[], f32[]
}

// CHECK-LABEL: "narrowing_stays"
// CHECK-NEXT: f32[] -> f16
// CHECK-NEXT: f16[] -> f32
jit.graph "narrowing_stays" version 1 (%x: f32[]) {
  %0 = jit.map cast %x : f32[] -> f16
  %1 = jit.map cast %0 : f16[] -> f32
  jit.yield %1 : f32[]
}

// CHECK-LABEL: "integers_follow_algebra"
// CHECK-NEXT: jit.yield %arg0
jit.graph "integers_follow_algebra" version 1 (%x: i32[]) {
  %0 = jit.map subtract %x, %x : i32[]
  %1 = jit.map multiply %0, %x : i32[]
  %2 = jit.map add %1, %x : i32[]
  jit.yield %2 : i32[]
}

// Each step rounds to its dtype. `exp` is left to the kernel, whose bits may differ from the host's.
// CHECK-LABEL: "folding"
// CHECK-DAG: jit.constant f16[] = inf
// CHECK-DAG: jit.constant i8[] = 127
// CHECK-DAG: jit.map exp
jit.graph "folding" version 1 () {
  %c = jit.constant f16[] = 400.0
  %0 = jit.map multiply %c, %c : f16[]
  %1 = jit.map divide %0, %c : f16[]
  %2 = jit.map cast %c : f16[] -> i8
  %3 = jit.map exp %c : f16[]
  jit.yield %1, %2, %3 : f16[], i8[], f16[]
}

// CHECK-LABEL: "views_compose"
// CHECK-NEXT: %0 = jit.view %arg0[-2 * d1 + 7] : f32[8] -> f32[5, 4]
// CHECK-NEXT: jit.yield %0, %arg0
jit.graph "views_compose" version 1 (%x: f32[8]) {
  %0 = jit.view %x[7 - d0] : f32[8] -> f32[8]
  %1 = jit.view %0[2 * d1] : f32[8] -> f32[5, 4]
  %2 = jit.view %0[7 - d0] : f32[8] -> f32[8]
  jit.yield %1, %2 : f32[5, 4], f32[8]
}
