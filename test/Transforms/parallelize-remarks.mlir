// RUN: seqpar-opt %s --seqpar-parallelize --split-input-file --verify-diagnostics | FileCheck %s

!rows = tensor<1x6x2x8xf32>
!text = tensor<1x4x2x8xf32>

// CHECK-LABEL: func.func @marked_attention
//       CHECK:   seqpar.attention bshd %arg1, %arg1, %arg1 :
//       CHECK:   seqpar.parallel_attention
//   CHECK-NOT:   seqpar.sequence
func.func @marked_attention(%x: !rows, %t: !text) -> (!rows, !text) {
  %a = seqpar.attention bshd %t, %t, %t : !text, !text, !text -> !text
  %b = seqpar.attention bshd %x, %x, %x {seqpar.sequence} : !rows, !rows, !rows -> !rows
  return %b, %a : !rows, !text
}

// -----

// expected-error @+1 {{'seqpar.sequence' must be a unit attribute of an attention}}
%one = arith.constant {seqpar.sequence} 1 : index

// -----

!rows = tensor<1x?x2x8xf32>
!row = tensor<1x1x2x8xf32>

// CHECK-LABEL: func.func @only_gathers_for_attention_get_a_remark
func.func @only_gathers_for_attention_get_a_remark(%x: !rows {seqpar.sequence = 1})
    -> (!rows, !row) {
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  %result = tensor.extract_slice %a[0, 1, 0, 0] [1, 1, 2, 8] [1, 1, 1, 1] : !rows to !row
  %b = seqpar.attention bshd %a, %a, %a : !rows, !rows, !rows -> !rows
  // expected-remark @+1 {{each row on its own: it cuts the rows at a place of its own}}
  %key = tensor.extract_slice %b[0, 1, 0, 0] [1, 1, 2, 8] [1, 1, 1, 1] : !rows to !row
  %c = seqpar.attention bshd %b, %key, %key : !rows, !row, !row -> !rows
  return %c, %result : !rows, !row
}

// -----

!rows = tensor<1x?x2x8xf32>

// CHECK-LABEL: func.func @rows_from_data
//   CHECK-NOT:   seqpar.parallel_attention
func.func @rows_from_data(%x: !rows {seqpar.sequence = 1}, %count: tensor<index>) -> !rows {
  %n = tensor.extract %count[] : tensor<index>
  %y = tensor.extract_slice %x[0, 0, 0, 0] [1, %n, 2, 8] [1, 1, 1, 1] : !rows to !rows
  // expected-remark @+1 {{every rank computes all of this attention}}
  %a = seqpar.attention bshd %y, %y, %y : !rows, !rows, !rows -> !rows
  return %a : !rows
}

// -----

!rows = tensor<1x6x2x8xf32>

// CHECK-LABEL: func.func @rows_are_lost_between_attentions
//       CHECK:   seqpar.parallel_attention
//       CHECK:   seqpar.attention
func.func @rows_are_lost_between_attentions(%x: !rows {seqpar.sequence = 1}) -> !rows {
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  %c0 = arith.constant 0 : index
  %e = tensor.empty() : !rows
  // expected-remark @below {{the sequence is not followed past 'linalg.generic'}}
  %b = linalg.generic {indexing_maps = [affine_map<(b, s, h, c) -> (b, s, h, c)>],
                       iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      outs(%e : !rows) {
  ^bb0(%unused: f32):
    %c = linalg.index 3 : index
    %first = tensor.extract %a[%c0, %c0, %c0, %c] : !rows
    linalg.yield %first : f32
  } -> !rows
  %c = seqpar.attention bshd %b, %b, %b : !rows, !rows, !rows -> !rows
  return %c : !rows
}
