// P6 of docs/hoisting.md: what is hoisted out of code that does not run causes no error.
// Integration/test_hoisting.py compares the bits.

// RUN: seqpar-opt %s --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths --verify-diagnostics -o %t
// RUN: FileCheck %s --input-file %t --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan
// RUN: seqpar-opt %t --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths | diff %t -

module attributes {seqpar.mesh = #seqpar.mesh<u = ?, r = ?>} {
  // CHECK-LABEL: func @check_keeps_its_condition
  // CHECK: %[[RUNS:.*]] = arith.cmpi slt, %{{.*}}, %arg1
  // CHECK: seqpar.plan first over <u, r> agree(
  // CHECK: index over <u> if %[[RUNS]] as
  func.func @check_keeps_its_condition(%x: tensor<?xf32>, %trips: index {seqpar.replicated}) {
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %trips step %c1 {
      %sum = seqpar.all_reduce sum %x over <u> : tensor<?xf32>
    }
    return
  }

  func.func private @reduce(%x: tensor<?xf32>, %runs: i1) {
    scf.if %runs {
      %sum = seqpar.all_reduce sum %x over <u> : tensor<?xf32>
    }
    return
  }

  // CHECK-LABEL: func @check_of_a_callee_keeps_both_conditions
  // CHECK: %[[BOTH:.*]] = arith.andi %arg{{[12]}}, %arg{{[12]}}
  // CHECK: seqpar.plan first
  // CHECK: index over <u> if %[[BOTH]] as
  func.func @check_of_a_callee_keeps_both_conditions(%x: tensor<?xf32>, %outer: i1 {seqpar.replicated}, %inner: i1 {seqpar.replicated}) {
    scf.if %outer {
      func.call @reduce(%x, %inner) : (tensor<?xf32>, i1) -> ()
    }
    return
  }

  // CHECK-LABEL: func @check_that_also_runs_always_needs_no_condition
  // CHECK: seqpar.plan first over <u, r> agree(
  // CHECK-NEXT: as "'arg1'",
  // CHECK-NEXT: index over <u> as "dimension 0 of 'arg0' {{.*}}")
  func.func @check_that_also_runs_always_needs_no_condition(%x: tensor<?xf32>, %runs: i1 {seqpar.replicated}) {
    call @reduce(%x, %runs) : (tensor<?xf32>, i1) -> ()
    %sum = seqpar.all_reduce sum %x over <u> : tensor<?xf32>
    return
  }

  // CHECK-LABEL: func @check_under_a_condition_on_data_is_judged_in_place
  // CHECK: %[[SIZES:.*]] = seqpar.plan first over <u, r> lengths(%{{[^ ]*}} over <u>){{$}}
  // CHECK: scf.if
  // CHECK-NEXT: seqpar.check_equal %[[SIZES]] over <u>
  // CHECK-NEXT: = seqpar.all_reduce
  func.func @check_under_a_condition_on_data_is_judged_in_place(%x: tensor<?xf32>) {
    %runs = "other.test"() : () -> i1
    scf.if %runs {
      %sum = seqpar.all_reduce sum %x over <u> : tensor<?xf32>
    }
    return
  }

  // CHECK-LABEL: func @hoisted_division_cannot_trap
  // CHECK: %[[SAFE:.*]] = arith.select %{{.*}}, %arg1, %c1
  // CHECK: %[[QUOTIENT:.*]] = arith.divui %arg0, %[[SAFE]]
  // CHECK: seqpar.plan first over <u, r> lengths(%[[QUOTIENT]] over <u>)
  func.func @hoisted_division_cannot_trap(%a: index, %b: index, %runs: i1) {
    scf.if %runs {
      %n = arith.divui %a, %b : index
      %rows = seqpar.gather_lengths %n over <u>
    }
    return
  }
}
