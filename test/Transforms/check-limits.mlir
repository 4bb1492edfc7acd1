// RUN: seqpar-opt %s --split-input-file --seqpar-check-limits --verify-diagnostics
// RUN: seqpar-opt %s --split-input-file --seqpar-expand-to-linalg --canonicalize | FileCheck %s

// CHECK-LABEL: @splat_op_does_not_fold_past_the_limit
// CHECK: linalg.fill
func.func @splat_op_does_not_fold_past_the_limit() -> tensor<100000000xf32> {
  %one = arith.constant 1.0 : f32
  %ones = tensor.splat %one : tensor<100000000xf32>
  return %ones : tensor<100000000xf32>
}

// -----

func.func @largest_splat() -> tensor<16777216xf32> {
  %zeros = arith.constant dense<0.0> : tensor<16777216xf32>
  return %zeros : tensor<16777216xf32>
}

// -----

func.func @splat_whose_size_overflows() {
  // expected-error @below {{at most 64 MiB; use linalg.fill}}
  %zeros = arith.constant dense<0.0> : tensor<2147483648x2147483648xf32>
  return
}

// -----

func.func @recursion_counts_once() {
  func.call @recursion_counts_once() : () -> ()
  func.call @recursion_counts_once() : () -> ()
  return
}
