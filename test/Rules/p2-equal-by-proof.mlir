// P2 of docs/hoisting.md: gathers share a list only if their lengths are provably equal.

// RUN: seqpar-opt %s --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths --verify-diagnostics -o %t
// RUN: FileCheck %s --input-file %t --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan
// RUN: seqpar-opt %t --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths | diff %t -

!t = tensor<?x?xf32>
!list = !seqpar.lengths<u>

module attributes {seqpar.mesh = #seqpar.mesh<u = ?, r = ?>} {
  // CHECK-LABEL: func @unrolled_gathers_share_one_list
  // CHECK: %[[ROWS:.*]] = seqpar.plan first over <u, r> lengths(%{{[^ ]*}} over <u>) agree(%{{[^ ]*}} : index over <u> as "dimension 1 of 'arg0' (dimension 1 of seqpar.all_gather at
  // CHECK-COUNT-2: by %[[ROWS]]
  func.func @unrolled_gathers_share_one_list(%x: !t) {
    %c0 = arith.constant 0 : index
    %n = tensor.dim %x, %c0 : !t
    %a = seqpar.gather_lengths %n over <u>
    %all_x = seqpar.all_gather %x over <u> dim 0 by %a : !t -> !t
    %y = math.exp %x : !t
    %m = tensor.dim %y, %c0 : !t
    %b = seqpar.gather_lengths %m over <u>
    %all_y = seqpar.all_gather %y over <u> dim 0 by %b : !t -> !t
    return
  }

  // CHECK-LABEL: func @equal_types_prove_nothing
  // CHECK: %[[PLAN:.*]]:2 = seqpar.plan first
  // CHECK: "other.use"(%[[PLAN]]#0, %[[PLAN]]#1)
  func.func @equal_types_prove_nothing(%x: !t, %y: !t) {
    %c0 = arith.constant 0 : index
    %n = tensor.dim %x, %c0 : !t
    %m = tensor.dim %y, %c0 : !t
    %a = seqpar.gather_lengths %n over <u>
    %b = seqpar.gather_lengths %m over <u>
    "other.use"(%a, %b) : (!list, !list) -> ()
    return
  }

  // CHECK-LABEL: func @proof_follows_loops
  // CHECK: %[[ROWS:[^:]*]] = seqpar.plan first
  // CHECK: "other.use"(%[[ROWS]], %[[ROWS]])
  func.func @proof_follows_loops(%x: !t, %trips: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %y = scf.for %i = %c0 to %trips step %c1 iter_args(%h = %x) -> !t {
      %next = math.exp %h : !t
      scf.yield %next : !t
    }
    %z = scf.while (%h = %y) : (!t) -> !t {
      %more = "other.test"() : () -> i1
      scf.condition(%more) %h : !t
    } do {
    ^bb0(%h: !t):
      %next = math.tanh %h : !t
      scf.yield %next : !t
    }
    %n = tensor.dim %x, %c0 : !t
    %m = tensor.dim %z, %c0 : !t
    %a = seqpar.gather_lengths %n over <u>
    %b = seqpar.gather_lengths %m over <u>
    "other.use"(%a, %b) : (!list, !list) -> ()
    return
  }

  // CHECK-LABEL: func @loop_that_replaces_a_length_with_a_known_one
  // CHECK: %[[LAST:.*]] = arith.select %{{.*}}, %arg1, %arg0
  // CHECK: seqpar.plan first over <u, r> lengths(%[[LAST]] over <u>)
  func.func @loop_that_replaces_a_length_with_a_known_one(%a: index, %b: index, %trips: index) {
    %c1 = arith.constant 1 : index
    %last = scf.for %i = %c1 to %trips step %c1 iter_args(%n = %a) -> index {
      scf.yield %b : index
    }
    %rows = seqpar.gather_lengths %last over <u>
    return
  }

  // CHECK-LABEL: func @branch_and_select_make_the_same_choice
  // CHECK: %[[CHOSEN:.*]] = arith.select %arg2, %arg0, %arg1
  // CHECK: %[[ROWS:.*]] = seqpar.plan first over <u, r> lengths(%[[CHOSEN]] over <u>)
  // CHECK: "other.use"(%[[ROWS]], %[[ROWS]])
  func.func @branch_and_select_make_the_same_choice(%p: index, %q: index, %choice: i1) {
    %n = scf.if %choice -> index {
      scf.yield %p : index
    } else {
      scf.yield %q : index
    }
    %m = arith.select %choice, %p, %q : index
    %a = seqpar.gather_lengths %n over <u>
    %b = seqpar.gather_lengths %m over <u>
    "other.use"(%a, %b) : (!list, !list) -> ()
    return
  }

  func.func private @sum(%a: index, %b: index) -> index {
    %sum = arith.addi %a, %b : index
    return %sum : index
  }

  // CHECK-LABEL: func @proof_follows_calls_and_arithmetic
  // CHECK: %[[ROWS:[^:]*]] = seqpar.plan first
  // CHECK: "other.use"(%[[ROWS]], %[[ROWS]])
  func.func @proof_follows_calls_and_arithmetic(%p: index, %q: index) {
    %n = call @sum(%p, %q) : (index, index) -> index
    %m = arith.addi %q, %p : index
    %a = seqpar.gather_lengths %n over <u>
    %b = seqpar.gather_lengths %m over <u>
    "other.use"(%a, %b) : (!list, !list) -> ()
    return
  }

  // CHECK-LABEL: func @unknown_op_ends_the_proof
  // CHECK: %[[BEFORE:.*]] = seqpar.plan first
  // CHECK: %[[AFTER:.*]] = seqpar.plan over <u>
  // CHECK: "other.use"(%[[BEFORE]], %[[AFTER]])
  func.func @unknown_op_ends_the_proof(%x: !t) {
    %c0 = arith.constant 0 : index
    %y = "other.filter"(%x) : (!t) -> !t
    %n = tensor.dim %x, %c0 : !t
    %m = tensor.dim %y, %c0 : !t
    %a = seqpar.gather_lengths %n over <u>
    // expected-remark @below {{not known before the other.filter}}
    %b = seqpar.gather_lengths %m over <u>
    "other.use"(%a, %b) : (!list, !list) -> ()
    return
  }
}
