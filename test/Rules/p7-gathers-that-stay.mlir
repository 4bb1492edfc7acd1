// P7 of docs/hoisting.md: a gather that stays gets a remark with the reason.

// RUN: seqpar-opt %s --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths --verify-diagnostics -o %t
// RUN: FileCheck %s --input-file %t --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan
// RUN: seqpar-opt %t --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths | diff %t -

module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  // CHECK-LABEL: func private @helper(%arg0: index) {
  // CHECK-NEXT: seqpar.gather_lengths
  // CHECK: func private @[[VARIANT:.*]](%arg0: index, %arg1: !seqpar.lengths<u>) {
  // CHECK-NEXT: return
  func.func private @helper(%n: index) {
    // expected-remark @below {{this gather stays: 'seqpar.no_hoist' covers it}}
    %x = seqpar.gather_lengths %n over <u>
    return
  }

  // CHECK: func private @pinned
  // CHECK-NEXT: call @helper(%arg0)
  func.func private @pinned(%n: index) attributes {seqpar.no_hoist} {
    call @helper(%n) : (index) -> ()
    return
  }

  // CHECK: func @no_hoist_covers_only_its_own_calls
  // CHECK-NEXT: %[[LISTS:.*]]:2 = seqpar.plan first
  // CHECK: call @pinned(%arg0)
  // CHECK-NEXT: call @[[VARIANT]](%arg0, %[[LISTS]]#0)
  // CHECK-NEXT: call @[[VARIANT]](%arg1, %[[LISTS]]#1)
  func.func @no_hoist_covers_only_its_own_calls(%n: index, %m: index) {
    call @pinned(%n) : (index) -> ()
    call @helper(%n) : (index) -> ()
    call @helper(%m) : (index) -> ()
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<u = ?, r = ?>} {
  // CHECK-LABEL: func @no_hoist_on_a_gather_spares_its_neighbour
  // CHECK-NEXT: %[[PLANNED:.*]] = seqpar.plan first
  // CHECK-NEXT: %[[KEPT:.*]] = seqpar.gather_lengths
  // CHECK-NEXT: "other.use"(%[[KEPT]], %[[PLANNED]])
  func.func @no_hoist_on_a_gather_spares_its_neighbour(%n: index) {
    // expected-remark @below {{this gather stays: 'seqpar.no_hoist' covers it}}
    %a = seqpar.gather_lengths %n over <u> {seqpar.no_hoist}
    %b = seqpar.gather_lengths %n over <u>
    "other.use"(%a, %b) : (!seqpar.lengths<u>, !seqpar.lengths<u>) -> ()
    return
  }

  // CHECK-LABEL: func private @callee
  // CHECK-NEXT: seqpar.gather_lengths
  func.func private @callee(%n: index) {
    // expected-remark @below {{this gather stays: 'seqpar.no_hoist' covers it}}
    %x = seqpar.gather_lengths %n over <u>
    return
  }

  // CHECK-LABEL: func @no_hoist_on_a_call
  // CHECK-NEXT: seqpar.plan first over <u, r>{{$}}
  // CHECK-NEXT: call @callee(%arg0)
  func.func @no_hoist_on_a_call(%n: index) {
    call @callee(%n) {seqpar.no_hoist} : (index) -> ()
    return
  }

  // CHECK-LABEL: func @gather_in_an_unknown_op_stays
  // CHECK-NEXT: seqpar.plan first
  // CHECK-NEXT: "other.region"
  // CHECK-NEXT: seqpar.gather_lengths
  func.func @gather_in_an_unknown_op_stays(%n: index) {
    "other.region"() ({
      // expected-remark @below {{this gather stays: nothing is known of the op around it}}
      %x = seqpar.gather_lengths %n over <u>
      "other.end"() : () -> ()
    }) : () -> ()
    return
  }

  // CHECK-LABEL: func @gather_in_unstructured_control_flow_stays
  // CHECK-NEXT: seqpar.plan first
  // CHECK: ^bb1:
  // CHECK-NEXT: seqpar.gather_lengths
  func.func @gather_in_unstructured_control_flow_stays(%n: index) {
    cf.br ^next
  ^next:
    // expected-remark @below {{this gather stays: the control flow around it is unstructured}}
    %x = seqpar.gather_lengths %n over <u>
    return
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  // CHECK-LABEL: func private @recursive(%arg0: index, %arg1: i1) {
  // CHECK-NEXT: seqpar.gather_lengths
  func.func private @recursive(%n: index, %again: i1) {
    %x = seqpar.gather_lengths %n over <u>
    scf.if %again {
      // expected-remark @below {{the gathers of this callee stay: the call is recursive, or nested too deeply}}
      func.call @recursive(%n, %again) : (index, i1) -> ()
    }
    return
  }

  // CHECK-LABEL: func @only_the_outermost_call_is_hoisted
  // CHECK-NEXT: %[[ROWS:.*]] = seqpar.plan first
  // CHECK-NEXT: call @{{.*}}(%arg0, %arg1, %[[ROWS]])
  func.func @only_the_outermost_call_is_hoisted(%n: index, %again: i1 {seqpar.replicated}) {
    call @recursive(%n, %again) : (index, i1) -> ()
    return
  }
}
