// RUN: seqpar-opt %s --split-input-file --seqpar-outline-kernels --canonicalize | FileCheck %s

// CHECK-LABEL: func @threads_share_rows_and_equal_ops_share_a_kernel
// CHECK: %[[ROWS:.*]] = memref.dim %arg0, %c0
// CHECK: seqpar.launch @[[ROW_SUM:[^ ]*]] count %[[ROWS]]
// CHECK: seqpar.launch @[[ROW_SUM]]
func.func @threads_share_rows_and_equal_ops_share_a_kernel(%x: memref<?x64xf32>, %a: memref<?xf32>, %b: memref<?xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<?x64xf32>) outs(%a : memref<?xf32>) dimensions = [1]
  linalg.reduce { arith.addf } ins(%x : memref<?x64xf32>) outs(%b : memref<?xf32>) dimensions = [1]
  return
}

// CHECK: func @threads_never_share_a_sum
// CHECK: seqpar.launch @{{.*}} count %c1 cost
func.func @threads_never_share_a_sum(%x: memref<?x64xf32>, %sum: memref<f32>) {
  linalg.reduce { arith.addf } ins(%x : memref<?x64xf32>) outs(%sum : memref<f32>) dimensions = [0, 1]
  return
}

// CHECK: func private @[[ROW_SUM]](%[[BEGIN:.*]]: index, %[[END:.*]]: index,
// CHECK: scf.for %{{.*}} = %[[BEGIN]] to %[[END]]
// CHECK: %[[SUM:.*]] = scf.for {{.*}} iter_args
// CHECK: arith.addf {{.*}} fastmath<reassoc>
// CHECK: memref.store %[[SUM]]

// -----

// CHECK-LABEL: func @threads_share_the_only_loop
// CHECK: seqpar.launch @{{.*}} count %c1000 cost %c2(%arg0, %arg1 :
// CHECK: func private @{{.*}}(%[[BEGIN:.*]]: index, %[[END:.*]]: index,
// CHECK-NOT: scf.for
// CHECK: scf.for %{{.*}} = %[[BEGIN]] to %[[END]]
// CHECK-NOT: scf.for
// CHECK: return
func.func @threads_share_the_only_loop(%x: memref<1000xf32>, %y: memref<1000xf32>) {
  linalg.exp ins(%x : memref<1000xf32>) outs(%y : memref<1000xf32>)
  return
}

// -----

// CHECK-LABEL: func @threads_share_the_columns_of_a_sum_over_rows
// CHECK: seqpar.launch @{{.*}} count %c100 cost
// CHECK: func private @{{.*}}(%[[BEGIN:.*]]: index, %[[END:.*]]: index,
// CHECK: scf.for %{{.*}} = %c0 to %c7
// CHECK-NEXT: scf.for %{{.*}} = %[[BEGIN]] to %[[END]]
// CHECK: arith.addf %{{[^ ]*}}, %{{[^ ]*}} : f32
func.func @threads_share_the_columns_of_a_sum_over_rows(%x: memref<7x100xf32>, %sums: memref<100xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<7x100xf32>) outs(%sums : memref<100xf32>) dimensions = [0]
  return
}

// -----

// CHECK-LABEL: func @difference_is_not_regrouped
// CHECK: arith.subf %{{[^ ]*}}, %{{[^ ]*}} : f32
func.func @difference_is_not_regrouped(%x: memref<?x100xf32>, %rests: memref<?xf32>) {
  linalg.reduce { arith.subf } ins(%x : memref<?x100xf32>) outs(%rests : memref<?xf32>) dimensions = [1]
  return
}

// -----

// CHECK-LABEL: func @only_a_new_output_overlaps_nothing
// CHECK: seqpar.launch @[[NEW:[^ ]*]]
// CHECK: seqpar.launch @[[GIVEN:[^ ]*]]
// CHECK: func private @[[NEW]]({{.*}}: memref<4xf32>, %{{.*}}: memref<4xf32> {llvm.noalias})
// CHECK: func private @[[GIVEN]]({{.*}}: memref<4xf32>, %{{.*}}: memref<4xf32>)
func.func @only_a_new_output_overlaps_nothing(%x: memref<4xf32>, %given: memref<4xf32>) -> memref<4xf32> {
  %new = memref.alloc() : memref<4xf32>
  linalg.exp ins(%x : memref<4xf32>) outs(%new : memref<4xf32>)
  linalg.exp ins(%x : memref<4xf32>) outs(%given : memref<4xf32>)
  return %new : memref<4xf32>
}

// -----

// CHECK-LABEL: func @constants_are_copied_and_other_scalars_passed
// CHECK: seqpar.launch {{.*}}(%arg0 : memref<4xf32>)
// CHECK: seqpar.launch {{.*}}(%arg1, %arg0 : f32, memref<4xf32>)
// CHECK: func private
// CHECK: arith.constant 2.5
func.func @constants_are_copied_and_other_scalars_passed(%y: memref<4xf32>, %value: f32) {
  %constant = arith.constant 2.5 : f32
  linalg.fill ins(%constant : f32) outs(%y : memref<4xf32>)
  linalg.fill ins(%value : f32) outs(%y : memref<4xf32>)
  return
}

// -----

// CHECK-LABEL: func @element_of_a_row_is_loaded_once_and_a_short_loop_stays_rolled
// CHECK: func private
// CHECK: scf.for
// CHECK: memref.load
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.store
// CHECK-NEXT: } {loop_annotation
func.func @element_of_a_row_is_loaded_once_and_a_short_loop_stays_rolled(%x: memref<?xf32>, %y: memref<?x64xf32>) {
  linalg.broadcast ins(%x : memref<?xf32>) outs(%y : memref<?x64xf32>) dimensions = [1]
  return
}

// -----

// CHECK-LABEL: func @nothing_is_loaded_for_a_loop_that_may_not_run
// CHECK: func private
// CHECK-NOT: memref.load
// CHECK: scf.for
// CHECK-NOT: memref.load
// CHECK: scf.for
// CHECK-NEXT: memref.load
// CHECK-NOT: loop_annotation
// CHECK: return
func.func @nothing_is_loaded_for_a_loop_that_may_not_run(%x: memref<?xf32>, %y: memref<?x?xf32>) {
  linalg.broadcast ins(%x : memref<?xf32>) outs(%y : memref<?x?xf32>) dimensions = [1]
  return
}

// -----

// An error must name the place of its own op.
// CHECK-LABEL: func @equal_ops_that_can_fail_share_no_kernel
// CHECK: seqpar.launch @seqpar.kernel.1
// CHECK: seqpar.launch @seqpar.kernel.2
func.func @equal_ops_that_can_fail_share_no_kernel(%x: memref<4xi1>, %y: memref<4xi1>) {
  linalg.map ins(%x : memref<4xi1>) outs(%y : memref<4xi1>) (%in: i1, %out: i1) {
    %checked = seqpar.guard %in if %in, "is false" : i1
    linalg.yield %checked : i1
  }
  linalg.map ins(%x : memref<4xi1>) outs(%y : memref<4xi1>) (%in: i1, %out: i1) {
    %checked = seqpar.guard %in if %in, "is false" : i1
    linalg.yield %checked : i1
  }
  return
}

// -----

// CHECK-LABEL: func @op_on_tensors_stays
// CHECK-NEXT: linalg.exp
func.func @op_on_tensors_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.exp ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
