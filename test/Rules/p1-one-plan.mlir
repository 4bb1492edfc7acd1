// P1 of docs/hoisting.md: one plan begins a forward, and only data adds more.

// RUN: seqpar-opt %s --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths --verify-diagnostics -o %t
// RUN: FileCheck %s --input-file %t --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan
// RUN: seqpar-opt %t --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths | diff %t -

module attributes {seqpar.mesh = #seqpar.mesh<u = ?, r = ?>} {
  // CHECK-LABEL: func @shapes_scalars_and_constants_need_one_plan
  // CHECK: %[[PLAN:.*]]:3 = seqpar.plan first over <u, r> lengths(
  // CHECK: "other.use"(%[[PLAN]]#0, %[[PLAN]]#1, %[[PLAN]]#2)
  func.func @shapes_scalars_and_constants_need_one_plan(%x: tensor<?xf32>, %n: index) {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %rows = tensor.dim %x, %c0 : tensor<?xf32>
    %rank = seqpar.rank over <u>
    %more = arith.addi %rank, %c3 : index
    %a = seqpar.gather_lengths %rows over <u>
    %b = seqpar.gather_lengths %n over <r>
    %c = seqpar.gather_lengths %more over <u>
    "other.use"(%a, %b, %c) : (!seqpar.lengths<u>, !seqpar.lengths<r>, !seqpar.lengths<u>) -> ()
    return
  }

  // CHECK-LABEL: func @collective_without_lengths_gets_a_plan_over_the_whole_mesh
  // CHECK-NEXT: seqpar.plan first over <u, r>{{$}}
  // CHECK-NEXT: seqpar.all_reduce
  func.func @collective_without_lengths_gets_a_plan_over_the_whole_mesh(%x: tensor<4xf32>) {
    %sum = seqpar.all_reduce sum %x over <u> : tensor<4xf32>
    return
  }

  // CHECK-LABEL: func @entry_without_collectives_gets_no_plan
  // CHECK-NEXT: seqpar.rank
  func.func @entry_without_collectives_gets_no_plan(%n: index {seqpar.replicated}) -> index {
    %i = seqpar.rank over <u>
    return %i : index
  }

  // CHECK-LABEL: func @sum_over_one_axis_needs_no_second_plan
  // CHECK: %[[PLAN:.*]]:2 = seqpar.plan first over <u, r> lengths(
  // CHECK-NEXT: %arg0 over <u>,
  // CHECK-NEXT: %arg0 over <u, r>)
  // CHECK: %[[SUMS:.*]] = seqpar.regroup_lengths %[[PLAN]]#1 sum <u> : !seqpar.lengths<u, r> -> !seqpar.lengths<r>
  // CHECK: "other.use"(%[[SUMS]])
  func.func @sum_over_one_axis_needs_no_second_plan(%n: index) {
    %rows = seqpar.gather_lengths %n over <u>
    %total = seqpar.total_length %rows over <u>
    %totals = seqpar.gather_lengths %total over <r>
    "other.use"(%totals) : (!seqpar.lengths<r>) -> ()
    return
  }

  // CHECK-LABEL: func @arithmetic_on_a_sum_needs_no_second_plan
  // CHECK: seqpar.plan first
  // CHECK: %[[HALVES:.*]] = seqpar.map_lengths
  // CHECK: %[[LIST:.*]] = seqpar.regroup_lengths %[[HALVES]] sum <> {{.*}} -> !seqpar.lengths<r>
  // CHECK: "other.use"(%[[LIST]])
  func.func @arithmetic_on_a_sum_needs_no_second_plan(%n: index) {
    %c2 = arith.constant 2 : index
    %rows = seqpar.gather_lengths %n over <u>
    %total = seqpar.total_length %rows over <u>
    %half = arith.divui %total, %c2 : index
    %halves = seqpar.gather_lengths %half over <r>
    "other.use"(%halves) : (!seqpar.lengths<r>) -> ()
    return
  }

  // CHECK-LABEL: func @lengths_from_data_share_a_plan_before_the_loop
  // CHECK-NEXT: seqpar.plan first
  // CHECK: %[[A:.*]] = "other.count"
  // CHECK: %[[B:.*]] = "other.count"
  // CHECK: seqpar.plan over <u> lengths(
  // CHECK-NEXT: %[[A]] over <u>,
  // CHECK-NEXT: %[[B]] over <u>)
  // CHECK-NEXT: scf.for
  func.func @lengths_from_data_share_a_plan_before_the_loop(%trips: index) {
    %c1 = arith.constant 1 : index
    %a = "other.count"() : () -> index
    %b = "other.count"() : () -> index
    // expected-remark @below {{another plan is needed here, for a length that is not known before the other.count}}
    scf.for %i = %c1 to %trips step %c1 {
      %x = seqpar.gather_lengths %a over <u>
      %y = seqpar.gather_lengths %b over <u>
    }
    return
  }

  // CHECK-LABEL: func @later_plan_stays_in_the_branch_that_reads_the_data
  // CHECK-NEXT: seqpar.plan first over <u, r>
  // CHECK: scf.if
  // CHECK-NEXT: %[[COUNT:.*]] = tensor.extract
  // CHECK-NEXT: seqpar.plan over <u> lengths(%[[COUNT]] over <u>)
  func.func @later_plan_stays_in_the_branch_that_reads_the_data(%count: tensor<index>, %runs: i1 {seqpar.replicated = #seqpar.axes<u>}) {
    scf.if %runs {
      %n = tensor.extract %count[] : tensor<index>
      // expected-remark @below {{another plan is needed here, for a length that is not known before the tensor.extract}}
      %rows = seqpar.gather_lengths %n over <u>
    }
    return
  }

  // CHECK-LABEL: func @length_that_is_read_after_a_plan_needs_another
  // CHECK-NEXT: seqpar.plan first
  // CHECK: %[[FIRST:.*]] = seqpar.plan over <u>
  // CHECK: %[[COUNT:.*]] = "other.count"(%[[FIRST]])
  // CHECK-NEXT: seqpar.plan over <r> lengths(%[[COUNT]] over <r>)
  func.func @length_that_is_read_after_a_plan_needs_another() {
    %a = "other.count"() : () -> index
    // expected-remark @below {{another plan is needed here}}
    %first = seqpar.gather_lengths %a over <u>
    %b = "other.count"(%first) : (!seqpar.lengths<u>) -> index
    // expected-remark @below {{another plan is needed here}}
    %second = seqpar.gather_lengths %b over <r>
    return
  }

  // CHECK-LABEL: func @changing_length_is_gathered_once_a_trip
  // CHECK-NEXT: seqpar.plan first
  // CHECK: scf.for
  // CHECK-NEXT: seqpar.gather_lengths
  func.func @changing_length_is_gathered_once_a_trip(%n: index, %trips: index) {
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %trips step %c1 iter_args(%left = %n) -> index {
      // expected-remark @below {{this gather stays: its length changes from trip to trip}}
      %x = seqpar.gather_lengths %left over <u>
      %y = seqpar.gather_lengths %left over <u>
      %next = arith.subi %left, %c1 : index
      scf.yield %next : index
    }
    return
  }
}
