// RUN: seqpar-opt %s --seqpar-expand-math | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: seqpar-opt %s --seqpar-expand-math=device=cuda | FileCheck %s --check-prefixes=CHECK,GPU

// CHECK-LABEL: func @only_a_gpu_has_the_instructions
//   CPU-NOT:   {{math.exp|arith.truncf}}
//       CPU:   arith.bitcast {{.*}} : vector<8xi16> to vector<8xbf16>
//  GPU-NEXT:   math.exp
//  GPU-NEXT:   arith.truncf
func.func @only_a_gpu_has_the_instructions(%x: vector<8xf32>) -> vector<8xbf16> {
  %power = math.exp %x : vector<8xf32>
  %y = arith.truncf %power : vector<8xf32> to vector<8xbf16>
  return %y : vector<8xbf16>
}

// CHECK-LABEL: func @activations_become_polynomials
//   CPU-NOT:   {{math.tanh|math.erf}}
//       CPU:   math.fma
//   CPU-NOT:   {{math.tanh|math.erf}}
//  GPU-NEXT:   math.tanh
//  GPU-NEXT:   math.erf
func.func @activations_become_polynomials(%x: f32) -> f32 {
  %a = math.tanh %x : f32
  %b = math.erf %a : f32
  return %b : f32
}

// CHECK-LABEL: func @angles_logarithms_and_doubles_stay_exact
//  CHECK-NEXT:   math.sin
//  CHECK-NEXT:   math.cos
//  CHECK-NEXT:   math.log
//  CHECK-NEXT:   math.exp %arg1 : f64
func.func @angles_logarithms_and_doubles_stay_exact(%x: f32, %precise: f64) -> (f32, f64) {
  %a = math.sin %x : f32
  %b = math.cos %a : f32
  %c = math.log %b : f32
  %d = math.exp %precise : f64
  return %c, %d : f32, f64
}

// CHECK-LABEL: func @square_is_a_product
//  CHECK-NEXT:   arith.mulf %arg0, %arg0
func.func @square_is_a_product(%x: f32) -> f32 {
  %two = arith.constant 2.0 : f32
  %y = math.powf %x, %two : f32
  return %y : f32
}

// CHECK-LABEL: func @clamp_keeps_its_bounds_apart
//  CHECK-NEXT:   %[[CAPPED:.*]] = arith.minimumf %arg0, %arg2
//  CHECK-NEXT:   arith.maximumf %[[CAPPED]], %arg1
func.func @clamp_keeps_its_bounds_apart(%x: f32, %low: f32, %high: f32) -> f32 {
  %y = math.clampf %x to [%low, %high] : f32
  return %y : f32
}

// CHECK-LABEL: func @double_rounds_through_f32_to_even_and_keeps_a_nan
//       CHECK:   %[[X:.*]] = arith.truncf %arg0 : f64 to f32
//  GPU-NEXT:   arith.truncf %[[X]] : f32 to bf16
//       CPU:   %[[BITS:.*]] = arith.bitcast %[[X]]
//       CPU:   %[[ODD:.*]] = arith.andi %{{.*}}, %c1_i32
//       CPU:   %[[BIAS:.*]] = arith.addi %[[ODD]], %c32767_i32
//       CPU:   %[[ROUNDED:.*]] = arith.addi %[[BITS]], %[[BIAS]]
//       CPU:   %[[QUIET:.*]] = arith.ori %[[BITS]], %c4194304_i32
//       CPU:   %[[IS_NAN:.*]] = arith.cmpf uno, %[[X]], %[[X]]
//       CPU:   arith.select %[[IS_NAN]], %[[QUIET]], %[[ROUNDED]] : i32
func.func @double_rounds_through_f32_to_even_and_keeps_a_nan(%x: f64) -> bf16 {
  %y = arith.truncf %x : f64 to bf16
  return %y : bf16
}

// CHECK-LABEL: func @other_roundings_stay
//  CHECK-NEXT:   arith.truncf %arg0 : f64 to f16
//  CHECK-NEXT:   arith.truncf %arg1 : f32 to f16
func.func @other_roundings_stay(%x: f64, %y: f32) -> (f16, f16) {
  %a = arith.truncf %x : f64 to f16
  %b = arith.truncf %y : f32 to f16
  return %a, %b : f16, f16
}
