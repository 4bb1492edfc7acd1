// P3 of docs/hoisting.md: the shares of one split are derived, and other lengths gathered.

// RUN: seqpar-opt %s --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths --verify-diagnostics -o %t
// RUN: FileCheck %s --input-file %t --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan
// RUN: seqpar-opt %t --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths | diff %t -

module attributes {seqpar.mesh = #seqpar.mesh<u = ?, r = ?>} {
  // CHECK-LABEL: func @shares_of_one_split_are_derived
  // CHECK-NEXT: seqpar.plan first over <u, r> agree(%arg0 : index over <u> as
  // CHECK-NEXT: %[[SHARES:.*]] = seqpar.split_lengths %arg0 over <u>
  // CHECK: "other.use"(%[[SHARES]])
  func.func @shares_of_one_split_are_derived(%total: index) {
    %shares = seqpar.split_lengths %total over <u>
    %own = seqpar.length %shares over <u>
    %rows = seqpar.gather_lengths %own over <u>
    "other.use"(%rows) : (!seqpar.lengths<u>) -> ()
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

  // CHECK-LABEL: func @shares_over_another_group_are_gathered
  // CHECK: %[[ROWS:.*]] = seqpar.plan first over <u, r> lengths(%{{[^ ]*}} over <r, u>)
  // CHECK: "other.use"(%[[ROWS]])
  func.func @shares_over_another_group_are_gathered(%total: index) {
    %shares = seqpar.split_lengths %total over <u, r>
    %own = seqpar.length %shares over <u, r>
    %rows = seqpar.gather_lengths %own over <r, u>
    "other.use"(%rows) : (!seqpar.lengths<r, u>) -> ()
    return
  }

  // CHECK-LABEL: func @total_from_data_is_compared_before_its_shares_are_derived
  // CHECK-NEXT: seqpar.plan first
  // CHECK-NEXT: %[[TOTAL:.*]] = tensor.extract
  // CHECK-NEXT: %[[TOTALS:.*]] = seqpar.plan over <u> lengths(%[[TOTAL]] over <u>)
  // CHECK-NEXT: seqpar.check_equal %[[TOTALS]] over <u> as "the total of seqpar.split_lengths
  // CHECK: seqpar.length
  // CHECK: %[[SHARES:.*]] = seqpar.split_lengths %[[TOTAL]]
  // CHECK: "other.use"(%[[SHARES]])
  func.func @total_from_data_is_compared_before_its_shares_are_derived(%count: tensor<index>) {
    %total = tensor.extract %count[] : tensor<index>
    // expected-remark @below {{another plan is needed here}}
    %shares = seqpar.split_lengths %total over <u>
    %own = seqpar.length %shares over <u>
    %rows = seqpar.gather_lengths %own over <u>
    "other.use"(%rows) : (!seqpar.lengths<u>) -> ()
    return
  }
}
