// RUN: seqpar-opt %s --split-input-file --seqpar-convert-shard \
// RUN:   | FileCheck %s --implicit-check-not=shard.

// CHECK: seqpar.mesh = #seqpar.mesh<g0 = 2, g1 = ?>
shard.grid @g(shape = 2x?)

// CHECK-LABEL: @queries_keep_their_order
// CHECK: %[[LINEAR:.*]] = seqpar.rank over <g0, g1>
// CHECK: %[[SECOND:.*]] = seqpar.rank over <g1>
// CHECK: %[[FIRST:.*]] = seqpar.rank over <g0>
// CHECK: %[[ROWS:.*]] = seqpar.size over <g0>
// CHECK: %[[COLUMNS:.*]] = seqpar.size over <g1>
// CHECK: return %[[LINEAR]], %[[SECOND]], %[[FIRST]], %[[ROWS]], %[[COLUMNS]]
func.func @queries_keep_their_order() -> (index, index, index, index, index) {
  %r = shard.process_linear_index on @g : index
  %i:2 = shard.process_multi_index on @g axes = [1, 0] : index, index
  %s:2 = shard.grid_shape @g : index, index
  return %r, %i#0, %i#1, %s#0, %s#1 : index, index, index, index, index
}

// CHECK-LABEL: @dynamic_pieces_have_their_lengths_gathered
// CHECK: %[[OWN:.*]] = tensor.dim %arg0
// CHECK: %[[ALL:.*]] = seqpar.gather_lengths %[[OWN]] over <g1, g0>
// CHECK: seqpar.all_gather %arg0 over <g1, g0> dim 1 by %[[ALL]]
func.func @dynamic_pieces_have_their_lengths_gathered(%x: tensor<3x?xf32>) -> tensor<3x?xf32> {
  %y = shard.all_gather %x on @g grid_axes = [1, 0] gather_axis = 1 : tensor<3x?xf32> -> tensor<3x?xf32>
  return %y : tensor<3x?xf32>
}

// CHECK-LABEL: @static_pieces_need_no_gather_of_lengths
// CHECK-NOT: gather_lengths
// CHECK: %[[Y:.*]] = seqpar.all_to_all %arg0 over <g0> split 1 by %{{.*}} concat 0 by
// CHECK: tensor.cast %[[Y]] : tensor<?x?xf32> to tensor<8x3xf32>
func.func @static_pieces_need_no_gather_of_lengths(%x: tensor<4x6xf32>) -> tensor<8x3xf32> {
  %y = shard.all_to_all %x on @g grid_axes = [0] split_axis = 1 concat_axis = 0 : tensor<4x6xf32> -> tensor<8x3xf32>
  return %y : tensor<8x3xf32>
}

// CHECK-LABEL: @one_dimension_is_cut_and_joined_through_another
// CHECK: %[[X:.*]] = tensor.expand_shape %arg0 {{.*}} into tensor<1x4xf32>
// CHECK: %[[Y:.*]] = seqpar.all_to_all %[[X]] over <g0> split 1 by %{{.*}} concat 0 by
// CHECK: tensor.collapse_shape %[[Y]]
func.func @one_dimension_is_cut_and_joined_through_another(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = shard.all_to_all %x on @g grid_axes = [0] split_axis = 0 concat_axis = 0 : tensor<4xf32> -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @slice_does_not_communicate
// CHECK-NOT: gather
// CHECK: seqpar.split %arg0 over <g1> dim 0
func.func @slice_does_not_communicate(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = shard.all_slice %x on @g grid_axes = [1] slice_axis = 0 : tensor<?xf32> -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @input_is_widened_before_the_reduction
// CHECK: %[[FLOATS:.*]] = arith.extf %arg0
// CHECK: seqpar.all_reduce max %[[FLOATS]] over <g0> : tensor<4xf64>
// CHECK: %[[NUMBERS:.*]] = arith.extsi %arg1
// CHECK: seqpar.all_reduce min %[[NUMBERS]]
// CHECK: %[[TRUTHS:.*]] = arith.extui %arg2
// CHECK: seqpar.all_reduce sum %[[TRUTHS]]
func.func @input_is_widened_before_the_reduction(%x: tensor<4xf32>, %y: tensor<4xi8>, %z: tensor<4xi1>) {
  %a = shard.all_reduce %x on @g grid_axes = [0] reduction = max : tensor<4xf32> -> tensor<4xf64>
  %b = shard.all_reduce %y on @g grid_axes = [0] reduction = min : tensor<4xi8> -> tensor<4xi32>
  %c = shard.all_reduce %z on @g grid_axes = [0] : tensor<4xi1> -> tensor<4xi32>
  return
}

// CHECK-LABEL: @only_a_sum_is_scattered_as_it_is_reduced
// CHECK: seqpar.reduce_scatter
// CHECK: %[[LARGEST:.*]] = seqpar.all_reduce max
// CHECK: seqpar.split %[[LARGEST]]
func.func @only_a_sum_is_scattered_as_it_is_reduced(%x: tensor<4xf32>) {
  %a = shard.reduce_scatter %x on @g grid_axes = [0] scatter_axis = 0 : tensor<4xf32> -> tensor<2xf32>
  %b = shard.reduce_scatter %x on @g grid_axes = [0] reduction = max scatter_axis = 0 : tensor<4xf32> -> tensor<2xf32>
  return
}

// CHECK-LABEL: @root_is_checked_and_picked
// CHECK: %[[SIZE:.*]] = seqpar.size over <g1>
// CHECK: %[[FITS:.*]] = arith.cmpi ult, %arg1, %[[SIZE]]
// CHECK: cf.assert %[[FITS]], "the root is outside its group"
// CHECK: %[[ALL:.*]] = seqpar.all_gather
// CHECK: tensor.extract_slice %[[ALL]]
func.func @root_is_checked_and_picked(%x: tensor<4xf32>, %root: index) -> tensor<4xf32> {
  %y = shard.broadcast %x on @g grid_axes = [1] root = [%root] : (tensor<4xf32>, index) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @dead_annotations_go
// CHECK-NEXT: return
func.func @dead_annotations_go(%x: tensor<4xf32>) {
  %s = shard.sharding @g split_axes = [[0]] : !shard.sharding
  %y = shard.shard %x to %s : tensor<4xf32>
  return
}

// -----

// CHECK: seqpar.mesh = #seqpar.mesh<ulysses = 4>
// CHECK-LABEL: @only_axis_has_the_name_of_the_grid
shard.grid @ulysses(shape = 4)
func.func private @only_axis_has_the_name_of_the_grid()

// -----

// CHECK: seqpar.mesh = #seqpar.mesh<rows = 2, columns = 3>
module attributes {seqpar.mesh = #seqpar.mesh<rows = ?, columns = 3>} {
  shard.grid @g(shape = 2x?)
  // CHECK-LABEL: @declared_mesh_names_the_axes
  // CHECK: seqpar.size over <columns>
  func.func @declared_mesh_names_the_axes() -> index {
    %n = shard.grid_shape @g axes = [1] : index
    return %n : index
  }
}

// -----

// CHECK: module {
// CHECK-NEXT: @no_grid_gives_no_mesh
func.func private @no_grid_gives_no_mesh()
