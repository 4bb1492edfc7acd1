// RUN: seqpar-opt %s --seqpar-split-parameters --canonicalize | FileCheck %s

module attributes {seqpar.mesh = #seqpar.mesh<tp = ?>} {
  // CHECK-LABEL: func.func @columns
  //   CHECK-NOT:   seqpar.parameter "
  //       CHECK:   seqpar.parameter_piece "w" of tensor<4x6xf32> rows %c4 stride %c6 ranges(%{{[^,]*}}, %{{[^,]*}}) sizes
  func.func @columns() -> tensor<4x?xf32> {
    %c6 = arith.constant 6 : index
    %l = seqpar.split_lengths %c6 over <tp>
    %w = seqpar.parameter "w" : tensor<4x6xf32>
    %own = seqpar.split %w over <tp> dim 1 by %l : tensor<4x6xf32> -> tensor<4x?xf32>
    return %own : tensor<4x?xf32>
  }

  // CHECK-LABEL: func.func @joined_halves
  //       CHECK:   seqpar.parameter_piece "w" of tensor<8xf32> rows %c1 stride %{{.*}} ranges(%{{.*}}, %[[N:.*]], %{{.*}}, %{{.*}}) sizes
  //  CHECK-NEXT:   return
  func.func @joined_halves() -> tensor<?xf32> {
    %c4 = arith.constant 4 : index
    %l = seqpar.split_lengths %c4 over <tp>
    %w = seqpar.parameter "w" : tensor<8xf32>
    %first = tensor.extract_slice %w[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %second = tensor.extract_slice %w[4] [4] [1] : tensor<8xf32> to tensor<4xf32>
    %a = seqpar.split %first over <tp> dim 0 by %l : tensor<4xf32> -> tensor<?xf32>
    %b = seqpar.split %second over <tp> dim 0 by %l : tensor<4xf32> -> tensor<?xf32>
    %own = tensor.concat dim(0) %a, %b : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    return %own : tensor<?xf32>
  }

  // CHECK-LABEL: func.func @a_size_does_not_load_it
  //   CHECK-NOT:   seqpar.parameter "
  //       CHECK:   seqpar.parameter_size "w" of tensor<?xf32> dim 0
  //       CHECK:   seqpar.parameter_piece
  func.func @a_size_does_not_load_it() -> tensor<?xf32> {
    %c0 = arith.constant 0 : index
    %w = seqpar.parameter "w" : tensor<?xf32>
    %n = tensor.dim %w, %c0 : tensor<?xf32>
    %l = seqpar.split_lengths %n over <tp>
    %own = seqpar.split %w over <tp> dim 0 by %l : tensor<?xf32> -> tensor<?xf32>
    return %own : tensor<?xf32>
  }

  // CHECK-LABEL: func.func @a_piece_that_changes_between_forwards
  //   CHECK-NOT:   seqpar.parameter_piece
  //       CHECK:   seqpar.split %
  func.func @a_piece_that_changes_between_forwards(%n: index) -> tensor<?xf32> {
    %l = seqpar.split_lengths %n over <tp>
    %w = seqpar.parameter "positions" : tensor<99xf32>
    %used = tensor.extract_slice %w[0] [%n] [1] : tensor<99xf32> to tensor<?xf32>
    %own = seqpar.split %used over <tp> dim 0 by %l : tensor<?xf32> -> tensor<?xf32>
    return %own : tensor<?xf32>
  }

  // CHECK-LABEL: func.func @a_slice_that_all_ranks_take
  //   CHECK-NOT:   seqpar.parameter_piece
  func.func @a_slice_that_all_ranks_take() -> tensor<4xf32> {
    %w = seqpar.parameter "w" : tensor<8xf32>
    %half = tensor.extract_slice %w[4] [4] [1] : tensor<8xf32> to tensor<4xf32>
    return %half : tensor<4xf32>
  }

  // CHECK-LABEL: func.func @reshapes_become_part_of_the_piece
  //       CHECK:   %[[PIECE:.*]] = seqpar.parameter_piece "w" of tensor<4x6xf32> rows %c4 stride %c6 {{.*}} : tensor<4x?xf32>
  //  CHECK-NEXT:   return %[[PIECE]]
  func.func @reshapes_become_part_of_the_piece() -> tensor<4x?xf32> {
    %c3 = arith.constant 3 : index
    %l = seqpar.split_lengths %c3 over <tp>
    %w = seqpar.parameter "w" : tensor<4x6xf32>
    %heads = tensor.expand_shape %w [[0], [1, 2]] output_shape [4, 3, 2] : tensor<4x6xf32> into tensor<4x3x2xf32>
    %own = seqpar.split %heads over <tp> dim 1 by %l : tensor<4x3x2xf32> -> tensor<4x?x2xf32>
    %flat = tensor.collapse_shape %own [[0], [1, 2]] : tensor<4x?x2xf32> into tensor<4x?xf32>
    return %flat : tensor<4x?xf32>
  }

  // CHECK-LABEL: func.func @row_chosen_by_the_rank
  //       CHECK:   %[[FIRST:.*]] = arith.muli %{{.*}}, %c6
  //       CHECK:   seqpar.parameter_piece "blocks.{}.w"[%arg0] of tensor<4x6xf32> rows %c1 {{.*}} ranges(%[[FIRST]], %c6) : tensor<6xf32>
  func.func @row_chosen_by_the_rank(%layer: index) -> tensor<6xf32> {
    %rank = seqpar.rank over <tp>
    %w = seqpar.parameter "blocks.{}.w"[%layer] : tensor<4x6xf32>
    %own = tensor.extract_slice %w[%rank, 0] [1, 6] [1, 1] : tensor<4x6xf32> to tensor<6xf32>
    return %own : tensor<6xf32>
  }

  // CHECK-LABEL: func.func @slice_with_a_step_is_no_piece
  //       CHECK:   seqpar.parameter "w"
  //  CHECK-NEXT:   tensor.extract_slice
  func.func @slice_with_a_step_is_no_piece() -> tensor<4xf32> {
    %rank = seqpar.rank over <tp>
    %w = seqpar.parameter "w" : tensor<8xf32>
    %own = tensor.extract_slice %w[%rank] [4] [2] : tensor<8xf32> to tensor<4xf32>
    return %own : tensor<4xf32>
  }

  // CHECK-LABEL: func.func @pieces_of_two_parameters_are_joined_afterwards
  //       CHECK:   %[[A:.*]] = seqpar.parameter_piece "a"
  //       CHECK:   %[[B:.*]] = seqpar.parameter_piece "b"
  //       CHECK:   tensor.concat dim(0) %[[A]], %[[B]]
  func.func @pieces_of_two_parameters_are_joined_afterwards() -> tensor<?xf32> {
    %c4 = arith.constant 4 : index
    %l = seqpar.split_lengths %c4 over <tp>
    %a = seqpar.parameter "a" : tensor<4xf32>
    %b = seqpar.parameter "b" : tensor<4xf32>
    %p = seqpar.split %a over <tp> dim 0 by %l : tensor<4xf32> -> tensor<?xf32>
    %q = seqpar.split %b over <tp> dim 0 by %l : tensor<4xf32> -> tensor<?xf32>
    %own = tensor.concat dim(0) %p, %q : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    return %own : tensor<?xf32>
  }
}
