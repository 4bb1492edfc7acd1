// RUN: seqpar-opt %s --seqpar-protect-arguments | FileCheck %s
// RUN: seqpar-opt %s --seqpar-protect-arguments --one-shot-bufferize=bufferize-function-boundaries \
// RUN:   | FileCheck %s --check-prefix=BUFFERS

!t = tensor<4xf32>

// CHECK-LABEL: func @tensors_of_an_entry_are_not_written
// CHECK-SAME: (%arg0: tensor<4xf32> {bufferization.writable = false, seqpar.name = "x"}, %arg1: f32, %arg2: index)
// BUFFERS-LABEL: func @tensors_of_an_entry_are_not_written
// BUFFERS: memref.copy %arg0, %[[COPY:[^ ]*]]
// BUFFERS: memref.store %arg1, %[[COPY]]
func.func @tensors_of_an_entry_are_not_written(%x: !t {seqpar.name = "x"}, %value: f32, %i: index) -> !t {
  %y = tensor.insert %value into %x[%i] : !t
  return %y : !t
}

// CHECK-LABEL: func @entry_cannot_opt_out
// CHECK-SAME: {bufferization.writable = false}
func.func @entry_cannot_opt_out(%x: !t {bufferization.writable = true}) {
  return
}

// CHECK-LABEL: func private @callee_works_in_place(%arg0: tensor<4xf32>, %arg1
// BUFFERS-LABEL: func private @callee_works_in_place
// BUFFERS-NEXT: memref.store %arg1, %arg0
func.func private @callee_works_in_place(%x: !t, %value: f32, %i: index) -> !t {
  %y = tensor.insert %value into %x[%i] : !t
  return %y : !t
}
