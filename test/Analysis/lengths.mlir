// RUN: seqpar-opt %s --allow-unregistered-dialect --seqpar-print-lengths -o /dev/null | FileCheck %s

// "arg0.0" is dimension 0 of the first argument, and "?7" an unknown value.

!t = tensor<?xf32>

module attributes {seqpar.mesh = #seqpar.mesh<u = ?, r = ?>} {
  func.func private @gather(%x: !t) {
    %c0 = arith.constant 0 : index
    %n = tensor.dim %x, %c0 : !t
    %l = seqpar.gather_lengths %n over <u>
    return
  }

  func.func private @drop_first(%x: !t) -> !t {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %n = tensor.dim %x, %c0 : !t
    %rest = arith.subi %n, %c1 : index
    %y = tensor.extract_slice %x[1] [%rest] [1] : !t to !t
    return %y : !t
  }

  // CHECK-LABEL: lengths of @callee_is_read_once_for_each_length
  // CHECK-NEXT: gather in @gather: arg0.0{{$}}
  // CHECK-NEXT: gather in @gather: arg0.0 + arg1.0{{$}}
  // CHECK-NEXT: gather in @gather: arg0.0 + arg1.0 + -1{{$}}
  // CHECK-NEXT: lengths of
  func.func @callee_is_read_once_for_each_length(%x: !t, %y: !t) {
    call @gather(%x) : (!t) -> ()
    %same = math.exp %x : !t
    call @gather(%same) : (!t) -> ()
    %joined = tensor.concat dim(0) %x, %y : (!t, !t) -> !t
    call @gather(%joined) : (!t) -> ()
    %shorter = call @drop_first(%joined) : (!t) -> !t
    call @gather(%shorter) : (!t) -> ()
    return
  }

  // CHECK-SAME: @exchanges
  // CHECK-NEXT: gather in @gather: share<u>(arg0.0){{$}}
  // CHECK-NEXT: gather in @gather: arg0.0{{$}}
  // CHECK-NEXT: gather in @exchanges: arg0.0{{$}}
  // CHECK-NEXT: gather in @gather: total<r>(arg0.0){{$}}
  func.func @exchanges(%x: !t) {
    %c0 = arith.constant 0 : index
    %n = tensor.dim %x, %c0 : !t
    %shares = seqpar.split_lengths %n over <u>
    %piece = seqpar.split %x over <u> dim 0 by %shares : !t -> !t
    call @gather(%piece) : (!t) -> ()
    %whole = seqpar.all_gather %piece over <u> dim 0 by %shares : !t -> !t
    call @gather(%whole) : (!t) -> ()
    %rows = seqpar.gather_lengths %n over <r>
    %all = seqpar.all_gather %x over <r> dim 0 by %rows : !t -> !t
    call @gather(%all) : (!t) -> ()
    return
  }

  // CHECK-LABEL: lengths of @loop_swaps_equal_lengths
  // CHECK-NEXT: gather in @gather: arg0.0{{$}}
  func.func @loop_swaps_equal_lengths(%x: !t, %n: index) {
    %c1 = arith.constant 1 : index
    %y = arith.negf %x : !t
    scf.for %i = %c1 to %n step %c1 iter_args(%a = %x, %b = %y) -> (!t, !t) {
      func.call @gather(%a) : (!t) -> ()
      scf.yield %b, %a : !t, !t
    }
    return
  }

  // CHECK-LABEL: lengths of @loop_swaps_different_lengths
  // CHECK-NEXT: gather in @gather: ?[[#A:]]{{$}}
  // CHECK-NEXT: gather in @gather: ?[[#A + 1]]{{$}}
  func.func @loop_swaps_different_lengths(%x: !t, %y: !t, %n: index) {
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %n step %c1 iter_args(%a = %x, %b = %y) -> (!t, !t) {
      func.call @gather(%a) : (!t) -> ()
      func.call @gather(%b) : (!t) -> ()
      scf.yield %b, %a : !t, !t
    }
    return
  }

  // The change reaches the first value only on the third trip.
  // CHECK-LABEL: lengths of @loop_passes_a_change_along
  // CHECK-NEXT: gather in @gather: ?
  func.func @loop_passes_a_change_along(%x: !t, %n: index) {
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %n step %c1 iter_args(%a = %x, %b = %x, %c = %x) -> (!t, !t, !t) {
      func.call @gather(%a) : (!t) -> ()
      %d = func.call @drop_first(%c) : (!t) -> !t
      scf.yield %b, %c, %d : !t, !t, !t
    }
    return
  }

  // CHECK-LABEL: lengths of @loop_shrinks_two_values_in_step
  // CHECK-NEXT: gather in @gather: ?
  // CHECK-NEXT: lengths of
  func.func @loop_shrinks_two_values_in_step(%x: !t, %n: index) {
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %n step %c1 iter_args(%a = %x, %b = %x) -> (!t, !t) {
      func.call @gather(%a) : (!t) -> ()
      func.call @gather(%b) : (!t) -> ()
      %c = func.call @drop_first(%a) : (!t) -> !t
      %d = func.call @drop_first(%b) : (!t) -> !t
      scf.yield %c, %d : !t, !t
    }
    return
  }

  // The sum shows that %y is as long as %x, but only if the loop runs.
  // CHECK-SAME: @equality_holds_only_after_its_op
  // CHECK-NEXT: gather in @gather: arg0.0{{$}}
  // CHECK-NEXT: gather in @gather: arg1.0{{$}}
  func.func @equality_holds_only_after_its_op(%x: !t, %y: !t, %n: index) {
    %c1 = arith.constant 1 : index
    %last = scf.for %i = %c1 to %n step %c1 iter_args(%a = %x) -> !t {
      %sum = arith.addf %y, %a : !t
      scf.yield %sum : !t
    }
    call @gather(%last) : (!t) -> ()
    call @gather(%y) : (!t) -> ()
    return
  }

  // CHECK-LABEL: lengths of @while_loop
  // CHECK-NEXT: gather in @gather: arg0.0{{$}}
  func.func @while_loop(%x: !t) {
    %last = scf.while (%a = %x) : (!t) -> !t {
      %more = "other.test"(%a) : (!t) -> i1
      scf.condition(%more) %a : !t
    } do {
    ^bb0(%b: !t):
      %c = math.tanh %b : !t
      scf.yield %c : !t
    }
    call @gather(%last) : (!t) -> ()
    return
  }

  // CHECK-LABEL: lengths of @branches
  // CHECK-NEXT: gather in @gather: select(arg2, arg0.0, arg1.0){{$}}
  // CHECK-NEXT: lengths of
  func.func @branches(%x: !t, %y: !t, %c: i1) {
    %a = scf.if %c -> !t {
      scf.yield %x : !t
    } else {
      scf.yield %y : !t
    }
    call @gather(%a) : (!t) -> ()
    %b = arith.select %c, %x, %y : !t
    call @gather(%b) : (!t) -> ()
    return
  }

  func.func private @external(!t) -> !t

  // CHECK-SAME: @opaque_results
  // CHECK-NEXT: gather in @gather: ?
  // CHECK-NEXT: gather in @gather: arg0.0{{$}}
  func.func @opaque_results(%x: !t) {
    %a = call @external(%x) : (!t) -> !t
    call @gather(%a) : (!t) -> ()
    %b = "other.op"(%x) : (!t) -> !t
    %c = arith.addf %b, %x : !t
    call @gather(%c) : (!t) -> ()
    return
  }

  func.func private @filter(%x: !t) -> !t {
    %y = "other.filter"(%x) : (!t) -> !t
    return %y : !t
  }

  // CHECK-LABEL: lengths of @each_call_has_its_own_unknowns
  // CHECK-NEXT: gather in @gather: ?
  // CHECK-NEXT: gather in @gather: ?
  func.func @each_call_has_its_own_unknowns(%x: !t, %y: tensor<?xf32>) {
    %negated = arith.negf %x : !t
    %a = call @filter(%x) : (!t) -> !t
    %b = call @filter(%negated) : (!t) -> !t
    call @gather(%a) : (!t) -> ()
    call @gather(%b) : (!t) -> ()
    return
  }
}
