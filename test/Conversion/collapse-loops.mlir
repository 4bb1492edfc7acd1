// RUN: seqpar-opt %s --linalg-generalize-named-ops --seqpar-collapse-loops | FileCheck %s

// CHECK-LABEL: func @contiguous_loops_merge
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel"]} ins(%{{.*}} : memref<?xf32>)
func.func @contiguous_loops_merge(%x: memref<?x6x8xf32>, %y: memref<?x6x8xf32>) {
  linalg.exp ins(%x : memref<?x6x8xf32>) outs(%y : memref<?x6x8xf32>)
  return
}

// CHECK-LABEL: func @broadcast_keeps_its_own_loop
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : memref<?x8xf32>)
func.func @broadcast_keeps_its_own_loop(%x: memref<8xf32>, %y: memref<?x6x8xf32>) {
  linalg.broadcast ins(%x : memref<8xf32>) outs(%y : memref<?x6x8xf32>) dimensions = [0, 1]
  return
}

// CHECK-LABEL: func @rows_with_gaps_stay_apart
// CHECK-NOT: collapse_shape
func.func @rows_with_gaps_stay_apart(%x: memref<4x8xf32, strided<[9, 1]>>, %y: memref<4x8xf32>) {
  linalg.exp ins(%x : memref<4x8xf32, strided<[9, 1]>>) outs(%y : memref<4x8xf32>)
  return
}

// CHECK-LABEL: func @reduced_loops_merge_only_with_each_other
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel", "reduction"]} ins(%{{.*}} : memref<?x48xf32>) outs(%{{.*}} : memref<?xf32>)
func.func @reduced_loops_merge_only_with_each_other(%x: memref<?x2x6x8xf32>, %sums: memref<?x2xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<?x2x6x8xf32>) outs(%sums : memref<?x2xf32>) dimensions = [2, 3]
  return
}

// CHECK-LABEL: func @transposition_merges_what_it_keeps_together
// CHECK: linalg.generic {{.*}} ins(%{{.*}} : memref<2x48xf32>) outs(%{{.*}} : memref<48x2xf32>)
func.func @transposition_merges_what_it_keeps_together(%x: memref<2x6x8xf32>, %y: memref<6x8x2xf32>) {
  linalg.transpose ins(%x : memref<2x6x8xf32>) outs(%y : memref<6x8x2xf32>) permutation = [1, 2, 0]
  return
}

// CHECK-LABEL: func @scalar_operand_is_no_obstacle
// CHECK: linalg.generic {{.*}} ins(%arg0 : f32) outs(%{{.*}} : memref<32xf32>)
func.func @scalar_operand_is_no_obstacle(%value: f32, %y: memref<4x8xf32>) {
  linalg.fill ins(%value : f32) outs(%y : memref<4x8xf32>)
  return
}

// CHECK-LABEL: func @gaps_matter_only_along_the_merged_loops
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : memref<24x8xf32>)
func.func @gaps_matter_only_along_the_merged_loops(%x: memref<8xf32, strided<[2]>>, %y: memref<4x6x8xf32>) {
  linalg.broadcast ins(%x : memref<8xf32, strided<[2]>>) outs(%y : memref<4x6x8xf32>) dimensions = [0, 1]
  return
}

// CHECK-LABEL: func @op_that_reads_its_indices_stays
// CHECK-NOT: collapse_shape
func.func @op_that_reads_its_indices_stays(%y: memref<4x8xindex>) {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]} outs(%y : memref<4x8xindex>) {
  ^bb0(%old: index):
    %j = linalg.index 1 : index
    linalg.yield %j : index
  }
  return
}

// CHECK-LABEL: func @windows_and_tensors_stay
// CHECK-NOT: collapse_shape
func.func @windows_and_tensors_stay(%x: memref<6x6xf32>, %filter: memref<3x3xf32>, %y: memref<4x4xf32>, %t: tensor<4x8xf32>) -> tensor<4x8xf32> {
  linalg.conv_2d ins(%x, %filter : memref<6x6xf32>, memref<3x3xf32>) outs(%y : memref<4x4xf32>)
  %e = linalg.exp ins(%t : tensor<4x8xf32>) outs(%t : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %e : tensor<4x8xf32>
}
