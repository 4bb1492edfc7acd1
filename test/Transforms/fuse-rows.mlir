// RUN: seqpar-opt %s --seqpar-expand-to-linalg --seqpar-insert-checks --seqpar-simplify --seqpar-fuse-elementwise --seqpar-fuse-rows --seqpar-simplify --cse | FileCheck %s --implicit-check-not=linalg.generic

!t = tensor<5x32xf32>
!row = tensor<5xf32>
!half = tensor<5x16xf32>

// CHECK-LABEL: func @residual_and_norm_are_one_op_with_two_results
//       CHECK:   %[[BOTH:.*]]:2 = linalg.generic
//       CHECK:     seqpar.reduce_row addf %c32
//       CHECK:       arith.addf
//       CHECK:       seqpar.term
//       CHECK:     math.rsqrt
//       CHECK:   return %[[BOTH]]#1, %[[BOTH]]#0
func.func @residual_and_norm_are_one_op_with_two_results(%x: !t, %update: !t) -> (!t, !t) {
  %zeros = arith.constant dense<0.0> : !row
  %sum = arith.addf %x, %update : !t
  %squares = arith.mulf %sum, %sum : !t
  %total = linalg.reduce { arith.addf } ins(%squares : !t) outs(%zeros : !row) dimensions = [1]
  %factor = math.rsqrt %total : !row
  %factors = linalg.broadcast ins(%factor : !row) outs(%x : !t) dimensions = [1]
  %y = arith.mulf %sum, %factors : !t
  return %sum, %y : !t, !t
}

// CHECK-LABEL: func @halves_of_a_turn_share_one_read
//       CHECK:   linalg.generic
//       CHECK:     %[[PARTNER:.*]] = arith.select %{{.*}} : index
//  CHECK-NEXT:     tensor.extract %arg0[%{{.*}}, %[[PARTNER]]]
//   CHECK-NOT:     tensor.extract %arg0
//   CHECK-NOT:   tensor.concat
//       CHECK:   return
func.func @halves_of_a_turn_share_one_read(%x: !t, %scale: !t, %sin: !t) -> !t {
  %scaled = arith.mulf %x, %scale : !t
  %a = tensor.extract_slice %scaled[0, 0] [5, 16] [1, 1] : !t to !half
  %b = tensor.extract_slice %scaled[0, 16] [5, 16] [1, 1] : !t to !half
  %negated = arith.negf %b : !half
  %turned = tensor.concat dim(1) %negated, %a : (!half, !half) -> !t
  %y = arith.mulf %sin, %turned : !t
  return %y : !t
}

// CHECK-LABEL: func @interleaved_channels_of_a_new_tensor
//       CHECK:   linalg.generic
//       CHECK:     arith.remui %{{.*}}, %c2
//   CHECK-NOT:   tensor.insert_slice
//       CHECK:   return
func.func @interleaved_channels_of_a_new_tensor(%a: !half, %b: !half) -> !t {
  %sum = arith.addf %a, %b : !half
  %difference = arith.subf %a, %b : !half
  %empty = tensor.empty() : !t
  %even = tensor.insert_slice %sum into %empty[0, 0] [5, 16] [1, 2] : !half into !t
  %y = tensor.insert_slice %difference into %even[0, 1] [5, 16] [1, 2] : !half into !t
  return %y : !t
}

// CHECK-LABEL: func @update_of_a_tensor_stays_in_place
//       CHECK:   linalg.generic
//       CHECK:   tensor.insert_slice
func.func @update_of_a_tensor_stays_in_place(%a: !half, %cache: !t) -> !t {
  %sum = arith.addf %a, %a : !half
  %y = tensor.insert_slice %sum into %cache[0, 0] [5, 16] [1, 1] : !half into !t
  return %y : !t
}

// CHECK-LABEL: func @dear_producer_is_not_repeated
//       CHECK:   linalg.generic
//       CHECK:     math.sin
//       CHECK:   linalg.generic
//   CHECK-NOT:     math.sin
//       CHECK:     seqpar.reduce_row
func.func @dear_producer_is_not_repeated(%x: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !row
  %waves = math.sin %x : !t
  %total = linalg.reduce { arith.addf } ins(%waves : !t) outs(%zeros : !row) dimensions = [1]
  %totals = linalg.broadcast ins(%total : !row) outs(%x : !t) dimensions = [1]
  %y = arith.divf %waves, %totals : !t
  return %y : !t
}

// CHECK-LABEL: func @reduction_across_rows_stays_apart
//       CHECK:   linalg.generic {{.*}}"reduction"
//       CHECK:   linalg.generic
//   CHECK-NOT:   seqpar.reduce_row
//       CHECK:   return
func.func @reduction_across_rows_stays_apart(%x: !t, %start: tensor<32xf32>) -> !t {
  %total = linalg.reduce { arith.addf } ins(%x : !t) outs(%start : tensor<32xf32>) dimensions = [0]
  %totals = linalg.broadcast ins(%total : tensor<32xf32>) outs(%x : !t) dimensions = [0]
  %y = arith.divf %x, %totals : !t
  return %y : !t
}

// One block of a GPU would do the work of each sample.
// CHECK-LABEL: func @small_reduction_does_not_take_a_large_consumer
//       CHECK:   linalg.generic
//       CHECK:     seqpar.reduce_row
//       CHECK:   linalg.generic
//   CHECK-NOT:     seqpar.reduce_row
//       CHECK:   return
func.func @small_reduction_does_not_take_a_large_consumer(%x: !t, %start: !row, %video: tensor<5x?x64xf32>) -> tensor<5x?x64xf32> {
  %total = linalg.reduce { arith.addf } ins(%x : !t) outs(%start : !row) dimensions = [1]
  %totals = linalg.broadcast ins(%total : !row) outs(%video : tensor<5x?x64xf32>) dimensions = [1, 2]
  %y = arith.divf %video, %totals : tensor<5x?x64xf32>
  return %y : tensor<5x?x64xf32>
}

// CHECK-LABEL: func @divisor_outside_a_slice_is_still_checked
//       CHECK:   linalg.generic {{.*}} outs(%{{.*}} : tensor<32xi32>)
//       CHECK:     seqpar.guard
//       CHECK:   linalg.generic {{.*}} outs(%{{.*}} : tensor<16xi32>)
func.func @divisor_outside_a_slice_is_still_checked(%a: tensor<32xi32>, %b: tensor<32xi32>) -> tensor<16xi32> {
  %quotients = arith.divui %a, %b : tensor<32xi32>
  %some = tensor.extract_slice %quotients[0] [16] [1] : tensor<32xi32> to tensor<16xi32>
  %y = arith.muli %some, %some : tensor<16xi32>
  return %y : tensor<16xi32>
}

// CHECK-LABEL: func @looked_up_row_is_checked_once
//       CHECK:   linalg.generic
//       CHECK:     seqpar.guard
//   CHECK-NOT:     seqpar.guard
//       CHECK:     arith.mulf
func.func @looked_up_row_is_checked_once(%x: tensor<2x5x32xf32>, %table: tensor<?x32xf32>, %indices: tensor<5x1xindex>) -> tensor<2x5x32xf32> {
  %rows = tensor.gather %table[%indices] gather_dims([0]) : (tensor<?x32xf32>, tensor<5x1xindex>) -> !t
  %spread = linalg.broadcast ins(%rows : !t) outs(%x : tensor<2x5x32xf32>) dimensions = [0]
  %y = arith.mulf %x, %spread : tensor<2x5x32xf32>
  return %y : tensor<2x5x32xf32>
}

// CHECK-LABEL: func @two_reduced_dimensions_are_one_row
//       CHECK:   %[[TERMS:.*]] = arith.constant 128 : index
//       CHECK:   linalg.generic
//       CHECK:     seqpar.reduce_row addf %[[TERMS]]
func.func @two_reduced_dimensions_are_one_row(%x: tensor<5x8x16xf32>, %start: !row) -> !row {
  %total = linalg.reduce { arith.addf } ins(%x : tensor<5x8x16xf32>) outs(%start : !row) dimensions = [1, 2]
  return %total : !row
}

// CHECK-LABEL: func @residual_is_gated_by_a_channel_of_its_own
//       CHECK:   %[[BOTH:.*]]:2 = linalg.generic
//       CHECK:     math.exp
//       CHECK:   return %[[BOTH]]#1, %[[BOTH]]#0
func.func @residual_is_gated_by_a_channel_of_its_own(%a: !t, %b: !t, %c: !t) -> (!t, !t) {
  %ab = arith.addf %a, %b : !t
  %x = arith.addf %ab, %c : !t
  %first = tensor.extract_slice %x[0, 0] [5, 1] [1, 1] : !t to !row
  %gate = math.exp %first : !row
  %gates = linalg.broadcast ins(%gate : !row) outs(%a : !t) dimensions = [1]
  %y = arith.mulf %x, %gates : !t
  return %x, %y : !t, !t
}

// CHECK-LABEL: func @row_too_long_for_a_block_stays_apart
//       CHECK:   linalg.generic {{.*}} outs(%{{.*}} : tensor<5xf32>)
//       CHECK:   linalg.generic
//   CHECK-NOT:     seqpar.reduce_row
//       CHECK:   return
func.func @row_too_long_for_a_block_stays_apart(%x: tensor<5x65537xf32>, %start: !row) -> tensor<5x65537xf32> {
  %total = linalg.reduce { arith.addf } ins(%x : tensor<5x65537xf32>) outs(%start : !row) dimensions = [1]
  %totals = linalg.broadcast ins(%total : !row) outs(%x : tensor<5x65537xf32>) dimensions = [1]
  %y = arith.divf %x, %totals : tensor<5x65537xf32>
  return %y : tensor<5x65537xf32>
}

// CHECK-LABEL: func @dynamic_row_is_one_op
//       CHECK:   linalg.generic
//       CHECK:     seqpar.reduce_row addf %dim
//       CHECK:     arith.divf
func.func @dynamic_row_is_one_op(%x: tensor<5x?xf32>, %start: !row) -> tensor<5x?xf32> {
  %total = linalg.reduce { arith.addf } ins(%x : tensor<5x?xf32>) outs(%start : !row) dimensions = [1]
  %totals = linalg.broadcast ins(%total : !row) outs(%x : tensor<5x?xf32>) dimensions = [1]
  %y = arith.divf %x, %totals : tensor<5x?xf32>
  return %y : tensor<5x?xf32>
}

// CHECK-LABEL: func @collapse_of_an_argument_stays_a_view
//       CHECK:   %[[FLAT:.*]] = tensor.collapse_shape %arg0
//       CHECK:   linalg.generic {{.*}} ins(%[[FLAT]]
//   CHECK-NOT:     arith.divui
func.func @collapse_of_an_argument_stays_a_view(%x: tensor<5x4x8xf32>) -> !t {
  %flat = tensor.collapse_shape %x [[0], [1, 2]] : tensor<5x4x8xf32> into !t
  %y = math.exp %flat : !t
  return %y : !t
}
