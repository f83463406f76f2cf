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

// In memory these rows are columns, of which it takes more.
// CHECK-LABEL: "transposed"
// CHECK: jit.reshape %0 : f32[64, 8192] -> f32[64, 16, 512]
jit.graph "transposed" version 4 (%x: f32[8192, 64]) {
  %0 = jit.view %x[d1, d0] : f32[8192, 64] -> f32[64, 8192]
  %1 = jit.reduce add %0 [1] : f32[64, 8192]
  jit.yield %1 : f32[64]
}

// The average of each of a batch of images, whose sizes vary.
// CHECK-LABEL: "wide_batch"
// CHECK-NEXT: jit.reduce add %arg0 [1]
// CHECK-NEXT: jit.yield
jit.graph "wide_batch" version 4 symbols ["n", "pixels"] (%x: f32[s0, s1, 512]) {
  %0 = jit.reduce add %x [1] : f32[s0, s1, 512]
  jit.yield %0 : f32[s0, 512]
}

// Columns that are centred, as by a batch norm: short ones, and some that vary but are long.
// CHECK-LABEL: "centred"
// CHECK: jit.reshape %arg0 : f32[512, 256] -> f32[8, 64, 256]
// CHECK: jit.reshape %arg1 : f32[s0, 1024, 8]
jit.graph "centred" version 4 symbols ["n"] (%x: f32[512, 256], %y: f32[s0, 1024, 8]) {
  %0 = jit.reduce add %x [0] : f32[512, 256]
  %1 = jit.view %0[d1] : f32[256] -> f32[512, 256]
  %2 = jit.map subtract %x, %1 : f32[512, 256]
  %3 = jit.reduce add %y [0, 1] : f32[s0, 1024, 8]
  %4 = jit.view %3[d2] : f32[8] -> f32[s0, 1024, 8]
  %5 = jit.map subtract %y, %4 : f32[s0, 1024, 8]
  jit.yield %2, %5 : f32[512, 256], f32[s0, 1024, 8]
}
