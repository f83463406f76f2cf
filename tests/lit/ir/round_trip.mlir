// What is printed reads back, in the custom form and in MLIR's generic one.
// RUN: jit-opt %s | jit-opt | FileCheck %s
// RUN: jit-opt %s --mlir-print-op-generic | jit-opt | FileCheck %s
// RUN: jit-opt %s --fuse | jit-opt | FileCheck %s --check-prefix=FUSED

// CHECK: jit.graph "sizes" version 5 symbols ["n", "m"] (%arg0: f32[s0, s1] {layout = "strided", name = "x"}, %arg1: f64[] {number}) {
jit.graph "sizes" version 2 symbols ["n", "m"]
    (%x: f32[s0, s1] {name = "x", layout = "strided"}, %k: f64[] {number}) {
  // CHECK: jit.guard nonnegative s0 - 1
  jit.guard nonnegative -(1 - s0)
  // CHECK: jit.iota i64[2 * s0 * s1 + 2 * s1, ((s0 + 1) floordiv 2), max(s1 - 3, 0) + 3] = s0 * d0 - d1
  %0 = jit.iota i64[(s0 + 1) * s1 * 2, (s0 + 1) floordiv 2, max(s1, 3)] = d0 * s0 - d1
  // CHECK: jit.view %arg0[0, s1 - d0 - 1] : f32[s0, s1] -> f32[s1]
  %1 = jit.view %x[0, s1 - 1 - d0] : f32[s0, s1] -> f32[s1]
  // CHECK: jit.map less %1, %1 : f32[s1] -> bool
  %2 = jit.map less %1, %1 : f32[s1] -> bool
  // CHECK: jit.map where %2, %1, %1 : f32[s1]
  %3 = jit.map where %2, %1, %1 : f32[s1]
  // FUSED: jit.kernel f32[s1] because ["it is an output"] {
  // FUSED: jit.read %arg0[0, s1 - d0 - 1] : f32[s0, s1]
  jit.yield %0, %3 : i64[2 * (s0 + 1) * s1, (s0 + 1) floordiv 2, max(s1, 3)], f32[s1]
}

// A constant is its bits.
// CHECK-LABEL: "constants"
jit.graph "constants" version 2 () {
  // CHECK-NEXT: f32[2] = 0.14285715
  %0 = jit.constant f32[2] = 0.142857142857
  // CHECK-NEXT: f32[] = -0.0
  %1 = jit.constant f32[] = -0.0
  // CHECK-NEXT: f32[] = 1.0e-45
  %2 = jit.constant f32[] = 1.4e-45
  // CHECK-NEXT: f16[] = -inf
  %3 = jit.constant f16[] = -70000.0
  // CHECK-NEXT: bf16[] = nan(0xffc1)
  %4 = jit.constant bf16[] = nan(0xFFC1)
  // CHECK-NEXT: f64[] = nan(0xfff8000000000001)
  %5 = jit.constant f64[] = nan(0xfff8000000000001)
  // CHECK-NEXT: f64[] = 1.7976931348623157e+308
  %6 = jit.constant f64[] = 1.7976931348623157e308
  // CHECK-NEXT: u64[] = 18446744073709551615
  %7 = jit.constant u64[] = 18446744073709551615
  // CHECK-NEXT: i64[] = -9223372036854775808
  %8 = jit.constant i64[] = -9223372036854775808
  // CHECK-NEXT: bool[] = true
  %9 = jit.constant bool[] = true
  jit.yield
}
