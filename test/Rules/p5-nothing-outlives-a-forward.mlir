// P5 of docs/hoisting.md: a plan is a value of one forward.

// RUN: seqpar-opt %s --seqpar-hoist-lengths | FileCheck %s
// RUN: seqpar-opt %s --seqpar-pipeline | FileCheck %s --check-prefix=LOWERED \
// RUN:   --implicit-check-not='llvm.mlir.global {{[a-z_]+}} @'

// All globals are constant, so the compiled program has nowhere to keep a length.
// LOWERED-COUNT-2: llvm.call @seqparPlan

module attributes {seqpar.mesh = #seqpar.mesh<u = 2>} {
  // CHECK-LABEL: func private @total
  // CHECK-SAME: %[[ROWS:[^ ]*]]: !seqpar.lengths<u>)
  // CHECK-NEXT: seqpar.total_length %[[ROWS]]
  func.func private @total(%n: index) -> index {
    %rows = seqpar.gather_lengths %n over <u>
    %total = seqpar.total_length %rows over <u>
    return %total : index
  }

  // CHECK-LABEL: func @list_reaches_a_callee_as_an_argument
  // CHECK-NEXT: %[[ROWS:.*]] = seqpar.plan first
  // CHECK-NEXT: call @total(%arg0, %[[ROWS]])
  func.func @list_reaches_a_callee_as_an_argument(%n: index) -> index {
    %total = call @total(%n) : (index) -> index
    return %total : index
  }

  // CHECK-LABEL: func @second_entry_makes_its_own_plan
  // CHECK-NEXT: %[[ROWS:.*]] = seqpar.plan first
  // CHECK-NEXT: call @total(%arg0, %[[ROWS]])
  func.func @second_entry_makes_its_own_plan(%n: index) -> index {
    %total = call @total(%n) : (index) -> index
    return %total : index
  }
}
