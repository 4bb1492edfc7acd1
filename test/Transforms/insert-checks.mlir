// RUN: seqpar-opt %s --seqpar-expand-to-linalg --seqpar-insert-checks --canonicalize --cse --canonicalize | FileCheck %s

// CHECK-LABEL: func @dynamic_sizes_are_compared
// CHECK: seqpar.check %{{.*}}, "sizes differ: dimension 0 of operand 1 (from 'arg1') is {}, but dimension 0 of operand 0 (from 'arg0') is {}"
// CHECK-NOT: seqpar.check
func.func @dynamic_sizes_are_compared(%x: tensor<?x4xf32>, %y: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %sum = arith.addf %x, %y : tensor<?x4xf32>
  %square = arith.mulf %sum, %x : tensor<?x4xf32>
  return %square : tensor<?x4xf32>
}

// CHECK-LABEL: func @what_is_known_needs_no_check
// CHECK-NOT: seqpar.
func.func @what_is_known_needs_no_check(%x: tensor<8xf32>, %n: index) -> (tensor<4xf32>, index) {
  %c2 = arith.constant 2 : index
  %y = tensor.extract_slice %x[1] [4] [2] : tensor<8xf32> to tensor<4xf32>
  %half = arith.divsi %n, %c2 : index
  return %y, %half : tensor<4xf32>, index
}

// Canonicalization gives the exponential a static size.
// CHECK-LABEL: func @check_outlives_a_static_size_moving_up
// CHECK: %[[SIZE:.*]] = tensor.dim %arg0
// CHECK: seqpar.check %{{.*}}, "{{.*}} is cast to {}"(%[[SIZE]], %c4)
func.func @check_outlives_a_static_size_moving_up(%x: tensor<?xf32>) -> tensor<4xf32> {
  %y = math.exp %x : tensor<?xf32>
  %z = tensor.cast %y : tensor<?xf32> to tensor<4xf32>
  return %z : tensor<4xf32>
}

// CHECK-LABEL: func @index_in_a_kernel_is_guarded
// CHECK: linalg.generic
// CHECK: %[[SAFE:.*]] = seqpar.guard %{{.*}} if %{{.*}}, "index {} (from 'arg1') is out of range
// CHECK: tensor.extract %arg0[%[[SAFE]]]
func.func @index_in_a_kernel_is_guarded(%x: tensor<9xf32>, %at: tensor<3x1xi64>) -> tensor<3xf32> {
  %y = tensor.gather %x[%at] gather_dims([0]) : (tensor<9xf32>, tensor<3x1xi64>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func @scalar_select_may_choose_between_sizes
// CHECK-NEXT: arith.select %arg0, %arg1, %arg2 : tensor<?xf32>
func.func @scalar_select_may_choose_between_sizes(%c: i1, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %z = arith.select %c, %x, %y : tensor<?xf32>
  return %z : tensor<?xf32>
}
