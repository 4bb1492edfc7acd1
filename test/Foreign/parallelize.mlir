// RUN: seqpar-test-opt %s --allow-unregistered-dialect --split-input-file --seqpar-parallelize \
// RUN:   --verify-diagnostics | FileCheck %s

!t = tensor<1x6x2x8xf32>
!turned = tensor<6x16xf32>

// CHECK-LABEL: @rows_go_through_the_interface
// CHECK: %[[OTHER:.*]] = seqpar.split %arg2 {{.*}} dim 0
// CHECK: %[[A:.*]] = seqpar.parallel_attention
// CHECK: %[[B:.*]] = "guest.rowwise"(%[[A]], %arg1) {{.*}} -> tensor<?x16xf32>
// CHECK: %[[C:.*]]:2 = "guest.rowwise"(%[[B]], %[[OTHER]]) {{.*}} -> (tensor<1x?x2x8xf32>, tensor<1x?x2x8xf32>)
// CHECK: %[[D:.*]] = "guest.elementwise"(%[[C]]#0, %[[C]]#1) {{.*}} -> tensor<1x?x2x8xf32>
// CHECK: seqpar.parallel_attention bshd %[[D]]
func.func @rows_go_through_the_interface(%x: !t {seqpar.sequence = 1}, %weight: tensor<6xf32>, %other: !turned) -> !t {
  %a = seqpar.attention bshd %x, %x, %x : !t, !t, !t -> !t
  %b = "guest.rowwise"(%a, %weight) {rows = [[[1, -1], [0]]]} : (!t, tensor<6xf32>) -> !turned
  %c:2 = "guest.rowwise"(%b, %other) {rows = [[[0, 0], [1, 1]]]} : (!turned, !turned) -> (!t, !t)
  %d = "guest.elementwise"(%c#0, %c#1) : (!t, !t) -> !t
  %e = seqpar.attention bshd %d, %d, %d : !t, !t, !t -> !t
  return %e : !t
}

// -----

!t = tensor<1x?x2x8xf32>
!half = tensor<1x?x2x8xf16>
!row = tensor<1x1x2x8xf32>

// CHECK-LABEL: @rows_go_through_tosa
// CHECK-NOT: all_gather
// CHECK: tosa.add %{{.*}}, %arg1
// CHECK-NOT: all_gather
// CHECK: %[[E:.*]] = tosa.cast
// CHECK: seqpar.parallel_attention bshd %[[E]]
func.func @rows_go_through_tosa(%x: !t {seqpar.sequence = 1}, %bias: !row) -> !half {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %shift = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %a = seqpar.attention bshd %x, %x, %x : !t, !t, !t -> !t
  %b = tosa.add %a, %bias : (!t, !row) -> !t
  %c = tosa.tanh %b : (!t) -> !t
  %d = tosa.mul %c, %x, %shift : (!t, !t, tensor<1xi8>) -> !t
  %negated = tosa.negate %d, %zero, %zero : (!t, tensor<1xf32>, tensor<1xf32>) -> !t
  %same = tosa.identity %negated : (!t) -> !t
  %e = tosa.cast %same : (!t) -> !half
  %f = seqpar.attention bshd %e, %e, %e : !half, !half, !half -> !half
  return %f : !half
}

// CHECK-LABEL: @known_length_is_split_again
// CHECK: %[[ALL:.*]] = seqpar.all_gather
// CHECK: %[[LONGER:.*]] = "guest.resize"(%[[ALL]])
// CHECK: seqpar.split %[[LONGER]]
// CHECK: seqpar.parallel_attention
func.func @known_length_is_split_again(%x: !t {seqpar.sequence = 1}) -> !t {
  %a = seqpar.attention bshd %x, %x, %x : !t, !t, !t -> !t
  // expected-remark @below {{the rows are gathered between attentions, since 'guest.resize' is not known to treat each row on its own}}
  %b = "guest.resize"(%a) {sizes = affine_map<(b, s, h, d) -> (b, 2 * s, h, d)>} : (!t) -> !t
  %c = seqpar.attention bshd %b, %b, %b : !t, !t, !t -> !t
  return %c : !t
}

// CHECK-LABEL: @unknown_length_ends_the_sharding
// CHECK: %[[ALL:.*]] = seqpar.all_gather
// CHECK: "other.tanh"(%[[ALL]])
// CHECK: seqpar.attention
func.func @unknown_length_ends_the_sharding(%x: !t {seqpar.sequence = 1}) -> !t {
  %a = seqpar.attention bshd %x, %x, %x : !t, !t, !t -> !t
  // expected-remark @below {{the sequence is not followed past 'other.tanh'}}
  // expected-remark @below {{since 'other.tanh' is not known to treat each row on its own}}
  %b = "other.tanh"(%a) : (!t) -> !t
  %c = seqpar.attention bshd %b, %b, %b : !t, !t, !t -> !t
  return %c : !t
}

// CHECK-LABEL: @each_op_after_the_last_attention_gets_a_remark
func.func @each_op_after_the_last_attention_gets_a_remark(%x: !t {seqpar.sequence = 1}, %y: !t)
    -> (!t, !t, !t, !row) {
  %a = seqpar.attention bshd %x, %x, %x : !t, !t, !t -> !t
  // expected-remark @below {{the rows are gathered early, since 'guest.opaque'}}
  %b = "guest.opaque"(%a, %a) : (!t, !t) -> !t
  // expected-remark @below {{the rows are gathered early, since 'guest.rowwise'}}
  %c = "guest.rowwise"(%a) {rows = [[[2], [2]]]} : (!t) -> !t
  // The other may have one row, which is then broadcast.
  // expected-remark @below {{the rows are gathered early, since 'tosa.add'}}
  %d = tosa.add %a, %y : (!t, !t) -> !t
  // expected-remark @below {{the rows are gathered early, since 'tosa.reduce_sum'}}
  %e = tosa.reduce_sum %a {axis = 1 : i32} : (!t) -> !row
  return %b, %c, %d, %e : !t, !t, !t, !row
}

// CHECK-LABEL: @sequence_is_lost_before_the_first_attention
// CHECK-NOT: parallel_attention
// expected-remark @below {{has no attention over its sequence}}
func.func @sequence_is_lost_before_the_first_attention(%x: !t {seqpar.sequence = 1}) -> !t {
  // expected-remark @below {{the sequence is not followed past 'guest.opaque'}}
  %a = "guest.opaque"(%x) : (!t) -> !t
  %b = seqpar.attention bshd %a, %a, %a : !t, !t, !t -> !t
  return %b : !t
}

// CHECK-LABEL: @rows_are_split_only_after_the_op
// CHECK: %[[A:.*]] = "guest.reified"(%arg0)
// CHECK: seqpar.split %[[A]]
func.func @rows_are_split_only_after_the_op(%x: !t {seqpar.sequence = 1}) -> !t {
  // expected-remark @below {{every rank computes all rows of 'guest.reified'}}
  %a = "guest.reified"(%x) {sizes = affine_map<(b, s, h, d) -> (b, s + 1, h, d)>} : (!t) -> !t
  %b = seqpar.attention bshd %a, %a, %a : !t, !t, !t -> !t
  return %b : !t
}

func.func private @block(%x: !t) -> !t {
  %y = "guest.elementwise"(%x) : (!t) -> !t
  return %y : !t
}

// CHECK-LABEL: @call_that_cannot_be_inlined_gets_whole_rows
// CHECK: %[[ALL:.*]] = seqpar.all_gather
// CHECK: call @block(%[[ALL]])
func.func @call_that_cannot_be_inlined_gets_whole_rows(%x: !t {seqpar.sequence = 1}) -> !t {
  %a = seqpar.attention bshd %x, %x, %x : !t, !t, !t -> !t
  // expected-remark @below {{since the dialect of 'guest.elementwise' has no DialectInlinerInterface}}
  %b = call @block(%a) : (!t) -> !t
  return %b : !t
}
