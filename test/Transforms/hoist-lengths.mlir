// RUN: seqpar-opt %s --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths --verify-diagnostics -o %t
// RUN: FileCheck %s --input-file %t --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan
// RUN: seqpar-opt %t --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths | diff %t -

!t = tensor<?x?xf32>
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

  // CHECK-LABEL: func @joined_shares_are_gathered
  // CHECK: %[[ROWS:.*]] = seqpar.plan first over <u, r> lengths(%{{[^ ]*}} over <u>) agree(
  // CHECK-NEXT: %arg0 : index over <u> as "'arg0' (the total of seqpar.split_lengths
  // CHECK-NEXT: %arg1 : index over <u> as "'arg1' (the total of seqpar.split_lengths
  // CHECK: "other.use"(%[[ROWS]])
  func.func @joined_shares_are_gathered(%text: index, %image: index) {
    %a = seqpar.split_lengths %text over <u>
    %b = seqpar.split_lengths %image over <u>
    %own_a = seqpar.length %a over <u>
    %own_b = seqpar.length %b over <u>
    %joined = arith.addi %own_a, %own_b : index
    %rows = seqpar.gather_lengths %joined over <u>
    "other.use"(%rows) : (!seqpar.lengths<u>) -> ()
    return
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

  // CHECK-LABEL: func @total_of_a_split_on_some_ranks_is_compared_with_all
  // CHECK: %[[TOTALS:.*]] = seqpar.plan first over <u, r> lengths(%arg0 over <u>){{$}}
  // CHECK: scf.if
  // CHECK-NEXT: seqpar.check_equal %[[TOTALS]]
  func.func @total_of_a_split_on_some_ranks_is_compared_with_all(%n: index, %local: i1, %x: tensor<f32>) {
    scf.if %local {
      %shares = seqpar.split_lengths %n over <u>
    }
    %sum = seqpar.all_reduce sum %x over <u> : tensor<f32>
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

  // CHECK-LABEL: func @entry_without_collectives_gets_no_plan
  // CHECK-NEXT: seqpar.rank
  func.func @entry_without_collectives_gets_no_plan(%n: index {seqpar.replicated}) -> index {
    %i = seqpar.rank over <u>
    return %i : index
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<u = ?, r = ?>} {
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
}

// -----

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

module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  // CHECK: func private @[[COPY:inner.*]](%arg0: index {seqpar.replicated}, %arg1: !seqpar.lengths<u>)
  // CHECK: func @inner
  // CHECK-NEXT: seqpar.plan first
  func.func @inner(%n: index {seqpar.replicated}) {
    %x = seqpar.gather_lengths %n over <u>
    return
  }

  // CHECK: func @called_entry_is_an_ordinary_function
  // CHECK-NEXT: %[[LIST:.*]] = seqpar.plan first over <u> lengths(%arg0 over <u>){{$}}
  // CHECK-NEXT: call @[[COPY]](%arg0, %[[LIST]])
  func.func @called_entry_is_an_ordinary_function(%n: index) {
    call @inner(%n) : (index) -> ()
    return
  }
}
