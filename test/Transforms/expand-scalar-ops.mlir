// RUN: seqpar-opt %s --seqpar-expand-scalar-ops | FileCheck %s

// CHECK-LABEL: func @index_switch_compares_all_bits
// CHECK-DAG: %[[DEFAULT:.*]] = arith.constant 2 : index
// CHECK-DAG: %[[IS_LARGE:.*]] = arith.cmpi eq, %arg0, %c4294967296
// CHECK: %[[FIRST:.*]] = arith.select %[[IS_LARGE]], %c0, %[[DEFAULT]]
// CHECK: %[[POSITION:.*]] = arith.select %{{.*}}, %c1, %[[FIRST]]
// CHECK: scf.index_switch %[[POSITION]]
// CHECK-NEXT: case 0 {
// CHECK: case 1 {
func.func @index_switch_compares_all_bits(%n: index) {
  scf.index_switch %n
  case 4294967296 {
    scf.yield
  }
  case 7 {
    scf.yield
  }
  default {
  }
  return
}

// CHECK-LABEL: func @wide_switch_compares_all_bits
// CHECK: arith.cmpi eq, %arg0, %c-4294967296_i64
// CHECK: %[[POSITION:.*]] = arith.select
// CHECK: cf.switch %[[POSITION]] : i64
// CHECK-NEXT: default: ^bb2
// CHECK-NEXT: 0: ^bb1
func.func @wide_switch_compares_all_bits(%n: i64) {
  cf.switch %n : i64, [default: ^end, -4294967296: ^case]
^case:
  return
^end:
  return
}

// CHECK-LABEL: func @narrow_switch_and_one_without_cases_stay
// CHECK-NEXT: cf.switch %arg0 : i32
// CHECK: 7: ^bb1
// CHECK: cf.switch %arg1 : i64
func.func @narrow_switch_and_one_without_cases_stay(%narrow: i32, %wide: i64) {
  cf.switch %narrow : i32, [default: ^end, 7: ^case]
^case:
  cf.switch %wide : i64, [default: ^end]
^end:
  return
}

// CHECK-LABEL: func @infinite_of_either_sign
// CHECK: %[[SIZE:.*]] = math.absf %arg0
// CHECK: %[[INFINITY:.*]] = arith.constant 0x7F800000 : f32
// CHECK: %[[RESULT:.*]] = arith.cmpf oeq, %[[SIZE]], %[[INFINITY]]
// CHECK: return %[[RESULT]]
func.func @infinite_of_either_sign(%x: f32) -> i1 {
  %y = math.isinf %x : f32
  return %y : i1
}

// CHECK-LABEL: func @normal_has_the_bounds_of_its_own_type
// CHECK: %[[INFINITY:.*]] = arith.constant 0x7C00 : f16
// CHECK: %[[FINITE:.*]] = arith.cmpf olt, %[[SIZE:.*]], %[[INFINITY]]
// CHECK: %[[SMALLEST:.*]] = arith.constant 6.103520e-05 : f16
// CHECK: %[[LARGE:.*]] = arith.cmpf oge, %[[SIZE]], %[[SMALLEST]]
// CHECK: arith.andi %[[FINITE]], %[[LARGE]]
func.func @normal_has_the_bounds_of_its_own_type(%x: f16) -> i1 {
  %y = math.isnormal %x : f16
  return %y : i1
}

// CHECK-LABEL: func @tensors_and_floats_without_an_infinity_are_not_classified
// CHECK-NEXT: math.isinf %arg0
// CHECK-NEXT: math.isnormal %arg1
// CHECK-NEXT: math.isinf %arg2
func.func @tensors_and_floats_without_an_infinity_are_not_classified(%x: tensor<4xf32>, %y: f8E4M3FN, %z: f4E2M1FN) {
  %a = math.isinf %x : tensor<4xf32>
  %b = math.isnormal %y : f8E4M3FN
  %c = math.isinf %z : f4E2M1FN
  return
}

// CHECK-LABEL: func @division_by_a_symbol_becomes_arith
// CHECK-NOT: affine.
// CHECK: arith.divsi %{{.*}}, %arg1
// CHECK-NOT: affine.
func.func @division_by_a_symbol_becomes_arith(%n: index, %parts: index) -> index {
  %y = affine.apply affine_map<()[n, parts] -> (n floordiv parts)>()[%n, %parts]
  return %y : index
}

// CHECK-LABEL: func @minimum_and_maximum_keep_their_kind
// CHECK: arith.remsi %arg0, %arg1
// CHECK: %[[LEAST:.*]] = arith.minsi
// CHECK: %[[MOST:.*]] = arith.maxsi
// CHECK: return %[[LEAST]], %[[MOST]]
func.func @minimum_and_maximum_keep_their_kind(%n: index, %parts: index) -> (index, index) {
  %least = affine.min affine_map<()[n, parts] -> (n mod parts, 8)>()[%n, %parts]
  %most = affine.max affine_map<()[n, parts] -> (n ceildiv parts, 8)>()[%n, %parts]
  return %least, %most : index, index
}

// CHECK-LABEL: func @division_by_a_constant_stays_affine
// CHECK-NEXT: affine.apply
func.func @division_by_a_constant_stays_affine(%n: index) -> index {
  %y = affine.apply affine_map<()[n] -> (n floordiv 4)>()[%n]
  return %y : index
}

// CHECK-LABEL: func @view_with_two_dynamic_sizes_gets_explicit_strides
// CHECK: %[[ROW:.*]] = arith.muli %strides#0, %arg2
// CHECK: memref.reinterpret_cast %arg0 to offset: [0], sizes: [%arg1, %arg2, 8], strides: [%[[ROW]], 8, 1]
func.func @view_with_two_dynamic_sizes_gets_explicit_strides(%x: memref<?x8xf32>, %a: index, %b: index) -> memref<?x?x8xf32> {
  %y = memref.expand_shape %x [[0, 1], [2]] output_shape [%a, %b, 8] : memref<?x8xf32> into memref<?x?x8xf32>
  return %y : memref<?x?x8xf32>
}

// CHECK-LABEL: func @view_keeps_a_dynamic_offset_and_step
// CHECK: %[[ROW:.*]] = arith.muli %strides, %arg2
// CHECK: memref.reinterpret_cast %arg0 to offset: [%offset], sizes: [%arg1, %arg2], strides: [%[[ROW]], %strides]
func.func @view_keeps_a_dynamic_offset_and_step(%x: memref<?xf32, strided<[?], offset: ?>>, %a: index, %b: index) {
  %y = memref.expand_shape %x [[0, 1]] output_shape [%a, %b]
      : memref<?xf32, strided<[?], offset: ?>> into memref<?x?xf32, strided<[?, ?], offset: ?>>
  return
}

// CHECK-LABEL: func @view_with_one_dynamic_size_in_each_group_stays
// CHECK-NEXT: memref.expand_shape
func.func @view_with_one_dynamic_size_in_each_group_stays(%x: memref<?x?xf32>, %a: index, %b: index) {
  %y = memref.expand_shape %x [[0, 1], [2]] output_shape [%a, 4, %b] : memref<?x?xf32> into memref<?x4x?xf32>
  return
}
