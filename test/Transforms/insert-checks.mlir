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

// CHECK-LABEL: func @each_index_is_checked_before_its_access
// CHECK: %[[FITS:.*]] = arith.cmpi ult, %arg1, %c4
// CHECK-NEXT: seqpar.check %[[FITS]], "index {} (from 'arg1') is out of range for a dimension of size {}"
// CHECK-NEXT: tensor.extract
// CHECK: seqpar.check %{{.*}}, "index {} (from 'arg2') is out of range
// CHECK-NEXT: tensor.insert
func.func @each_index_is_checked_before_its_access(%x: tensor<4xf32>, %i: index, %j: index) -> tensor<4xf32> {
  %value = tensor.extract %x[%i] : tensor<4xf32>
  %y = tensor.insert %value into %x[%j] : tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func @number_of_a_dimension
// CHECK: seqpar.check %{{.*}}, "there is no dimension {} in a tensor of rank {}"(%arg1, %c2)
func.func @number_of_a_dimension(%x: tensor<?x?xf32>, %dim: index) -> index {
  %n = tensor.dim %x, %dim : tensor<?x?xf32>
  return %n : index
}

// CHECK-LABEL: func @end_of_a_slice_cannot_wrap_around
// CHECK: arith.muli %{{.*}} : i128
// CHECK: seqpar.check %{{.*}}, "a slice of size {} at offset {} with stride {} does not fit dimension 0 of a tensor (from 'arg0'), of size {}"(%arg2, %arg1, %arg3, %c8)
func.func @end_of_a_slice_cannot_wrap_around(%x: tensor<8xf32>, %at: index, %n: index, %step: index) -> tensor<?xf32> {
  %y = tensor.extract_slice %x[%at] [%n] [%step] : tensor<8xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func @inserted_tensor_has_the_size_of_its_slice
// CHECK: seqpar.check %{{.*}}, "a slice of size {}
// CHECK: seqpar.check %{{.*}}, "dimension 0 of the inserted tensor (from 'arg0') is {}, but the slice has size {}"(%{{.*}}, %arg2)
func.func @inserted_tensor_has_the_size_of_its_slice(%part: tensor<?xf32>, %x: tensor<2x8xf32>, %n: index) -> tensor<2x8xf32> {
  %y = tensor.insert_slice %part into %x[1, 0] [1, %n] [1, 1] : tensor<?xf32> into tensor<2x8xf32>
  return %y : tensor<2x8xf32>
}

// CHECK-LABEL: func @parts_of_a_join_fit_each_other_and_its_type
// CHECK: seqpar.check %{{.*}}, "dimension 0 of the result is {}, but its type says {}"(%{{.*}}, %c8)
// CHECK: seqpar.check %{{.*}}, "dimension 1 of a joined tensor (from 'arg1') is {}, but that of the first is {}"
func.func @parts_of_a_join_fit_each_other_and_its_type(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<8x?xf32> {
  %y = tensor.concat dim(0) %a, %b : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<8x?xf32>
  return %y : tensor<8x?xf32>
}

// CHECK-LABEL: func @expansion_keeps_the_number_of_elements
// CHECK: seqpar.check %{{.*}}, "the size {} (from 'arg1') is negative"
// CHECK: seqpar.check %{{.*}}, "cannot reshape the {} elements of dimension 0 of a tensor (from 'arg0') to [{}, {}]"(%{{.*}}, %arg1, %c4)
func.func @expansion_keeps_the_number_of_elements(%x: tensor<?xf32>, %n: index) -> tensor<?x4xf32> {
  %y = tensor.expand_shape %x [[0, 1]] output_shape [%n, 4] : tensor<?xf32> into tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

// CHECK-LABEL: func @shape_from_data_fits_the_type_and_the_elements
// CHECK: seqpar.check %{{.*}}, "a new size is {}, but the result's type says {}"(%{{.*}}, %c4)
// CHECK: seqpar.check %{{.*}}, "cannot reshape the {} elements of a tensor (from 'arg0') to [{}, {}]"(%c12,
func.func @shape_from_data_fits_the_type_and_the_elements(%x: tensor<2x6xf32>, %shape: tensor<2xi64>) -> tensor<?x4xf32> {
  %y = tensor.reshape %x(%shape) : (tensor<2x6xf32>, tensor<2xi64>) -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

// CHECK-LABEL: func @new_tensor_has_no_negative_size
// CHECK: %[[FITS:.*]] = arith.cmpi sge, %arg0, %c0
// CHECK: seqpar.check %[[FITS]], "the size {} (from 'arg0') is negative"
func.func @new_tensor_has_no_negative_size(%n: index) -> tensor<?xf32> {
  %y = tensor.empty(%n) : tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func @window_stays_inside_its_input
// CHECK: seqpar.check %{{.*}}, "index {} is out of range for dimension 0 of operand 0 (from 'arg0'), of size {}"(%c6,
func.func @window_stays_inside_its_input(%x: tensor<?xf32>, %filter: tensor<3xf32>, %start: tensor<5xf32>) -> tensor<5xf32> {
  %y = linalg.conv_1d ins(%x, %filter : tensor<?xf32>, tensor<3xf32>) outs(%start : tensor<5xf32>) -> tensor<5xf32>
  return %y : tensor<5xf32>
}

// CHECK-LABEL: func @divisor_is_checked_before_and_guarded_inside_a_kernel
// CHECK: seqpar.check %{{.*}}, "cannot divide {} by {} (from 'arg1'): division by zero, or overflow"
// CHECK-NEXT: arith.remsi
// CHECK: linalg.generic
// CHECK: %[[SAFE:.*]] = seqpar.guard {{.*}} "cannot divide {} by {}
// CHECK-NEXT: arith.divui %{{.*}}, %[[SAFE]]
func.func @divisor_is_checked_before_and_guarded_inside_a_kernel(%a: i32, %b: i32, %x: tensor<4xi32>, %y: tensor<4xi32>) -> (i32, tensor<4xi32>) {
  %rest = arith.remsi %a, %b : i32
  %quotients = arith.divui %x, %y : tensor<4xi32>
  return %rest, %quotients : i32, tensor<4xi32>
}

// CHECK-LABEL: func @loop_must_end
// CHECK: seqpar.check %{{.*}}, "the step of the loop is {} (from 'arg1'), but must be positive"
// CHECK: seqpar.check %{{.*}}, "the variable of the loop overflows on its last step"
// CHECK-NEXT: scf.for
// CHECK-NOT: seqpar.check
func.func @loop_must_end(%n: index, %step: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %sum = scf.for %i = %c0 to %n step %step iter_args(%outer = %c0) -> index {
    %inner = scf.for %j = %c0 to %n step %c1 iter_args(%old = %outer) -> index {
      %new = arith.addi %old, %j : index
      scf.yield %new : index
    }
    scf.yield %inner : index
  }
  return %sum : index
}

// CHECK-LABEL: func @assertion_does_not_abort
// CHECK-NEXT: seqpar.check %arg0, "too long"
// CHECK-NEXT: return
func.func @assertion_does_not_abort(%fits: i1) {
  cf.assert %fits, "too long"
  return
}

// CHECK-LABEL: func @checks_outlive_an_unused_attention
// CHECK-NOT: seqpar.attention
// CHECK: seqpar.check %{{.*}}, "dimension 0 is {} for the key, but {} for the query"
// CHECK: seqpar.check %{{.*}}, "dimension 1 is {} for the key, but {} for the value"
func.func @checks_outlive_an_unused_attention(%q: tensor<?x4x2x8xf32>, %k: tensor<?x?x2x8xf32>, %v: tensor<?x?x2x8xf32>) {
  %o = seqpar.attention bshd %q, %k, %v : tensor<?x4x2x8xf32>, tensor<?x?x2x8xf32>, tensor<?x?x2x8xf32> -> tensor<?x4x2x8xf32>
  return
}

module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  // CHECK-LABEL: func @checks_outlive_an_unused_split
  // CHECK-NOT: seqpar.split
  // CHECK: seqpar.check %{{.*}}, "the lengths sum to {}, but dimension 0 has size {}"
  // CHECK: seqpar.check %{{.*}}, "dimension 0 of the result is {}, but its type says {}"
  func.func @checks_outlive_an_unused_split(%x: tensor<8xf32>, %l: !seqpar.lengths<u>) {
    %y = seqpar.split %x over <u> dim 0 by %l : tensor<8xf32> -> tensor<4xf32>
    return
  }
}
