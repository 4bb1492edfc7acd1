// RUN: seqpar-opt %s --seqpar-expand-to-linalg --seqpar-fuse-elementwise | FileCheck %s --implicit-check-not=linalg.generic

!t = tensor<4x4xf32>

// CHECK-LABEL: func @chain_becomes_one_kernel
// CHECK: linalg.generic
func.func @chain_becomes_one_kernel(%x: !t, %bias: tensor<4xf32>) -> !t {
  %biases = linalg.broadcast ins(%bias : tensor<4xf32>) outs(%x : !t) dimensions = [0]
  %sum = arith.addf %x, %biases : !t
  %y = math.tanh %sum : !t
  return %y : !t
}

// CHECK-LABEL: func @producer_is_not_recomputed_in_a_product
// CHECK: linalg.generic
// CHECK: math.exp
// CHECK: linalg.generic
// CHECK-SAME: "reduction"
func.func @producer_is_not_recomputed_in_a_product(%x: !t, %w: !t, %init: !t) -> !t {
  %e = math.exp %x : !t
  %transposed = linalg.transpose ins(%w : !t) outs(%x : !t) permutation = [1, 0]
  %y = linalg.matmul ins(%e, %transposed : !t, !t) outs(%init : !t) -> !t
  return %y : !t
}

!head = tensor<?x16xf32>
!half = tensor<?x8xf32>

// The scale and the half-turn of a rotary embedding become one kernel for each half.
// CHECK-LABEL: func @across_slices_and_a_join
// CHECK-COUNT-2: linalg.generic
// CHECK: tensor.concat
// CHECK-NEXT: return
func.func @across_slices_and_a_join(%x: !head, %scale: !head, %sin: !head, %n: index) -> !head {
  %scaled = arith.mulf %x, %scale : !head
  %a = tensor.extract_slice %scaled[0, 0] [%n, 8] [1, 1] : !head to !half
  %b = tensor.extract_slice %scaled[0, 8] [%n, 8] [1, 1] : !head to !half
  %negated = arith.negf %b : !half
  %turned = tensor.concat dim(1) %negated, %a : (!half, !half) -> !head
  %y = arith.mulf %sin, %turned : !head
  return %y : !head
}
