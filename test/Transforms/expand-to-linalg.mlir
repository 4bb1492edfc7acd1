// RUN: seqpar-opt %s --seqpar-expand-to-linalg --cse | FileCheck %s
// RUN: seqpar-opt %s --seqpar-expand-to-linalg --canonicalize | FileCheck %s --check-prefix=FOLDED

!t = tensor<?x4xf32>

// CHECK-LABEL: func @elementwise_op_becomes_a_kernel
// CHECK: linalg.generic {{.*}} ins(%arg0, %arg1
// CHECK: arith.addf %{{.*}} : f32
func.func @elementwise_op_becomes_a_kernel(%x: !t, %y: !t) -> !t {
  %sum = arith.addf %x, %y : !t
  return %sum : !t
}

// CHECK-LABEL: func @operand_that_would_fold_away_is_kept_for_its_check
// CHECK: linalg.generic {{.*}} ins(%arg0, %arg1, %arg1
func.func @operand_that_would_fold_away_is_kept_for_its_check(%c: tensor<?x4xi1>, %x: !t) -> !t {
  %y = arith.select %c, %x, %x : tensor<?x4xi1>, !t
  return %y : !t
}

// CHECK-LABEL: func @scalars_and_a_choice_between_tensors_stay
// CHECK-NEXT: arith.addf %arg3, %arg3 : f32
// CHECK-NEXT: arith.select %arg0, %arg1, %arg2 : tensor<?x4xf32>
func.func @scalars_and_a_choice_between_tensors_stay(%c: i1, %x: !t, %y: !t, %s: f32) -> (f32, !t) {
  %twice = arith.addf %s, %s : f32
  %z = arith.select %c, %x, %y : !t
  return %twice, %z : f32, !t
}

// CHECK-LABEL: func @bitcast_may_know_other_sizes_than_its_operand
// CHECK: %[[CAST:.*]] = tensor.cast %arg0 : tensor<?x4xf32> to tensor<3x4xf32>
// CHECK: linalg.generic {{.*}} ins(%[[CAST]]
// CHECK: arith.bitcast %{{.*}} : f32 to i32
func.func @bitcast_may_know_other_sizes_than_its_operand(%x: !t) -> tensor<3x4xi32> {
  %bits = tensor.bitcast %x : !t to tensor<3x4xi32>
  return %bits : tensor<3x4xi32>
}

// CHECK-LABEL: func @poison_tensor_is_empty
// CHECK: %[[EMPTY:.*]] = tensor.empty(%c0) : tensor<?x4xf32>
// CHECK: %[[SCALAR:.*]] = ub.poison : f32
// CHECK: return %[[EMPTY]], %[[SCALAR]]
func.func @poison_tensor_is_empty() -> (!t, f32) {
  %tensor = ub.poison : !t
  %scalar = ub.poison : f32
  return %tensor, %scalar : !t, f32
}

// CHECK-LABEL: func @gather_reads_at_its_coordinates
// CHECK: tensor.empty() : tensor<3x4xf32>
// CHECK: %[[I:.*]] = linalg.index 0
// CHECK: %[[J:.*]] = linalg.index 1
// CHECK: %[[WORD:.*]] = tensor.extract %arg1[%[[I]], %c0]
// CHECK: %[[ROW:.*]] = arith.index_cast %[[WORD]]
// CHECK: tensor.extract %arg0[%[[ROW]], %[[J]]]
func.func @gather_reads_at_its_coordinates(%x: tensor<9x4xf32>, %at: tensor<3x1xi32>) -> tensor<3x4xf32> {
  %y = tensor.gather %x[%at] gather_dims([0]) : (tensor<9x4xf32>, tensor<3x1xi32>) -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: func @gather_may_keep_its_dimension
// CHECK: tensor.empty() : tensor<3x9x1xf32>
// CHECK: %[[ROW:.*]] = linalg.index 1
// CHECK: %[[COLUMN:.*]] = tensor.extract %arg1
// CHECK: tensor.extract %arg0[%[[ROW]], %[[COLUMN]]]
func.func @gather_may_keep_its_dimension(%x: tensor<9x4xf32>, %at: tensor<3x1xindex>) -> tensor<3x9x1xf32> {
  %y = tensor.gather %x[%at] gather_dims([1]) : (tensor<9x4xf32>, tensor<3x1xindex>) -> tensor<3x9x1xf32>
  return %y : tensor<3x9x1xf32>
}

// CHECK-LABEL: func @scatter_reads_the_last_update_of_each_row
// CHECK: seqpar.check %{{.*}}, "dimension 0 of the scattered tensor (from 'arg0') is {}, but the number of indices (from 'arg2') is {}"
// CHECK: %[[NONE:.*]] = linalg.fill ins(%c-1_i64 {{.*}} -> tensor<9xi64>
// CHECK: %[[LAST:.*]] = scf.for {{.*}} = %[[NONE]])
// CHECK: arith.maxsi
// CHECK: linalg.generic {{.*}} ins(%arg1
// CHECK-NEXT: ^bb0(%[[OLD:[^:]*]]: f32
// CHECK: %[[I:.*]] = linalg.index 0
// CHECK: %[[J:.*]] = linalg.index 1
// CHECK: tensor.extract %[[LAST]][%[[I]]]
// CHECK: arith.cmpi sge, %[[UPDATE:.*]], %c0
// CHECK: tensor.extract %arg0[%[[UPDATE]], %[[J]]]
// CHECK: } else {
// CHECK-NEXT: scf.yield %[[OLD]]
func.func @scatter_reads_the_last_update_of_each_row(%rows: !t, %x: tensor<9x4xf32>, %at: tensor<?x1xindex>) -> tensor<9x4xf32> {
  %y = tensor.scatter %rows into %x[%at] scatter_dims([0]) unique : (!t, tensor<9x4xf32>, tensor<?x1xindex>) -> tensor<9x4xf32>
  return %y : tensor<9x4xf32>
}

// CHECK-LABEL: func @scatter_numbers_a_grid_of_updates_by_rows
// CHECK: scf.for %{{.*}} = %c0 to %c6
// CHECK: scf.if
// CHECK-NEXT: %[[I:.*]] = arith.divui %[[UPDATE:.*]], %c3
// CHECK-NEXT: %[[J:.*]] = arith.remui %[[UPDATE]], %c3
// CHECK-NEXT: tensor.extract %arg0[%[[I]], %[[J]], %c0]
func.func @scatter_numbers_a_grid_of_updates_by_rows(%new: tensor<2x3x1xf32>, %x: tensor<9xf32>, %at: tensor<2x3x1xindex>) -> tensor<9xf32> {
  %y = tensor.scatter %new into %x[%at] scatter_dims([0]) unique : (tensor<2x3x1xf32>, tensor<9xf32>, tensor<2x3x1xindex>) -> tensor<9xf32>
  return %y : tensor<9xf32>
}

// CHECK-LABEL: func @generate_becomes_a_kernel
// CHECK: %[[EMPTY:.*]] = tensor.empty(%arg0)
// CHECK: linalg.generic {{.*}} outs(%[[EMPTY]]
// CHECK: %[[I:.*]] = linalg.index 0
// CHECK: linalg.yield %[[I]]
func.func @generate_becomes_a_kernel(%n: index) -> tensor<?xindex> {
  %y = tensor.generate %n {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<?xindex>
  return %y : tensor<?xindex>
}

// FOLDED-LABEL: func @splat_does_not_fold_to_a_huge_constant
// FOLDED: linalg.fill
func.func @splat_does_not_fold_to_a_huge_constant() -> tensor<100000000xf32> {
  %one = arith.constant 1.0 : f32
  %ones = tensor.splat %one : tensor<100000000xf32>
  return %ones : tensor<100000000xf32>
}

// CHECK-LABEL: func @pad_checks_the_size_that_its_type_claims
// CHECK: seqpar.check %{{.*}}, "dimension 0 is padded to {}, but the result's type says {}"(%{{.*}}, %c8)
// CHECK-NOT: seqpar.check
// CHECK: %[[FILLED:.*]] = linalg.fill ins(%arg1
// CHECK: tensor.insert_slice %arg0 into %[[FILLED]][1, 0]
func.func @pad_checks_the_size_that_its_type_claims(%x: !t, %value: f32) -> tensor<8x4xf32> {
  %y = tensor.pad %x low[1, 0] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %value : f32
  } : !t to tensor<8x4xf32>
  return %y : tensor<8x4xf32>
}

// CHECK-LABEL: func @dynamic_size_of_a_pad_may_be_a_constant
// CHECK: %[[PADDED:.*]] = tensor.insert_slice %arg0 {{.*}} into tensor<7xf32>
// CHECK: tensor.cast %[[PADDED]] : tensor<7xf32> to tensor<?xf32>
func.func @dynamic_size_of_a_pad_may_be_a_constant(%x: tensor<4xf32>, %value: f32) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %y = tensor.pad %x low[%c1] high[2] {
  ^bb0(%i: index):
    tensor.yield %value : f32
  } : tensor<4xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func @softmax_is_taken_apart
// CHECK-NOT: linalg.softmax
// CHECK: arith.maxnumf
// CHECK: math.exp
// CHECK: arith.addf
// CHECK: arith.divf
func.func @softmax_is_taken_apart(%x: !t) -> !t {
  %y = linalg.softmax dimension(1) ins(%x : !t) outs(%x : !t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @softmax_may_know_other_sizes_than_its_input
// CHECK: %[[CAST:.*]] = tensor.cast %arg0 : tensor<?x4xf32> to tensor<3x?xf32>
// CHECK: linalg.generic {{.*}} ins(%[[CAST]]
func.func @softmax_may_know_other_sizes_than_its_input(%x: !t, %init: tensor<3x?xf32>) -> tensor<3x?xf32> {
  %y = linalg.softmax dimension(1) ins(%x : !t) outs(%init : tensor<3x?xf32>) -> tensor<3x?xf32>
  return %y : tensor<3x?xf32>
}

// CHECK-LABEL: func @pad_of_a_pack_is_expanded_too
// CHECK-NOT: tensor.pad
// CHECK: linalg.fill ins(%arg1
// CHECK: tensor.expand_shape
// CHECK: linalg.generic
func.func @pad_of_a_pack_is_expanded_too(%x: tensor<7xf32>, %value: f32, %tiles: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %y = linalg.pack %x padding_value(%value : f32) inner_dims_pos = [0] inner_tiles = [4] into %tiles : tensor<7xf32> -> tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}

// CHECK-LABEL: func @pack_may_know_other_sizes_than_its_source
// CHECK: tensor.insert_slice %arg0 {{.*}} into tensor<8x3xf32>
func.func @pack_may_know_other_sizes_than_its_source(%x: tensor<?x3xf32>, %tiles: tensor<?x2x4xf32>) -> tensor<?x2x4xf32> {
  %y = linalg.pack %x outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [4] into %tiles : tensor<?x3xf32> -> tensor<?x2x4xf32>
  return %y : tensor<?x2x4xf32>
}

// CHECK-LABEL: func @unpack_drops_the_padding
// CHECK: tensor.collapse_shape
// CHECK: tensor.extract_slice %{{.*}}[0] [7] [1]
func.func @unpack_drops_the_padding(%tiles: tensor<2x4xf32>, %x: tensor<7xf32>) -> tensor<7xf32> {
  %y = linalg.unpack %tiles inner_dims_pos = [0] inner_tiles = [4] into %x : tensor<2x4xf32> -> tensor<7xf32>
  return %y : tensor<7xf32>
}

// CHECK-LABEL: func @named_ops_but_fills_become_generic
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: linalg.generic {{.*}}"reduction"
// CHECK-NOT: seqpar.overwrite
// CHECK: return
func.func @named_ops_but_fills_become_generic(%x: !t, %w: tensor<4x4xf32>, %zero: f32) -> !t {
  %zeros = linalg.fill ins(%zero : f32) outs(%x : !t) -> !t
  %y = linalg.matmul ins(%x, %w : !t, tensor<4x4xf32>) outs(%zeros : !t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @op_that_writes_a_diagonal_keeps_the_rest
// CHECK: ^bb0(%[[NEW:.*]]: f32, %[[OLD:.*]]: f32):
// CHECK-NEXT: %[[ELEMENT:.*]] = seqpar.overwrite %[[OLD]] with %[[NEW]]
// CHECK-NEXT: linalg.yield %[[ELEMENT]]
func.func @op_that_writes_a_diagonal_keeps_the_rest(%diagonal: tensor<4xf32>, %x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%diagonal : tensor<4xf32>) outs(%x : tensor<4x4xf32>) {
  ^bb0(%new: f32, %old: f32):
    linalg.yield %new : f32
  } -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}
