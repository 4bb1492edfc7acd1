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

// -----

func.func @splat_just_past_the_limit() {
  // expected-error @below {{at most 64 MiB; use linalg.fill}}
  %zeros = arith.constant dense<0.0> : tensor<16777217xf32>
  return
}

// -----

func.func @boolean_takes_a_byte() {
  %fits = arith.constant dense<true> : tensor<67108864xi1>
  // expected-error @below {{at most 64 MiB}}
  %large = arith.constant dense<true> : tensor<67108865xi1>
  return
}

// -----

func.func @index_takes_eight_bytes() {
  %fits = arith.constant dense<0> : tensor<8388608xindex>
  // expected-error @below {{at most 64 MiB}}
  %large = arith.constant dense<0> : tensor<8388609xindex>
  return
}

// -----

// Inlined, @f9 has about 700,000 ops.
func.func private @f0() {
  return
}
func.func private @f1() {
  call @f0() : () -> ()
  call @f0() : () -> ()
  call @f0() : () -> ()
  call @f0() : () -> ()
  return
}
func.func private @f2() {
  call @f1() : () -> ()
  call @f1() : () -> ()
  call @f1() : () -> ()
  call @f1() : () -> ()
  return
}
func.func private @f3() {
  call @f2() : () -> ()
  call @f2() : () -> ()
  call @f2() : () -> ()
  call @f2() : () -> ()
  return
}
func.func private @f4() {
  call @f3() : () -> ()
  call @f3() : () -> ()
  call @f3() : () -> ()
  call @f3() : () -> ()
  return
}
func.func private @f5() {
  call @f4() : () -> ()
  call @f4() : () -> ()
  call @f4() : () -> ()
  call @f4() : () -> ()
  return
}
func.func private @f6() {
  call @f5() : () -> ()
  call @f5() : () -> ()
  call @f5() : () -> ()
  call @f5() : () -> ()
  return
}
func.func private @f7() {
  call @f6() : () -> ()
  call @f6() : () -> ()
  call @f6() : () -> ()
  call @f6() : () -> ()
  return
}
func.func private @f8() {
  call @f7() : () -> ()
  call @f7() : () -> ()
  call @f7() : () -> ()
  call @f7() : () -> ()
  return
}
func.func private @f9() {
  call @f8() : () -> ()
  call @f8() : () -> ()
  call @f8() : () -> ()
  call @f8() : () -> ()
  return
}

func.func private @function_that_no_entry_calls_does_not_count() {
  call @f9() : () -> ()
  call @f9() : () -> ()
  return
}

func.func @call_in_a_loop_counts_once(%n: index) {
  scf.for %i = %n to %n step %n {
    func.call @f9() : () -> ()
  }
  return
}

// expected-error @below {{inlining the calls of 'entries_share_the_limit' would add more than 1000000 ops to the module; put repeated calls in a loop}}
func.func @entries_share_the_limit() {
  call @f9() : () -> ()
  return
}
