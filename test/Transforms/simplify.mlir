// RUN: seqpar-opt %s --seqpar-simplify | FileCheck %s

// CHECK-LABEL: func @dimension_of_size_one_has_no_step
//       CHECK:   tensor.extract_slice %{{.*}}[1, 4, 0] [1, 1, 2] [1, 1, 2]
//       CHECK:   tensor.insert_slice {{.*}}[0, 2, 0] [1, 1, 2] [1, 1, 1]
func.func @dimension_of_size_one_has_no_step(%x: tensor<2x8x4xf32>, %step: index) -> tensor<2x8x4xf32> {
  %part = tensor.extract_slice %x[1, 4, 0] [1, 1, 2] [2, 3, 2] : tensor<2x8x4xf32> to tensor<1x2xf32>
  %y = tensor.insert_slice %part into %x[0, 2, 0] [1, 1, 2] [%step, 5, 1] : tensor<1x2xf32> into tensor<2x8x4xf32>
  return %y : tensor<2x8x4xf32>
}

// CHECK-LABEL: func @upstream_folds_still_apply
//  CHECK-NEXT:   return %arg0
func.func @upstream_folds_still_apply(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %sum = arith.addi %n, %c0 : index
  return %sum : index
}

// CHECK-LABEL: func @empty_slice_at_the_end_is_an_empty_tensor
//  CHECK-NEXT:   %[[EMPTY:.*]] = tensor.empty(%arg1) : tensor<0x?xf32>
//  CHECK-NEXT:   return %[[EMPTY]]
func.func @empty_slice_at_the_end_is_an_empty_tensor(%x: tensor<4x8xf32>, %n: index) -> tensor<0x?xf32> {
  %c4 = arith.constant 4 : index
  %y = tensor.extract_slice %x[%c4, 0] [0, %n] [1, 1] : tensor<4x8xf32> to tensor<0x?xf32>
  return %y : tensor<0x?xf32>
}

// CHECK-LABEL: func @slice_of_an_empty_tensor_is_empty
//  CHECK-NEXT:   tensor.empty(%arg1)
//  CHECK-NEXT:   return
func.func @slice_of_an_empty_tensor_is_empty(%x: tensor<0xf32>, %n: index) -> tensor<?xf32> {
  %y = tensor.extract_slice %x[%n] [%n] [1] : tensor<0xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func @inserting_nothing_changes_nothing
//  CHECK-NEXT:   return %arg1
func.func @inserting_nothing_changes_nothing(%none: tensor<0xf32>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %c4 = arith.constant 4 : index
  %y = tensor.insert_slice %none into %x[%c4] [0] [1] : tensor<0xf32> into tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func @empty_tensor_takes_nothing_in
//  CHECK-NEXT:   return %arg1
func.func @empty_tensor_takes_nothing_in(%part: tensor<?xf32>, %none: tensor<0xf32>, %n: index) -> tensor<0xf32> {
  %y = tensor.insert_slice %part into %none[%n] [%n] [1] : tensor<?xf32> into tensor<0xf32>
  return %y : tensor<0xf32>
}

// CHECK-LABEL: func @slices_that_may_have_elements_stay
//  CHECK-NEXT:   tensor.extract_slice %arg0[1] [%arg1] [2]
//  CHECK-NEXT:   tensor.insert_slice {{.*}}[0] [%arg1] [3]
func.func @slices_that_may_have_elements_stay(%x: tensor<8xf32>, %n: index) -> tensor<8xf32> {
  %part = tensor.extract_slice %x[1] [%n] [2] : tensor<8xf32> to tensor<?xf32>
  %y = tensor.insert_slice %part into %x[0] [%n] [3] : tensor<?xf32> into tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func @join_drops_its_empty_parts
//  CHECK-NEXT:   tensor.concat dim(0) %arg0, %arg0 :
func.func @join_drops_its_empty_parts(%x: tensor<?xf32>, %none: tensor<0xf32>) -> tensor<?xf32> {
  %y = tensor.concat dim(0) %x, %none, %x : (tensor<?xf32>, tensor<0xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func @join_of_empty_parts_is_the_first
//  CHECK-NEXT:   tensor.cast %arg0 : tensor<0xf32> to tensor<?xf32>
func.func @join_of_empty_parts_is_the_first(%a: tensor<0xf32>, %b: tensor<0xf32>) -> tensor<?xf32> {
  %y = tensor.concat dim(0) %a, %b : (tensor<0xf32>, tensor<0xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func @join_without_elements_is_an_empty_tensor
//  CHECK-NEXT:   tensor.empty() : tensor<5x0xf32>
//  CHECK-NEXT:   return
func.func @join_without_elements_is_an_empty_tensor(%a: tensor<2x0xf32>, %b: tensor<3x0xf32>) -> tensor<5x0xf32> {
  %y = tensor.concat dim(0) %a, %b : (tensor<2x0xf32>, tensor<3x0xf32>) -> tensor<5x0xf32>
  return %y : tensor<5x0xf32>
}

// CHECK-LABEL: func @joined_fills_keep_a_type_that_knows_less
//       CHECK:   %[[FILLED:.*]] = linalg.fill {{.*}} -> tensor<5xf32>
//       CHECK:   tensor.cast %[[FILLED]] : tensor<5xf32> to tensor<?xf32>
func.func @joined_fills_keep_a_type_that_knows_less(%a: tensor<2xf32>, %b: tensor<3xf32>, %value: f32) -> tensor<?xf32> {
  %p = linalg.fill ins(%value : f32) outs(%a : tensor<2xf32>) -> tensor<2xf32>
  %q = linalg.fill ins(%value : f32) outs(%b : tensor<3xf32>) -> tensor<3xf32>
  %y = tensor.concat dim(0) %p, %q : (tensor<2xf32>, tensor<3xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func @empty_view_at_the_end_has_no_offset
//       CHECK:   memref.reinterpret_cast %arg0 to offset: [{{0|%c0}}], sizes: [0], strides: [1]
func.func @empty_view_at_the_end_has_no_offset(%x: memref<2x4xf32>) -> memref<0xf32, strided<[1], offset: ?>> {
  %c4 = arith.constant 4 : index
  %y = memref.subview %x[1, %c4] [1, 0] [1, 1] : memref<2x4xf32> to memref<0xf32, strided<[1], offset: ?>>
  return %y : memref<0xf32, strided<[1], offset: ?>>
}
