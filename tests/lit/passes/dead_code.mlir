// RUN: jit-opt %s --remove-dead-code | FileCheck %s

// CHECK-LABEL: "chain"
// CHECK-NEXT: jit.guard nonzero s0
// CHECK-NEXT: %0 = jit.map abs
// CHECK-NEXT: jit.yield %0
jit.graph "chain" version 1 symbols ["n"] (%x: f32[s0]) {
  jit.guard nonzero s0
  %0 = jit.map exp %x : f32[s0]
  %1 = jit.map log %0 : f32[s0]
  %2 = jit.map abs %x : f32[s0]
  jit.yield %2 : f32[s0]
}
