// RUN: jit-opt %s --fuse --split-off-setup | FileCheck %s

// Each costly vector gets a kernel of its own, so that these are equal. Cheap work stays.
// CHECK-LABEL: jit.graph "setup"
// CHECK-SAME: (%arg0: f32[4] {name = "a"}, %arg1: f32[4] {name = "b"})
// CHECK-COUNT-2: jit.kernel f32[4] because ["it derives from captured tensors alone"]
// CHECK: jit.yield %{{.*}}, %{{.*}} : f32[4], f32[4]
// CHECK-LABEL: jit.graph "vectors"
// CHECK-SAME: name = "derived0"
// CHECK-SAME: name = "derived1"
// CHECK-NEXT: jit.kernel f32[4] because ["it is an output"]
// CHECK-NOT: jit.map tanh
// CHECK: jit.map negative
// CHECK-NOT: jit.map tanh
jit.graph "vectors" version 4 (%x: f32[4], %a: f32[4] {captured, name = "a"}, %b: f32[4] {captured, name = "b"}) {
  %0 = jit.map tanh %a : f32[4]
  %1 = jit.map tanh %b : f32[4]
  %2 = jit.map negative %a : f32[4]
  %3 = jit.map add %x, %0 : f32[4]
  %4 = jit.map add %3, %1 : f32[4]
  %5 = jit.map add %4, %2 : f32[4]
  jit.yield %5 : f32[4]
}

// Even cheap work goes if it would take a launch, but not if it depends on a symbol.
// CHECK-LABEL: jit.graph "setup"
// CHECK-NEXT: jit.kernel f32[4, 4] because ["a matmul reads its operands from memory"]
// CHECK-NOT: jit.kernel
// CHECK-LABEL: jit.graph "operands"
// CHECK-NEXT: jit.kernel f32[s0, 4] because ["a matmul reads its operands from memory"]
// CHECK: jit.product %{{.*}}, %arg2
jit.graph "operands" version 4 symbols ["n"] (%x: f32[s0, 4], %w: f32[4, 4] {captured, name = "w"}) {
  %0 = jit.map negative %w : f32[4, 4]
  %1 = jit.view %w[0, d1] : f32[4, 4] -> f32[s0, 4]
  %2 = jit.map abs %1 : f32[s0, 4]
  %3 = jit.matmul %2, %0 : f32[s0, 4], f32[4, 4] -> f32[s0, 4]
  %4 = jit.map add %x, %3 : f32[s0, 4]
  jit.yield %4 : f32[s0, 4]
}
