// RUN: seqpar-opt %s --seqpar-forward-stores | FileCheck %s

!sizes = memref<2xindex>

// CHECK-LABEL: func @buffer_of_scalars_goes
// CHECK-NOT: memref.
// CHECK: return %arg1, %arg0
func.func @buffer_of_scalars_goes(%a: index, %b: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sizes = memref.alloc() : !sizes
  memref.store %a, %sizes[%c0] : !sizes
  memref.store %b, %sizes[%c1] : !sizes
  %second = memref.load %sizes[%c1] : !sizes
  %first = memref.load %sizes[%c0] : !sizes
  memref.dealloc %sizes : !sizes
  return %second, %first : index, index
}

// CHECK-LABEL: func @load_sees_the_last_store_before_it
// CHECK-NEXT: return %arg0, %arg1, %arg0
func.func @load_sees_the_last_store_before_it(%a: f32, %b: f32) -> (f32, f32, f32) {
  %cell = memref.alloc() : memref<f32>
  memref.store %a, %cell[] : memref<f32>
  %first = memref.load %cell[] : memref<f32>
  memref.store %b, %cell[] : memref<f32>
  %second = memref.load %cell[] : memref<f32>
  memref.store %first, %cell[] : memref<f32>
  %third = memref.load %cell[] : memref<f32>
  return %first, %second, %third : f32, f32, f32
}

// CHECK-LABEL: func @load_of_an_unwritten_place_keeps_the_buffer
// CHECK: %[[UNWRITTEN:.*]] = memref.load %alloc[%c1]
// CHECK: return %arg0, %[[UNWRITTEN]]
func.func @load_of_an_unwritten_place_keeps_the_buffer(%a: index) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sizes = memref.alloc() : !sizes
  memref.store %a, %sizes[%c0] : !sizes
  %first = memref.load %sizes[%c0] : !sizes
  %second = memref.load %sizes[%c1] : !sizes
  return %first, %second : index, index
}

// CHECK-LABEL: func @store_at_an_unknown_place_may_hit_any
// CHECK: %[[LOADED:.*]] = memref.load
// CHECK: return %[[LOADED]]
func.func @store_at_an_unknown_place_may_hit_any(%a: index, %i: index) -> index {
  %c0 = arith.constant 0 : index
  %sizes = memref.alloc() : !sizes
  memref.store %a, %sizes[%c0] : !sizes
  memref.store %i, %sizes[%i] : !sizes
  %first = memref.load %sizes[%c0] : !sizes
  return %first : index
}

// CHECK-LABEL: func @store_in_a_branch_may_not_run
// CHECK: %[[LOADED:.*]] = memref.load
// CHECK: return %[[LOADED]]
func.func @store_in_a_branch_may_not_run(%a: f32, %b: f32, %runs: i1) -> f32 {
  %cell = memref.alloc() : memref<f32>
  memref.store %a, %cell[] : memref<f32>
  scf.if %runs {
    memref.store %b, %cell[] : memref<f32>
  }
  %value = memref.load %cell[] : memref<f32>
  return %value : f32
}

// CHECK-LABEL: func @another_op_may_write_the_buffer
// CHECK: %[[LOADED:.*]] = memref.load
// CHECK: return %[[LOADED]]
func.func @another_op_may_write_the_buffer(%a: f32, %other: memref<f32>) -> f32 {
  %cell = memref.alloc() : memref<f32>
  memref.store %a, %cell[] : memref<f32>
  memref.copy %other, %cell : memref<f32> to memref<f32>
  %value = memref.load %cell[] : memref<f32>
  return %value : f32
}

// CHECK-LABEL: func @buffer_that_is_itself_stored_stays
// CHECK-NEXT: %[[CELL:.*]] = memref.alloc
// CHECK-NEXT: memref.store %arg0, %[[CELL]][]
// CHECK-NEXT: memref.store %[[CELL]], %arg1[]
func.func @buffer_that_is_itself_stored_stays(%a: f32, %holder: memref<memref<f32>>) {
  %cell = memref.alloc() : memref<f32>
  memref.store %a, %cell[] : memref<f32>
  memref.store %cell, %holder[] : memref<memref<f32>>
  return
}
