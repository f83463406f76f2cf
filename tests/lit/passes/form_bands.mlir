// RUN: jit-opt %s --form-bands --fuse | jit-opt | FileCheck %s

// The second reader of the weights needs the first one's result, so it has a band of its own.
// CHECK-LABEL: "twice"
// CHECK: jit.kernel f32[4, 6] band 0 of [4, 6]
// CHECK-NEXT: jit.product %arg0, %arg1
// CHECK: jit.kernel {{.*}} band 0 of [4, 6]
// CHECK: jit.reduce add
// CHECK: jit.kernel f32[4, 2] band 0 of [4, 6]
// CHECK: jit.kernel f32[4, 6] band 1 of [4, 6]
// CHECK-NEXT: jit.product %arg0, %arg1
// CHECK: jit.kernel f32[6, 2] band 1 of [4, 6] because ["it is an output"]
jit.graph "twice" version 4 (%q: f32[4, 2], %k: f32[2, 6], %v: f32[6, 2]) {
  %s = jit.matmul %q, %k : f32[4, 2], f32[2, 6] -> f32[4, 6]
  %e = jit.map exp %s : f32[4, 6]
  %sum = jit.reduce add %e [1] : f32[4, 6]
  %wide = jit.view %sum[d0] : f32[4] -> f32[4, 6]
  %p = jit.map divide %e, %wide : f32[4, 6]
  %o = jit.matmul %p, %v : f32[4, 6], f32[6, 2] -> f32[4, 2]
  %pt = jit.view %p[d1, d0] : f32[4, 6] -> f32[6, 4]
  %dv = jit.matmul %pt, %o : f32[6, 4], f32[4, 2] -> f32[6, 2]
  jit.yield %dv : f32[6, 2]
}

// A row's sum leaves its band as any other value does.
// CHECK-LABEL: "statistic"
// CHECK: jit.kernel {{.*}}f32[4]{{.*}} band 0 of [4, 6] because [{{.*}}"it is an output"
// CHECK-NOT: band 1
jit.graph "statistic" version 4 (%q: f32[4, 2], %k: f32[2, 6], %v: f32[6, 2]) {
  %s = jit.matmul %q, %k : f32[4, 2], f32[2, 6] -> f32[4, 6]
  %e = jit.map exp %s : f32[4, 6]
  %sum = jit.reduce add %e [1] : f32[4, 6]
  %o = jit.matmul %e, %v : f32[4, 6], f32[6, 2] -> f32[4, 2]
  jit.yield %o, %sum : f32[4, 2], f32[4]
}

// Here each column is divided by a row's sum, so no band has what it needs.
// CHECK-LABEL: "across"
// CHECK-NOT: band 0
// CHECK: are also needed whole
// CHECK-NOT: band 0
jit.graph "across" version 4 (%q: f32[4, 2], %k: f32[2, 4], %v: f32[4, 2]) {
  %s = jit.matmul %q, %k : f32[4, 2], f32[2, 4] -> f32[4, 4]
  %e = jit.map exp %s : f32[4, 4]
  %sum = jit.reduce add %e [1] : f32[4, 4]
  %wide = jit.view %sum[d1] : f32[4] -> f32[4, 4]
  %p = jit.map divide %e, %wide : f32[4, 4]
  %o = jit.matmul %p, %v : f32[4, 4], f32[4, 2] -> f32[4, 2]
  jit.yield %o : f32[4, 2]
}
