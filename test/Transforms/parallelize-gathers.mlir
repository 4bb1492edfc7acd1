// RUN: seqpar-opt %s --seqpar-parallelize --verify-diagnostics --seqpar-check-collectives | FileCheck %s

!rows = tensor<1x?x2x8xf32>
!row = tensor<1x2x8xf32>

// CHECK-LABEL: func @sum_over_the_rows_in_a_loop
// CHECK: scf.for
// CHECK: seqpar.parallel_attention
// CHECK: %[[ALL:.*]] = seqpar.all_gather
// CHECK: linalg.reduce {{.*}} ins(%[[ALL]]
// CHECK: scf.yield
func.func @sum_over_the_rows_in_a_loop(%x: !rows {seqpar.sequence = 1}, %start: !row, %n: index) -> !row {
  %y:2 = scf.for %i = %n to %n step %n iter_args(%h = %x, %sum = %start) -> (!rows, !row) {
    %a = seqpar.attention bshd %h, %h, %h : !rows, !rows, !rows -> !rows
    // expected-remark @below {{the rows are gathered inside the loop, since 'linalg.reduce' is not known to treat each row on its own: it reduces over the rows}}
    %next = linalg.reduce { arith.subf } ins(%a : !rows) outs(%sum : !row) dimensions = [1]
    scf.yield %a, %next : !rows, !row
  }
  return %y#1 : !row
}

// CHECK-LABEL: func @element_picked_by_its_index
// CHECK: %[[ALL:.*]] = seqpar.all_gather
// CHECK: tensor.extract %[[ALL]]
// CHECK: seqpar.parallel_attention
func.func @element_picked_by_its_index(%x: !rows {seqpar.sequence = 1}, %i: index) -> !rows {
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  // expected-remark @below {{it picks rows by their index}}
  %value = tensor.extract %a[%i, %i, %i, %i] : !rows
  %v = linalg.fill ins(%value : f32) outs(%x : !rows) -> !rows
  %b = seqpar.attention bshd %x, %x, %v : !rows, !rows, !rows -> !rows
  return %b : !rows
}

// CHECK-LABEL: func @element_written_by_its_index
// CHECK: %[[ALL:.*]] = seqpar.all_gather
// CHECK: %[[WRITTEN:.*]] = tensor.insert %{{.*}} into %[[ALL]]
// CHECK: seqpar.split %[[WRITTEN]]
// CHECK: seqpar.parallel_attention
func.func @element_written_by_its_index(%x: !rows {seqpar.sequence = 1}, %value: f32, %i: index) -> !rows {
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  // expected-remark @below {{it writes rows by their index}}
  %v = tensor.insert %value into %a[%i, %i, %i, %i] : !rows
  %b = seqpar.attention bshd %v, %v, %v : !rows, !rows, !rows -> !rows
  return %b : !rows
}

// CHECK-LABEL: func @op_on_each_element_needs_no_gather
// CHECK: seqpar.parallel_attention
// CHECK-NOT: seqpar.all_gather
// CHECK: seqpar.parallel_attention
// CHECK: seqpar.all_gather
func.func @op_on_each_element_needs_no_gather(%x: !rows {seqpar.sequence = 1}) -> !rows {
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  %v = math.tanh %a : !rows
  %b = seqpar.attention bshd %v, %v, %v : !rows, !rows, !rows -> !rows
  return %b : !rows
}

// CHECK-LABEL: func @entry_without_a_sequence_stays
// CHECK-NEXT: seqpar.attention
func.func @entry_without_a_sequence_stays(%x: !rows) -> !rows {
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  return %a : !rows
}
