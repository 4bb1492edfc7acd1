// RUN: seqpar-opt %s --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" \
// RUN:   --buffer-deallocation-pipeline | FileCheck %s

module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  // CHECK-LABEL: func private @exchange_fills_a_new_buffer
  // CHECK-SAME: (%[[X:.*]]: memref<?x6xf32>, %[[HEADS:.*]]: !seqpar.lengths<u>, %[[ROWS:.*]]: !seqpar.lengths<u>)
  // CHECK-DAG: %[[ALL:.*]] = seqpar.total_length %[[ROWS]]
  // CHECK-DAG: %[[OWN:.*]] = seqpar.length %[[HEADS]]
  // CHECK: %[[Y:.*]] = memref.alloc(%[[ALL]], %[[OWN]])
  // CHECK: seqpar.buffer.all_to_all %[[X]], %[[Y]], %[[HEADS]], %[[ROWS]]
  // CHECK: memref.dealloc %[[Y]]
  func.func private @exchange_fills_a_new_buffer(%x: tensor<?x6xf32>, %heads: !seqpar.lengths<u>, %rows: !seqpar.lengths<u>) {
    %y = seqpar.all_to_all %x over <u> split 1 by %heads concat 0 by %rows : tensor<?x6xf32> -> tensor<?x?xf32>
    return
  }

  // CHECK-LABEL: func @parameter_is_copied_before_a_write
  // CHECK: %[[W:.*]] = seqpar.buffer.parameter "w"
  // CHECK: memref.copy %[[W]], %[[COPY:.*]] :
  // CHECK: memref.store %arg0, %[[COPY]]
  func.func @parameter_is_copied_before_a_write(%v: f32, %i: index) -> tensor<4xf32> {
    %w = seqpar.parameter "w" : tensor<4xf32>
    %y = tensor.insert %v into %w[%i] : tensor<4xf32>
    return %y : tensor<4xf32>
  }
}
