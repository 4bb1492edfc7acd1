// RUN: seqpar-opt %s --split-input-file --seqpar-check-limits --verify-diagnostics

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
