// RUN: seqpar-opt %s --split-input-file --seqpar-parallelize --canonicalize --verify-diagnostics | FileCheck %s

// The rows stay sharded through the loop, and are gathered once they are narrow.

!rows = tensor<1x?x2x8xf32>

// CHECK-LABEL: module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?>}
//       CHECK: func.func @stack(%[[X:.*]]: tensor<1x?x2x8xf32> {seqpar.replicated})
//       CHECK:   %[[LENGTHS:.*]] = seqpar.split_lengths %{{.*}} over <ring, ulysses>
//       CHECK:   seqpar.split %[[X]] over <ring, ulysses> dim 1 by %[[LENGTHS]]
//       CHECK:   scf.for
//  CHECK-NEXT:     seqpar.parallel_attention bshd {{.*}} ulysses <ulysses> ring <ring> causal
//  CHECK-NEXT:     math.tanh
//  CHECK-NEXT:     scf.yield
//       CHECK:   arith.truncf
//  CHECK-NEXT:   seqpar.all_gather {{.*}} : tensor<1x?x2x8xf16>
//  CHECK-NEXT:   arith.extf
func.func @stack(%x: !rows {seqpar.sequence = 1}) -> tensor<1x?x2x8xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %y = scf.for %i = %c0 to %c9 step %c1 iter_args(%h = %x) -> !rows {
    %next = func.call @block(%h) : (!rows) -> !rows
    scf.yield %next : !rows
  }
  %narrow = arith.truncf %y : !rows to tensor<1x?x2x8xf16>
  %wide = arith.extf %narrow : tensor<1x?x2x8xf16> to tensor<1x?x2x8xf64>
  %result = math.exp %wide : tensor<1x?x2x8xf64>
  return %result : tensor<1x?x2x8xf64>
}

func.func private @block(%x: !rows) -> !rows {
  %a = seqpar.attention bshd %x, %x, %x causal : !rows, !rows, !rows -> !rows
  %y = math.tanh %a : !rows
  return %y : !rows
}

// -----

// Attention over another length, and to replicated keys, needs no exchange.

!rows = tensor<1x?x2x8xf32>

// CHECK-LABEL: func.func @text
//  CHECK-SAME:     %[[X:.*]]: tensor<1x?x2x8xf32> {seqpar.replicated}, %[[TEXT:.*]]: tensor
//   CHECK-DAG:   %[[OWN:.*]] = seqpar.split %[[X]]
//   CHECK-DAG:   %[[KEYS:.*]] = seqpar.attention bshd %[[TEXT]], %[[TEXT]], %[[TEXT]]
//       CHECK:   %[[Y:.*]] = seqpar.attention bshd %[[OWN]], %[[KEYS]], %[[KEYS]]
//       CHECK:   seqpar.all_gather %[[Y]]
func.func @text(%x: !rows {seqpar.sequence = 1}, %text: !rows) -> !rows {
  %keys = seqpar.attention bshd %text, %text, %text : !rows, !rows, !rows -> !rows
  %y = seqpar.attention bshd %x, %keys, %keys : !rows, !rows, !rows -> !rows
  return %y : !rows
}

// -----

// Each part of joined rows is split on its own, so taking one back is local.

!rows = tensor<1x?x2x8xf32>

// CHECK-LABEL: func.func @joined
// CHECK-COUNT-2: seqpar.split %
//       CHECK:   tensor.concat
//       CHECK:   seqpar.parallel_attention
//       CHECK:   tensor.extract_slice
//  CHECK-NEXT:   seqpar.all_gather
//  CHECK-NEXT:   return
func.func @joined(%text: !rows, %image: !rows {seqpar.sequence = 1}) -> !rows {
  %c1 = arith.constant 1 : index
  %t = tensor.dim %text, %c1 : !rows
  %n = tensor.dim %image, %c1 : !rows
  %x = tensor.concat dim(1) %text, %image : (!rows, !rows) -> !rows
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  %y = tensor.extract_slice %a[0, %t, 0, 0] [1, %n, 2, 8] [1, 1, 1, 1] : !rows to !rows
  return %y : !rows
}

// -----

!rows = tensor<1x?x2x8xf32>

// CHECK-LABEL: func.func @mixes_rows
//       CHECK:   seqpar.parallel_attention
//       CHECK:   seqpar.all_gather
//       CHECK:   linalg.softmax
//       CHECK:   seqpar.split %
//       CHECK:   seqpar.parallel_attention
func.func @mixes_rows(%x: !rows {seqpar.sequence = 1}) -> !rows {
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  // expected-remark @+1 {{the rows are gathered between attentions, since 'linalg.softmax' is not known to treat each row on its own}}
  %b = linalg.softmax dimension(1) ins(%a : !rows) outs(%x : !rows) -> !rows
  %c = seqpar.attention bshd %b, %b, %b : !rows, !rows, !rows -> !rows
  return %c : !rows
}

// -----

// CHECK-LABEL: func.func @no_attention
//  CHECK-NEXT:   math.exp
//  CHECK-NEXT:   return
// expected-remark @+1 {{'no_attention' has no attention over its sequence}}
func.func @no_attention(%x: tensor<?xf32> {seqpar.sequence = 0}) -> tensor<?xf32> {
  %y = math.exp %x : tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

// expected-error @+1 {{has neither}}
module attributes {seqpar.mesh = #seqpar.mesh<data = ?>} {
  func.func @other_axes(%x: tensor<?xf32> {seqpar.sequence = 0}) {
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<ulysses = ?>} {
  func.func @already_parallel(%x: tensor<?xf32> {seqpar.sequence = 0}) -> index {
    // expected-error @+1 {{is written for one rank along that}}
    %i = seqpar.rank over <ulysses>
    return %i : index
  }
}

// -----

// expected-error @+1 {{'seqpar.sequence' must name a dimension of a tensor}}
func.func @no_such_dimension(%x: tensor<?xf32> {seqpar.sequence = 1}) {
  return
}
