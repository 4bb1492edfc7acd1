// RUN: seqpar-opt %s --seqpar-recognize-masks --seqpar-parallelize=sizes=4 --canonicalize --verify-diagnostics | FileCheck %s

// A gather between two attentions would also be a remark, and so fail this.

!rows = tensor<1x?x2x8xf32>
#same = affine_map<(a, b, c, d) -> (a, b, c, d)>

// CHECK-LABEL: func @replaces_one_of_the_joined_parts
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention
//   CHECK-NOT:   all_gather
//       CHECK:   tensor.insert_slice
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention
func.func @replaces_one_of_the_joined_parts(%text: !rows, %x: !rows {seqpar.sequence = 1}) -> !rows {
  %c1 = arith.constant 1 : index
  %t = tensor.dim %text, %c1 : !rows
  %n = tensor.dim %x, %c1 : !rows
  %joined = tensor.concat dim(1) %text, %x : (!rows, !rows) -> !rows
  %a = seqpar.attention bshd %joined, %joined, %joined : !rows, !rows, !rows -> !rows
  %image = tensor.extract_slice %a[0, %t, 0, 0] [1, %n, 2, 8] [1, 1, 1, 1] : !rows to !rows
  %rotated = arith.negf %image : !rows
  %q = tensor.insert_slice %rotated into %a[0, %t, 0, 0] [1, %n, 2, 8] [1, 1, 1, 1] : !rows into !rows
  %b = seqpar.attention bshd %q, %a, %a : !rows, !rows, !rows -> !rows
  return %b : !rows
}

// CHECK-LABEL: func @whole_queries_and_split_keys
//       CHECK:   %[[A:.*]] = seqpar.parallel_attention
//  CHECK-NEXT:   %[[B:.*]] = seqpar.merged_attention bshd %arg0, %[[A]], %[[A]] over <ring, ulysses>
//  CHECK-NEXT:   seqpar.attention bshd %[[A]], %[[B]], %[[B]]
func.func @whole_queries_and_split_keys(%audio: !rows, %x: !rows {seqpar.sequence = 1}) -> !rows {
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  %b = seqpar.attention bshd %audio, %a, %a : !rows, !rows, !rows -> !rows
  %c = seqpar.attention bshd %a, %b, %b : !rows, !rows, !rows -> !rows
  return %c : !rows
}

// CHECK-LABEL: func @padded_control_rows
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention
func.func @padded_control_rows(%control: !rows, %x: !rows {seqpar.sequence = 1}) -> !rows {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %control, %c1 : !rows
  %n = tensor.dim %x, %c1 : !rows
  %missing = arith.subi %n, %m : index
  %padding = tensor.splat %zero[%missing] : !rows
  %padded = tensor.concat dim(1) %control, %padding : (!rows, !rows) -> !rows
  %sum = arith.addf %padded, %x : !rows
  %hint = seqpar.attention bshd %sum, %sum, %sum : !rows, !rows, !rows -> !rows
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  %h = arith.addf %a, %hint : !rows
  %b = seqpar.attention bshd %h, %h, %h : !rows, !rows, !rows -> !rows
  return %b : !rows
}

!five = tensor<1x5x2x8xf32>

// CHECK-LABEL: func @rows_of_a_strided_convolution
//       CHECK:   seqpar.parallel_attention
//  CHECK-NEXT:   seqpar.parallel_attention
func.func @rows_of_a_strided_convolution(%x: tensor<1x11x4xf32> {seqpar.sequence = 1},
                                         %w: tensor<3x4x16xf32>) -> !five {
  %zeros = arith.constant dense<0.0> : tensor<1x5x16xf32>
  %y = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>}
      ins(%x, %w : tensor<1x11x4xf32>, tensor<3x4x16xf32>) outs(%zeros : tensor<1x5x16xf32>) -> tensor<1x5x16xf32>
  %h = tensor.expand_shape %y [[0], [1], [2, 3]] output_shape [1, 5, 2, 8] : tensor<1x5x16xf32> into !five
  %a = seqpar.attention bshd %h, %h, %h : !five, !five, !five -> !five
  %b = seqpar.attention bshd %a, %a, %a : !five, !five, !five -> !five
  return %b : !five
}

!pairs = tensor<1x1x?x?xi1>

// Each rank takes two runs of rows, and the gather puts them back in order.
// CHECK-LABEL: func @causal_mask_with_padding
// CHECK-COUNT-2: tensor.extract_slice %arg0
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention {{.*}} causal key_mask({{.*}}) balanced :
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention {{.*}} causal key_mask({{.*}}) balanced :
//       CHECK:   seqpar.all_gather
//       CHECK:   scf.for
func.func @causal_mask_with_padding(%x: !rows {seqpar.sequence = 1}, %kept: tensor<?xi1>) -> !rows {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : !rows
  %empty = tensor.empty(%n, %n) : !pairs
  %mask = linalg.generic {indexing_maps = [affine_map<(b, h, i, j) -> (j)>, #same],
                          iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%kept : tensor<?xi1>) outs(%empty : !pairs) {
  ^bb0(%isKept: i1, %old: i1):
    %i = linalg.index 2 : index
    %j = linalg.index 3 : index
    %past = arith.cmpi sle, %j, %i : index
    %seen = arith.andi %past, %isKept : i1
    linalg.yield %seen : i1
  } -> !pairs
  %a = seqpar.attention bshd %x, %x, %x bias(%mask : !pairs) : !rows, !rows, !rows -> !rows
  %b = seqpar.attention bshd %a, %a, %a bias(%mask : !pairs) : !rows, !rows, !rows -> !rows
  return %b : !rows
}

!frames = tensor<1x?x?x2x8xf32>
#all = affine_map<(b, f, p, h, d) -> (b, f, p, h, d)>

// CHECK-LABEL: func @scale_for_each_frame
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention
//   CHECK-NOT:   all_gather
//       CHECK:   arith.divui
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention
func.func @scale_for_each_frame(%x: !rows {seqpar.sequence = 1}, %scales: tensor<?xf32>, %patches: index) -> !rows {
  %c0 = arith.constant 0 : index
  %frames = tensor.dim %scales, %c0 : tensor<?xf32>
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  %view = tensor.expand_shape %a [[0], [1, 2], [3], [4]] output_shape [1, %frames, %patches, 2, 8] : !rows into !frames
  %empty = tensor.empty(%frames, %patches) : !frames
  %scaled = linalg.generic {indexing_maps = [#all, affine_map<(b, f, p, h, d) -> (f)>, #all],
                            iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]}
      ins(%view, %scales : !frames, tensor<?xf32>) outs(%empty : !frames) {
  ^bb0(%element: f32, %scale: f32, %old: f32):
    %product = arith.mulf %element, %scale : f32
    linalg.yield %product : f32
  } -> !frames
  %h = tensor.collapse_shape %scaled [[0], [1, 2], [3], [4]] : !frames into !rows
  %b = seqpar.attention bshd %h, %h, %h : !rows, !rows, !rows -> !rows
  return %b : !rows
}

// The bias is put in the order of the ranks' rows. The first op gets replaced.
// CHECK-LABEL: func @bias_on_joined_rows
//       CHECK:   seqpar.all_gather {{.*}} : tensor<?xi64>
//       CHECK:   "the bias is for {} keys, but there are {}"
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention
//   CHECK-NOT:   all_gather
//       CHECK:   seqpar.parallel_attention {{.*}} bias(
func.func @bias_on_joined_rows(%text: !rows, %x: !rows {seqpar.sequence = 1}, %bias: tensor<1x1x1x?xf32>) -> !rows {
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  %joined = tensor.concat dim(1) %text, %a : (!rows, !rows) -> !rows
  %b = seqpar.attention bshd %joined, %joined, %joined bias(%bias : tensor<1x1x1x?xf32>) : !rows, !rows, !rows -> !rows
  return %b : !rows
}
