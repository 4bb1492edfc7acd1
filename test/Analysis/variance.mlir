// RUN: seqpar-opt %s --allow-unregistered-dialect --seqpar-print-variance -o /dev/null | FileCheck %s

!t = tensor<?x?xf32>
module attributes {seqpar.mesh = #seqpar.mesh<r = ?, u = ?, tp = 1>} {
  // CHECK-LABEL: variance of @sources
  // CHECK-NEXT: result0: <>
  // CHECK-NEXT: result1: <r>
  // CHECK-NEXT: result2: <u>
  // CHECK-NEXT: result3: <r, u>
  // CHECK-NEXT: result4: <> shape [<>, <>]
  func.func @sources(%a: index {seqpar.replicated}, %b: index {seqpar.replicated = #seqpar.axes<u>})
      -> (index, index, index, index, !t) {
    %rank = seqpar.rank over <u, tp>
    %unknown = "other.op"() : () -> index
    %w = seqpar.parameter "w{}"[%a] : !t
    return %a, %b, %rank, %unknown, %w : index, index, index, index, !t
  }

  // CHECK-LABEL: variance of @exchanges
  // CHECK-NEXT: result0: <u> shape [<>, <u>]
  // CHECK-NEXT: result1: <> shape [<>, <>]
  // CHECK-NEXT: result2: <r> shape [<r>, <r>]
  func.func @exchanges(%x: !t {seqpar.replicated}, %local: !t) -> (!t, !t, !t) {
    %c1 = arith.constant 1 : index
    %n = tensor.dim %x, %c1 : !t
    %shares = seqpar.split_lengths %n over <u>
    %piece = seqpar.split %x over <u> dim 1 by %shares : !t -> !t
    %ours = math.exp %piece : !t
    %whole = seqpar.all_gather %ours over <u> dim 1 by %shares : !t -> !t
    %sum = seqpar.all_reduce sum %local over <u> : !t
    return %ours, %whole, %sum : !t, !t, !t
  }

  // CHECK-LABEL: variance of @control_dependence
  // CHECK-NEXT: result0: <r>
  // CHECK-NEXT: result1: <r>
  // CHECK-NEXT: result2: <>
  func.func @control_dependence(%c: i1 {seqpar.replicated = #seqpar.axes<u>}) -> (index, index, index) {
    %c1 = arith.constant 1 : index
    %c9 = arith.constant 9 : index
    %chosen = scf.if %c -> index {
      scf.yield %c1 : index
    } else {
      scf.yield %c9 : index
    }
    %counted, %kept = scf.for %i = %c1 to %chosen step %c1 iter_args(%n = %c1, %k = %c9) -> (index, index) {
      %next = arith.addi %n, %c1 : index
      scf.yield %next, %k : index, index
    }
    return %chosen, %counted, %kept : index, index, index
  }

  // The rank reaches the first value only on the second trip.
  // CHECK-LABEL: variance of @loop_passes_a_difference_along
  // CHECK-NEXT: result0: <u>
  func.func @loop_passes_a_difference_along(%n: index {seqpar.replicated}) -> index {
    %c1 = arith.constant 1 : index
    %rank = seqpar.rank over <u>
    %y:2 = scf.for %i = %c1 to %n step %c1 iter_args(%a = %c1, %b = %c1) -> (index, index) {
      scf.yield %b, %rank : index, index
    }
    return %y#0 : index
  }

  func.func private @double(%n: index) -> index {
    %y = arith.addi %n, %n : index
    return %y : index
  }

  // CHECK-LABEL: variance of @calls_are_told_apart
  // CHECK-NEXT: result0: <>
  // CHECK-NEXT: result1: <r, u>
  func.func @calls_are_told_apart(%a: index {seqpar.replicated}, %b: index) -> (index, index) {
    %x = call @double(%a) : (index) -> index
    %y = call @double(%b) : (index) -> index
    return %x, %y : index, index
  }
}
