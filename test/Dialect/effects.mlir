// RUN: seqpar-opt %s --canonicalize --cse --loop-invariant-code-motion --control-flow-sink | FileCheck %s

module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  // CHECK-LABEL: func @collectives_are_not_merged_or_dropped
  // CHECK-COUNT-2: seqpar.gather_lengths
  // CHECK-NEXT: seqpar.all_reduce
  // CHECK-NEXT: return
  func.func @collectives_are_not_merged_or_dropped(%n: index, %x: tensor<4xf32>) {
    %a = seqpar.gather_lengths %n over <u>
    %b = seqpar.gather_lengths %n over <u>
    %c = seqpar.all_reduce sum %x over <u> : tensor<4xf32>
    %unused = seqpar.split_lengths %n over <u>
    return
  }

  // CHECK-LABEL: func @collective_does_not_sink_into_a_branch
  // CHECK: seqpar.all_reduce
  // CHECK: scf.if
  func.func @collective_does_not_sink_into_a_branch(%is_first: i1, %x: tensor<4xf32>) -> tensor<4xf32> {
    %sum = seqpar.all_reduce sum %x over <u> : tensor<4xf32>
    %y = scf.if %is_first -> tensor<4xf32> {
      %negated = arith.negf %sum : tensor<4xf32>
      scf.yield %negated : tensor<4xf32>
    } else {
      scf.yield %x : tensor<4xf32>
    }
    return %y : tensor<4xf32>
  }

  // CHECK-LABEL: func @only_what_cannot_fail_leaves_a_loop
  // CHECK: seqpar.split_lengths
  // CHECK-NEXT: scf.for
  // CHECK-NEXT: seqpar.gather_lengths
  // CHECK-NEXT: seqpar.parameter
  // CHECK-NEXT: seqpar.split %
  func.func @only_what_cannot_fail_leaves_a_loop(%n: index, %x: tensor<?xf32>, %whole: tensor<?xf32>) -> tensor<?xf32> {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %y = scf.for %i = %c0 to %n step %c1 iter_args(%h = %x) -> tensor<?xf32> {
      %shares = seqpar.split_lengths %n over <u>
      %rows = seqpar.gather_lengths %n over <u>
      %w = seqpar.parameter "w" : tensor<?xf32>
      %ours = seqpar.split %whole over <u> dim 0 by %shares : tensor<?xf32> -> tensor<?xf32>
      %scaled = arith.mulf %h, %w : tensor<?xf32>
      %next = arith.addf %scaled, %ours : tensor<?xf32>
      scf.yield %next : tensor<?xf32>
    }
    return %y : tensor<?xf32>
  }
}
