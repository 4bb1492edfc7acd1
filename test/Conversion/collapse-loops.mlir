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
