// RUN: jit-opt %s --split-reductions | FileCheck %s

// CHECK-LABEL: "even"
// CHECK-NEXT: jit.reshape %arg0 : f32[1048576] -> f32[[[PARTS:[0-9]+]], {{[0-9]+}}]
// CHECK-NEXT: jit.reduce add %0 [1]
// CHECK-NEXT: jit.reduce add %1 [0] : f32[[[PARTS]]]
jit.graph "even" version 2 (%x: f32[1048576]) {
  %0 = jit.reduce add %x [0] : f32[1048576]
  jit.yield %0 : f32[]
}

// The last part is filled up with the identity.
// CHECK-LABEL: "prime"
// CHECK-NEXT: jit.constant f32[{{.*}}] = -inf
// CHECK-NEXT: jit.pad %arg0, %0 before [0]
jit.graph "prime" version 2 (%x: f32[1000003]) {
  %0 = jit.reduce maximum %x [0] : f32[1000003]
  jit.yield %0 : f32[]
}

// CHECK-LABEL: "enough_rows"
// CHECK-NEXT: jit.reduce add %arg0 [1]
// CHECK-NEXT: jit.yield
jit.graph "enough_rows" version 2 (%x: f32[4096, 1000003]) {
  %0 = jit.reduce add %x [1] : f32[4096, 1000003]
  jit.yield %0 : f32[4096]
}
