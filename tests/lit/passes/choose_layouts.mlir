// RUN: jit-opt %s --choose-layouts | jit-opt | FileCheck %s

// A lone convolution keeps the user's layout, and needs no transpose.
// CHECK-LABEL: "alone"
// CHECK-NEXT: jit.conv %arg0, %arg1 {{.*}} groups 1 strides {{.*}} -> f32[2, 8, 5]
// CHECK-NEXT: jit.yield
jit.graph "alone" version 4 (%x: f32[2, 4, 7], %w: f32[8, 4, 3]) {
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 1 : f32[2, 4, 7], f32[8, 4, 3] -> f32[2, 8, 5]
  jit.yield %0 : f32[2, 8, 5]
}

// Between two, a map, a pad, a reshape and a reduction all go with the channels last.
// CHECK-LABEL: "between"
// CHECK: jit.conv %arg0, %arg1 {{.*}} groups 1 last_out strides {{.*}} -> f32[2, 5, 8]
// CHECK-NEXT: jit.map tanh {{.*}} : f32[2, 5, 8]
// CHECK: jit.pad {{.*}} before [0, 1, 0] : {{.*}} -> f32[2, 6, 8]
// CHECK-NEXT: jit.reshape {{.*}} -> f32[2, 3, 2, 8]
// CHECK-NEXT: %[[POOLED:.*]] = jit.reduce maximum {{.*}} [2] : f32[2, 3, 2, 8]
// CHECK-NEXT: %[[WEIGHTS:.*]] = jit.view %arg2[d0, d2, d1]
// CHECK-NEXT: %[[LAST:.*]] = jit.conv %[[POOLED]], %[[WEIGHTS]] {{.*}} groups 1 last_in strides {{.*}} -> f32[2, 9, 2]
// CHECK-NEXT: jit.yield %[[LAST]]
jit.graph "between" version 4 (%x: f32[2, 4, 7], %w: f32[8, 4, 3], %v: f32[9, 8, 2]) {
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 1 : f32[2, 4, 7], f32[8, 4, 3] -> f32[2, 8, 5]
  %1 = jit.map tanh %0 : f32[2, 8, 5]
  %2 = jit.constant f32[2, 8, 6] = 0.0
  %3 = jit.pad %1, %2 before [0, 0, 1] : f32[2, 8, 5], f32[2, 8, 6] -> f32[2, 8, 6]
  %4 = jit.reshape %3 : f32[2, 8, 6] -> f32[2, 8, 3, 2]
  %5 = jit.reduce maximum %4 [3] : f32[2, 8, 3, 2]
  %6 = jit.conv %5, %v gives "output" strides [1] dilations [1] before [0] groups 1 : f32[2, 8, 3], f32[9, 8, 2] -> f32[2, 9, 2]
  jit.yield %6 : f32[2, 9, 2]
}

// The weights' layout does not spread to their update.
// CHECK-LABEL: "update"
// CHECK: jit.conv {{.*}} gives "weights" groups 1 last_in last_out strides {{.*}} -> f32[8, 3, 4]
// CHECK: jit.map subtract %arg2, {{.*}} : f32[8, 4, 3]
jit.graph "update" version 4 (%x: f32[2, 7, 4], %g: f32[2, 8, 5], %w: f32[8, 4, 3]) {
  %0 = jit.view %x[d0, d2, d1] : f32[2, 7, 4] -> f32[2, 4, 7]
  %1 = jit.conv %0, %g gives "weights" strides [1] dilations [1] before [0] groups 1 : f32[2, 4, 7], f32[2, 8, 5] -> f32[8, 4, 3]
  %2 = jit.map subtract %w, %1 : f32[8, 4, 3]
  jit.yield %2 : f32[8, 4, 3]
}
