// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,canonicalize))' \
// RUN:   | seqpar-opt --seqpar-raise-attention --seqpar-parallelize=sequence=arg0=1 --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=scf.if --implicit-check-not=math.exp

// For dynamic sizes, the lowering puts each broadcast behind a branch.
// CHECK: seqpar.parallel_attention
// CHECK: arith.addf
// CHECK: seqpar.all_gather

!x = tensor<2x?x4xf32>
!s = tensor<2x?x?xf32>
!r = tensor<2x?x1xf32>
func.func @forward(%x: !x) -> !x {
  %zp = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %sh = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %q = tosa.tanh %x : (!x) -> !x
  %kt = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (!x) -> tensor<2x4x?xf32>
  %s = tosa.matmul %q, %kt, %zp, %zp : (!x, tensor<2x4x?xf32>, tensor<1xf32>, tensor<1xf32>) -> !s
  %m = tosa.reduce_max %s {axis = 2 : i32} : (!s) -> !r
  %d = tosa.sub %s, %m : (!s, !r) -> !s
  %e = tosa.exp %d : (!s) -> !s
  %t = tosa.reduce_sum %e {axis = 2 : i32} : (!s) -> !r
  %i = tosa.reciprocal %t : (!r) -> !r
  %p = tosa.mul %e, %i, %sh : (!s, !r, tensor<1xi8>) -> !s
  %o = tosa.matmul %p, %x, %zp, %zp : (!s, !x, tensor<1xf32>, tensor<1xf32>) -> !x
  %y = tosa.add %o, %x : (!x, !x) -> !x
  return %y : !x
}
