// RUN: seqpar-opt %s --split-input-file --seqpar-outline-gpu-kernels | FileCheck %s

// CHECK-LABEL: func @row_is_reduced_by_a_block
// CHECK: gpu.launch_func {{.*}} threads in (%c128,
// CHECK: gpu.func
// CHECK: scf.for
// CHECK: gpu.all_reduce add
// CHECK-NEXT: }
// CHECK-NEXT: gpu.barrier
func.func @row_is_reduced_by_a_block(%x: memref<?x?xf32>, %sums: memref<?xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<?x?xf32>) outs(%sums : memref<?xf32>) dimensions = [1]
  return
}

// -----

// CHECK-LABEL: func @column_and_difference_are_reduced_by_a_thread
// CHECK-COUNT-2: gpu.launch_func {{.*}} threads in (%c256
// CHECK-NOT: gpu.all_reduce
func.func @column_and_difference_are_reduced_by_a_thread(%x: memref<?x?xf32>, %sums: memref<?xf32>) {
  linalg.reduce { arith.addf } ins(%x : memref<?x?xf32>) outs(%sums : memref<?xf32>) dimensions = [0]
  linalg.reduce { arith.subf } ins(%x : memref<?x?xf32>) outs(%sums : memref<?xf32>) dimensions = [1]
  return
}

// -----

// CHECK-LABEL: func @failed_check_skips_the_access_and_reports
// CHECK: %[[FAULT:.*]] = seqpar.fault
// CHECK: seqpar.text "index {} is out of range"
// CHECK: gpu.launch_func {{.*}} %[[FAULT]]
// CHECK: gpu.func
// CHECK: scf.if
// CHECK: memref.atomic_rmw maxs %{{.*}} : (i64, memref<4xi64>)
// CHECK-NEXT: } else {
// CHECK: memref.atomic_rmw maxs %{{.*}} : (i64, memref<8xi64>)
func.func @failed_check_skips_the_access_and_reports(%indices: memref<?xindex>, %n: index) -> memref<4xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %last = memref.alloc() : memref<4xi64>
  scf.for %i = %c0 to %n step %c1 {
    %index = memref.load %indices[%i] : memref<?xindex>
    %fits = arith.cmpi ult, %index, %c4 : index
    seqpar.check %fits, "index {} is out of range"(%index)
    %number = arith.index_cast %i : index to i64
    %old = memref.load %last[%index] : memref<4xi64>
    %new = arith.maxsi %old, %number : i64
    memref.store %new, %last[%index] : memref<4xi64>
  }
  return %last : memref<4xi64>
}

// -----

// CHECK-LABEL: func @lanes_share_the_texts_of_a_check
// CHECK: seqpar.text "a divisor is zero"
// CHECK-NOT: seqpar.text "a divisor is zero"
// CHECK: gpu.launch_func {{.*}}@vector
func.func @lanes_share_the_texts_of_a_check(%x: memref<?x64xi32>, %y: memref<?x64xi32>) {
  %zero = arith.constant 0 : i32
  linalg.map ins(%x : memref<?x64xi32>) outs(%y : memref<?x64xi32>) (%in: i32, %out: i32) {
    %isSafe = arith.cmpi ne, %in, %zero : i32
    %divisor = seqpar.guard %in if %isSafe, "a divisor is zero"() : i32
    linalg.yield %divisor : i32
  }
  return
}

// -----

// CHECK-LABEL: func @host_chooses_by_alignment_and_equal_ops_share_kernels
// CHECK: scf.if
// CHECK: gpu.launch_func {{.*}}::@[[VECTOR:vector[0-9]+]]
// CHECK: } else {
// CHECK: gpu.launch_func {{.*}}::@[[SCALAR:scalar[0-9]+]]
// CHECK: gpu.launch_func {{.*}}::@[[VECTOR]]
// CHECK: gpu.launch_func {{.*}}::@[[SCALAR]]
func.func @host_chooses_by_alignment_and_equal_ops_share_kernels(%x: memref<?x64xf32>, %y: memref<?x64xf32>) {
  linalg.exp ins(%x : memref<?x64xf32>) outs(%y : memref<?x64xf32>)
  linalg.exp ins(%y : memref<?x64xf32>) outs(%x : memref<?x64xf32>)
  return
}

// -----

// CHECK-LABEL: func @loop_whose_order_matters_runs_on_one_thread
// CHECK-NOT: scf.for
// CHECK: gpu.launch_func {{.*}} blocks in (%c1{{(_[0-9]+)?}}, {{.*}} threads in (%c1{{(_[0-9]+)?}},
// CHECK: gpu.func
// CHECK: scf.for
// CHECK-NEXT: memref.store
func.func @loop_whose_order_matters_runs_on_one_thread(%last: memref<index>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.store %i, %last[] : memref<index>
  }
  return
}

// -----

// CHECK-LABEL: func @loops_that_copy_or_give_a_scalar_stay_on_the_host
// CHECK-COUNT-2: scf.for
// CHECK-NOT: gpu.{{func|launch_func}}
func.func @loops_that_copy_or_give_a_scalar_stay_on_the_host(%x: memref<?xindex>, %y: memref<?xindex>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    memref.store %i, %x[%i] : memref<?xindex>
    memref.copy %x, %y : memref<?xindex> to memref<?xindex>
  }
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%at = %c0) -> index {
    %next = memref.load %x[%at] : memref<?xindex>
    scf.yield %next : index
  }
  return %end : index
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<u = 2>} {
  // CHECK-LABEL: func @rank_is_asked_on_the_host
  // CHECK: %[[RANK:.*]] = seqpar.rank
  // CHECK: gpu.launch_func {{.*}}%[[RANK]] : index
  // CHECK-NOT: seqpar.rank
  func.func @rank_is_asked_on_the_host(%y: memref<?xindex>) {
    linalg.map outs(%y : memref<?xindex>) (%out: index) {
      %rank = seqpar.rank over <u>
      linalg.yield %rank : index
    }
    return
  }
}
