// RUN: seqpar-opt %s --split-input-file --allow-unregistered-dialect --seqpar-inline-calls | FileCheck %s
// RUN: seqpar-opt %s --split-input-file --allow-unregistered-dialect --seqpar-parallelize -o /dev/null

func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}

// CHECK-LABEL: @unused_op_of_the_callee_stays
//  CHECK-NEXT:   arith.addi
//  CHECK-NEXT:   return
func.func @unused_op_of_the_callee_stays(%x: i32) {
  %y = call @twice(%x) : (i32) -> i32
  return
}

// -----

!rows = tensor<1x?x2x8xf32>

func.func private @nothing() {
  return
}

// CHECK-LABEL: @calls_stay_beside_an_unknown_region
//       CHECK:   call @nothing
func.func @calls_stay_beside_an_unknown_region(%x: !rows {seqpar.sequence = 1}) -> !rows {
  "other.scope"() ({ "other.end"() : () -> () }) : () -> ()
  call @nothing() : () -> ()
  %y = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  return %y : !rows
}
