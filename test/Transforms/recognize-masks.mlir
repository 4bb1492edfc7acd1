// RUN: seqpar-opt %s --seqpar-recognize-masks --canonicalize | FileCheck %s

!rows = tensor<1x?x2x8xf32>
#pairs = {indexing_maps = [affine_map<(b, h, i, j) -> (b, h, i, j)>],
          iterator_types = ["parallel", "parallel", "parallel", "parallel"]}

// Bounds on the distance are a window.
// CHECK-LABEL: func @window
//   CHECK-NOT:   tensor<1x1x?x?x
//       CHECK:   seqpar.attention {{.*}} causal window(3, inf) :
func.func @window(%x: !rows) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%n, %n) : tensor<1x1x?x?xi1>
  %mask = linalg.generic #pairs outs(%empty : tensor<1x1x?x?xi1>) {
  ^bb0(%old: i1):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %c4 = arith.constant 4 : index
    %past = arith.cmpi ule, %j, %i : index
    %distance = arith.subi %i, %j : index
    %near = arith.cmpi slt, %distance, %c4 : index
    %seen = arith.andi %past, %near : i1
    linalg.yield %seen : i1
  } -> tensor<1x1x?x?xi1>
  %y = seqpar.attention bshd %x, %x, %x bias(%mask : tensor<1x1x?x?xi1>) : !rows, !rows, !rows -> !rows
  return %y : !rows
}

// Every key is below the number of keys.
// CHECK-LABEL: func @all_true
//   CHECK-NOT:   tensor<1x1x?x?x
//       CHECK:   seqpar.attention bshd %arg0, %arg0, %arg0 :
func.func @all_true(%x: !rows) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%n, %n) : tensor<1x1x?x?xi1>
  %mask = linalg.generic #pairs outs(%empty : tensor<1x1x?x?xi1>) {
  ^bb0(%old: i1):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %seen = arith.cmpi slt, %j, %n : index
    linalg.yield %seen : i1
  } -> tensor<1x1x?x?xi1>
  %y = seqpar.attention bshd %x, %x, %x bias(%mask : tensor<1x1x?x?xi1>) : !rows, !rows, !rows -> !rows
  return %y : !rows
}

// Padding hides keys, and makes the rows of padded queries zero.
// CHECK-LABEL: func @padding
//   CHECK-NOT:   tensor<1x1x?x?x
//       CHECK:   %[[Y:.*]] = seqpar.attention {{.*}} key_mask(%{{.*}} : tensor<1x?xi1>) :
//       CHECK:   linalg.generic {{.*}} ins(%[[Y]]
//       CHECK:     arith.select
func.func @padding(%x: !rows, %kept: tensor<?xi1>) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%n, %n) : tensor<1x1x?x?xi1>
  %mask = linalg.generic #pairs outs(%empty : tensor<1x1x?x?xi1>) {
  ^bb0(%old: i1):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %key = tensor.extract %kept[%j] : tensor<?xi1>
    %query = tensor.extract %kept[%i] : tensor<?xi1>
    %seen = arith.andi %key, %query : i1
    linalg.yield %seen : i1
  } -> tensor<1x1x?x?xi1>
  %y = seqpar.attention bshd %x, %x, %x bias(%mask : tensor<1x1x?x?xi1>) : !rows, !rows, !rows -> !rows
  return %y : !rows
}

// A float that is 0 or -inf is a condition.
// CHECK-LABEL: func @floats
//   CHECK-NOT:   tensor<1x1x?x?x
//       CHECK:   seqpar.attention bshd %arg0, %arg0, %arg0 causal :
func.func @floats(%x: !rows) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%n, %n) : tensor<1x1x?x?xf32>
  %mask = linalg.generic #pairs outs(%empty : tensor<1x1x?x?xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %zero = arith.constant 0.0 : f32
    %hidden = arith.constant 0xFF800000 : f32
    %later = arith.cmpi sgt, %j, %i : index
    %seen = arith.select %later, %hidden, %zero : f32
    linalg.yield %seen : f32
  } -> tensor<1x1x?x?xf32>
  %y = seqpar.attention bshd %x, %x, %x bias(%mask : tensor<1x1x?x?xf32>) : !rows, !rows, !rows -> !rows
  return %y : !rows
}

// A query that does not see its own key has no window.
// CHECK-LABEL: func @strictly_earlier
//       CHECK:   seqpar.attention bshd %arg0, %arg0, %arg0 bias(
func.func @strictly_earlier(%x: !rows) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%n, %n) : tensor<1x1x?x?xi1>
  %mask = linalg.generic #pairs outs(%empty : tensor<1x1x?x?xi1>) {
  ^bb0(%old: i1):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %seen = arith.cmpi slt, %j, %i : index
    linalg.yield %seen : i1
  } -> tensor<1x1x?x?xi1>
  %y = seqpar.attention bshd %x, %x, %x bias(%mask : tensor<1x1x?x?xi1>) : !rows, !rows, !rows -> !rows
  return %y : !rows
}

// If the mask has one row, that serves all queries.
// CHECK-LABEL: func @may_be_broadcast
//       CHECK:   seqpar.attention bshd %arg0, %arg0, %arg0 bias(
func.func @may_be_broadcast(%x: !rows, %rows: index) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%rows, %n) : tensor<1x1x?x?xi1>
  %mask = linalg.generic #pairs outs(%empty : tensor<1x1x?x?xi1>) {
  ^bb0(%old: i1):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %seen = arith.cmpi sle, %j, %i : index
    linalg.yield %seen : i1
  } -> tensor<1x1x?x?xi1>
  %y = seqpar.attention bshd %x, %x, %x bias(%mask : tensor<1x1x?x?xi1>) : !rows, !rows, !rows -> !rows
  return %y : !rows
}

// CHECK-LABEL: func @narrower_bound_wins_on_each_side
//       CHECK:   seqpar.attention bshd %arg0, %arg0, %arg0 window(2, 5) :
func.func @narrower_bound_wins_on_each_side(%x: !rows) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%n, %n) : tensor<1x1x?x?xi1>
  %mask = linalg.generic #pairs outs(%empty : tensor<1x1x?x?xi1>) {
  ^bb0(%old: i1):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %c5 = arith.constant 5 : index
    %first = arith.subi %i, %c5 : index
    %last = arith.addi %i, %c5 : index
    %after = arith.cmpi sge, %j, %first : index
    %before = arith.cmpi sle, %j, %last : index
    %seen = arith.andi %after, %before : i1
    linalg.yield %seen : i1
  } -> tensor<1x1x?x?xi1>
  %y = seqpar.attention bshd %x, %x, %x window(2, 9) bias(%mask : tensor<1x1x?x?xi1>) : !rows, !rows, !rows -> !rows
  return %y : !rows
}

// CHECK-LABEL: func @rest_of_a_causal_bias_keeps_only_the_dimensions_that_it_needs
//       CHECK:   seqpar.attention bshd %arg0, %arg0, %arg0 causal bias(%{{.*}} : tensor<1x1x1x?xf32>)
func.func @rest_of_a_causal_bias_keeps_only_the_dimensions_that_it_needs(%x: !rows, %weights: tensor<?xf32>) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%n, %n) : tensor<1x2x?x?xf32>
  %mask = linalg.generic #pairs outs(%empty : tensor<1x2x?x?xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %hidden = arith.constant 0xFF800000 : f32
    %weight = tensor.extract %weights[%j] : tensor<?xf32>
    %later = arith.cmpi sgt, %j, %i : index
    %seen = arith.select %later, %hidden, %weight : f32
    linalg.yield %seen : f32
  } -> tensor<1x2x?x?xf32>
  %y = seqpar.attention bshd %x, %x, %x bias(%mask : tensor<1x2x?x?xf32>) : !rows, !rows, !rows -> !rows
  return %y : !rows
}

// CHECK-LABEL: func @either_of_two_bounds_is_no_window
//       CHECK:   seqpar.attention bshd %arg0, %arg0, %arg0 bias(%{{.*}} : tensor<1x1x?x?xi1>) :
func.func @either_of_two_bounds_is_no_window(%x: !rows, %prefix: index) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%n, %n) : tensor<1x1x?x?xi1>
  %mask = linalg.generic #pairs outs(%empty : tensor<1x1x?x?xi1>) {
  ^bb0(%old: i1):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %past = arith.cmpi sle, %j, %i : index
    %isPrefix = arith.cmpi slt, %j, %prefix : index
    %seen = arith.ori %past, %isPrefix : i1
    linalg.yield %seen : i1
  } -> tensor<1x1x?x?xi1>
  %y = seqpar.attention bshd %x, %x, %x bias(%mask : tensor<1x1x?x?xi1>) : !rows, !rows, !rows -> !rows
  return %y : !rows
}
