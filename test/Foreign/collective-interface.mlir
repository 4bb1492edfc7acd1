// RUN: seqpar-test-opt %s --split-input-file --seqpar-check-collectives --seqpar-hoist-lengths \
// RUN:   --verify-diagnostics | FileCheck %s

!t = tensor<?x?xf32>
#u = #seqpar.axes<u>
module attributes {seqpar.mesh = #seqpar.mesh<r = ?, u = ?>} {
  // CHECK-LABEL: @plan_compares_all_but_uneven_dimensions
  // CHECK: seqpar.plan first over <r, u> agree(
  // CHECK-NEXT: over <u> as "dimension 1 of 'arg0' (dimension 1 of operand 0 of guest.collective
  // CHECK-NEXT: over <u> as "dimension 0 of 'arg1' (dimension 0 of operand 1 of guest.collective {{[^"]*}}")
  // CHECK: "guest.collective"
  func.func @plan_compares_all_but_uneven_dimensions(%x: !t, %y: tensor<?xf32>) {
    "guest.collective"(%x, %y) {group = #u, uneven = [[0], []]} : (!t, tensor<?xf32>) -> ()
    return
  }

  // CHECK-LABEL: @replicated_result_may_steer_its_group
  // CHECK: seqpar.plan first
  func.func @replicated_result_may_steer_its_group(%flag: i1) {
    %any = "guest.collective"(%flag) {group = #u, replicated} : (i1) -> i1
    scf.if %any {
      "guest.collective"() {group = #u} : () -> ()
    }
    return
  }
}

// -----

#u = #seqpar.axes<u>
module attributes {seqpar.mesh = #seqpar.mesh<r = ?, u = ?>} {
  func.func @other_results_differ(%flag: i1 {seqpar.replicated}) {
    // expected-note @below {{nothing is known of this value}}
    %own = "guest.collective"(%flag) {group = #u} : (i1) -> i1
    // expected-note @below {{can take different ways here}}
    scf.if %own {
      // expected-error @below {{'guest.collective' over <u> may run on some ranks of its group and not on others}}
      "guest.collective"() {group = #u} : () -> ()
    }
    return
  }

  // expected-note @below {{the argument 'arg0' can differ along <r>}}
  func.func @replicated_result_differs_between_groups(%flag: i1) {
    %any = "guest.collective"(%flag) {group = #u, replicated} : (i1) -> i1
    // expected-note @below {{ranks along <r> can take different ways here}}
    scf.if %any {
      // expected-error @below {{over <r, u> may run on some ranks}}
      "guest.collective"() {group = #seqpar.axes<r, u>} : () -> ()
    }
    return
  }

  // expected-note @below {{the argument 'arg0' can differ along <u>}}
  func.func @rowwise_op_may_take_sizes_from_data(%x: tensor<4x4xf32>) {
    %c1 = arith.constant 1 : index
    %y = "guest.rowwise"(%x) {rows = [[[0], [0]]]} : (tensor<4x4xf32>) -> tensor<4x?xf32>
    %n = tensor.dim %y, %c1 : tensor<4x?xf32>
    // expected-note @below {{can take different ways here}}
    scf.for %i = %c1 to %n step %c1 {
      // expected-error @below {{may run on some ranks}}
      "guest.collective"() {group = #u} : () -> ()
    }
    return
  }
}

// -----

func.func @axis_that_the_check_adds_is_not_the_modules() {
  // expected-error @below {{the module has no 'seqpar.mesh'}}
  "guest.collective"() {group = #seqpar.axes<world>} : () -> ()
  return
}
