// RUN: seqpar-opt %s --seqpar-group-exchanges | FileCheck %s

!t = tensor<?x?xf32>
!list = !seqpar.lengths<u>

module attributes {seqpar.mesh = #seqpar.mesh<u = ?, r = ?>} {
  // CHECK-LABEL: func @producers_go_before_the_run_and_consumers_after_it
  // CHECK-NEXT: %[[K:.*]] = math.exp %arg0
  // CHECK-NEXT: %[[V:.*]] = math.tanh %arg0
  // CHECK-NEXT: %[[Q:.*]] = seqpar.all_to_all %arg0
  // CHECK-NEXT: seqpar.all_to_all %[[K]]
  // CHECK-NEXT: seqpar.key_heads_all_to_all %[[V]]
  // CHECK-NEXT: %[[NEGATED:.*]] = arith.negf %[[Q]]
  // CHECK-NEXT: math.absf %[[NEGATED]]
  func.func @producers_go_before_the_run_and_consumers_after_it(%x: !t, %h: !list, %l: !list) {
    %q = seqpar.all_to_all %x over <u> split 1 by %h concat 0 by %l : !t -> !t
    %negated = arith.negf %q : !t
    %size = math.absf %negated : !t
    %a = math.exp %x : !t
    %k = seqpar.all_to_all %a over <u> split 1 by %h concat 0 by %l : !t -> !t
    %b = math.tanh %x : !t
    %v = seqpar.key_heads_all_to_all %b over <u> split 1 by %h concat 0 by %l : !t -> !t
    return
  }

  // CHECK-LABEL: func @use_inside_a_region_counts
  // CHECK-NEXT: seqpar.all_gather
  // CHECK-NEXT: seqpar.all_gather
  // CHECK-NEXT: scf.if
  func.func @use_inside_a_region_counts(%x: !t, %l: !list, %c: i1) {
    %a = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    scf.if %c {
      %negated = arith.negf %a : !t
    }
    %b = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    return
  }

  // CHECK-LABEL: func @exchange_that_needs_the_first_stays_apart
  // CHECK-NEXT: seqpar.all_gather
  // CHECK-NEXT: arith.negf
  // CHECK-NEXT: seqpar.all_gather
  func.func @exchange_that_needs_the_first_stays_apart(%x: !t, %l: !list) {
    %a = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %negated = arith.negf %a : !t
    %b = seqpar.all_gather %negated over <u> dim 0 by %l : !t -> !t
    return
  }

  // Each differs from the one before in its dimension, kind, group or element.
  // CHECK-LABEL: func @unlike_exchanges_stay_apart
  // CHECK-NEXT: seqpar.all_gather
  // CHECK-NEXT: math.exp
  // CHECK-NEXT: seqpar.all_gather
  // CHECK-NEXT: math.exp
  // CHECK-NEXT: seqpar.all_to_all
  // CHECK-NEXT: math.exp
  // CHECK-NEXT: seqpar.all_to_all
  // CHECK-NEXT: arith.truncf
  // CHECK-NEXT: seqpar.all_to_all
  func.func @unlike_exchanges_stay_apart(%x: !t, %l: !list, %m: !seqpar.lengths<r>) {
    %a = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %p = math.exp %x : !t
    %b = seqpar.all_gather %p over <u> dim 1 by %l : !t -> !t
    %q = math.exp %x : !t
    %c = seqpar.all_to_all %q over <u> split 0 by %l concat 1 by %l : !t -> !t
    %r = math.exp %x : !t
    %d = seqpar.all_to_all %r over <r> split 0 by %m concat 1 by %m : !t -> !t
    %half = arith.truncf %x : !t to tensor<?x?xf16>
    %e = seqpar.all_to_all %half over <r> split 0 by %m concat 1 by %m : tensor<?x?xf16> -> tensor<?x?xf16>
    return
  }

  // CHECK-LABEL: func @no_exchange_passes_another_collective
  // CHECK-NEXT: seqpar.all_gather
  // CHECK-NEXT: seqpar.all_reduce
  // CHECK-NEXT: seqpar.all_gather
  func.func @no_exchange_passes_another_collective(%x: !t, %l: !list) {
    %a = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %sum = seqpar.all_reduce sum %x over <r> : !t
    %b = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    return
  }

  // CHECK-LABEL: func @exchange_passes_a_check_of_something_else
  // CHECK-NEXT: seqpar.check
  // CHECK-NEXT: seqpar.all_gather
  // CHECK-NEXT: seqpar.all_gather
  func.func @exchange_passes_a_check_of_something_else(%x: !t, %l: !list, %fits: i1) {
    %a = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    seqpar.check %fits, "does not fit"
    %b = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    return
  }

  // CHECK-LABEL: func @check_of_the_result_stays_before_what_it_protects
  // CHECK: seqpar.all_gather
  // CHECK: seqpar.check
  // CHECK-NEXT: arith.negf
  // CHECK-NEXT: seqpar.all_gather
  func.func @check_of_the_result_stays_before_what_it_protects(%x: !t, %l: !list, %dim: index) {
    %a = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %n = tensor.dim %a, %dim : !t
    %fits = arith.cmpi ult, %dim, %n : index
    seqpar.check %fits, "does not fit"
    %negated = arith.negf %x : !t
    %b = seqpar.all_gather %negated over <u> dim 0 by %l : !t -> !t
    return
  }

  // CHECK-LABEL: func @ninth_exchange_begins_a_new_run
  // CHECK-COUNT-8: seqpar.all_gather
  // CHECK-NEXT: arith.negf
  // CHECK-NEXT: seqpar.all_gather
  func.func @ninth_exchange_begins_a_new_run(%x: !t, %l: !list) {
    %y0 = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %y1 = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %y2 = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %y3 = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %y4 = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %y5 = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %y6 = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %y7 = seqpar.all_gather %x over <u> dim 0 by %l : !t -> !t
    %negated = arith.negf %x : !t
    %y8 = seqpar.all_gather %negated over <u> dim 0 by %l : !t -> !t
    return
  }
}
