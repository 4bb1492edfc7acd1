// RUN: seqpar-opt %s --seqpar-outline-kernels --canonicalize | FileCheck %s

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
