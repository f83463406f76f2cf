// RUN: jit-opt %s --expand-convolutions | FileCheck %s --check-prefix=CPU
// RUN: jit-opt %s --for-gpu --expand-convolutions --guard-bounds --fuse | jit-opt | FileCheck %s
// RUN: jit-opt %s --for-gpu --patch-bytes=20000 --expand-convolutions | jit-opt | FileCheck %s --check-prefix=SMALL

// CPU-COUNT-7: jit.conv

// The way back reads the patches again, if they may stay.
// CHECK-LABEL: "shares"
// CHECK: %[[PATCHES:.*]] = jit.kernel f32[1, 2, 6, 6, 3, 3, 4]
// CHECK-NOT: jit.loop
// CHECK-DAG: jit.product %[[PATCHES]], %arg1
// CHECK-DAG: jit.product %arg2, %[[PATCHES]]
jit.graph "shares" version 4 (%x: f32[2, 6, 6, 4], %w: f32[8, 3, 3, 4], %y: f32[2, 6, 6, 8]) {
  %0 = jit.conv %x, %w gives "output" strides [1, 1] dilations [1, 1] before [1, 1] groups 1 last_in last_out
      : f32[2, 6, 6, 4], f32[8, 3, 3, 4] -> f32[2, 6, 6, 8]
  %1 = jit.conv %x, %y gives "weights" strides [1, 1] dilations [1, 1] before [1, 1] groups 1 last_in last_out
      : f32[2, 6, 6, 4], f32[2, 6, 6, 8] -> f32[8, 3, 3, 4]
  jit.yield %0, %1 : f32[2, 6, 6, 8], f32[8, 3, 3, 4]
}

// The input is its own patches, whatever its size.
// CHECK-LABEL: "pointwise"
// CHECK-NOT: jit.loop
// CHECK: jit.kernel
// CHECK-NEXT: jit.product %arg1, %arg0
// CHECK-NOT: jit.kernel
jit.graph "pointwise" version 4 symbols ["n"] (%x: f32[s0, 4, 9], %w: f32[8, 4, 1]) {
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [0] groups 1
      : f32[s0, 4, 9], f32[8, 4, 1] -> f32[s0, 8, 9]
  jit.yield %0 : f32[s0, 8, 9]
}

// Sums that overlap are not rounded on the way.
// CHECK-LABEL: "halves"
// CHECK: jit.product {{.*}} -> f32[]
// CHECK: jit.reduce add
// CHECK: jit.map cast {{.*}} -> bf16
jit.graph "halves" version 4 (%w: bf16[8, 4, 3], %y: bf16[2, 8, 9]) {
  %0 = jit.conv %w, %y gives "input" strides [1] dilations [1] before [1] groups 1
      : bf16[8, 4, 3], bf16[2, 8, 9] -> bf16[2, 4, 9]
  jit.yield %0 : bf16[2, 4, 9]
}

// A batch that varies may be too large. 5,000 floats hold the patches and the output of 27 images.
// CHECK-LABEL: "any_batch"
// CHECK: jit.loop
// SMALL-LABEL: "any_batch"
// SMALL: jit.loop [((s0 + 26) floordiv 27)] carries 0 slices 1
// SMALL: jit.gather
// SMALL: jit.matmul
jit.graph "any_batch" version 4 symbols ["n"] (%x: f32[s0, 4, 9], %w: f32[8, 4, 3]) {
  %0 = jit.conv %x, %w gives "output" strides [1] dilations [1] before [1] groups 1
      : f32[s0, 4, 9], f32[8, 4, 3] -> f32[s0, 8, 9]
  jit.yield %0 : f32[s0, 8, 9]
}

// One image is cut into rows, with a row of padding or of the neighbour's on each side.
// SMALL-LABEL: "one_image"
// SMALL: jit.loop [4] carries 1
// SMALL: jit.gather {{.*}} -> f16[1, 4, 12, 10]
// SMALL: jit.matmul {{.*}} -> f32[1, 8, 36]
jit.graph "one_image" version 4 (%x: f16[1, 4, 40, 10], %y: f16[1, 8, 40, 10]) {
  %0 = jit.conv %x, %y gives "weights" strides [1, 1] dilations [1, 1] before [1, 1] groups 1
      : f16[1, 4, 40, 10], f16[1, 8, 40, 10] -> f16[8, 4, 3, 3]
  jit.yield %0 : f16[8, 4, 3, 3]
}

// CHECK-LABEL: "no_terms"
// CHECK-NEXT: jit.kernel
// CHECK-NEXT: jit.constant f32[] = 0
jit.graph "no_terms" version 4 (%x: f32[0, 4, 9], %y: f32[0, 8, 9]) {
  %0 = jit.conv %x, %y gives "weights" strides [1] dilations [1] before [1] groups 1
      : f32[0, 4, 9], f32[0, 8, 9] -> f32[8, 4, 3]
  jit.yield %0 : f32[8, 4, 3]
}
