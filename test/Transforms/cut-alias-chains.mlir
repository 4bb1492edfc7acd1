// RUN: seqpar-opt %s --seqpar-cut-alias-chains | FileCheck %s

!t = tensor<?xf32>

// CHECK-LABEL: func @usual_nests_are_not_copied
// CHECK-NOT: alloc_tensor
func.func @usual_nests_are_not_copied(%x: !t, %n: index, %c: i1) -> !t {
  %a = scf.for %i = %n to %n step %n iter_args(%p = %x) -> !t {
    %b = scf.for %j = %n to %n step %n iter_args(%q = %p) -> !t {
      %d = scf.for %k = %n to %n step %n iter_args(%r = %q) -> !t {
        %e = arith.select %c, %r, %q : !t
        scf.yield %e : !t
      }
      scf.yield %d : !t
    }
    scf.yield %b : !t
  }
  return %a : !t
}

// CHECK-LABEL: func @paths_double_with_each_choice
// CHECK-COUNT-12: arith.select
// CHECK-NEXT: %[[COPY:.*]] = bufferization.alloc_tensor() copy
// CHECK-NEXT: scf.yield %[[COPY]]
func.func @paths_double_with_each_choice(%x: !t, %n: index, %c: i1) -> !t {
  %a = scf.for %i = %n to %n step %n iter_args(%0 = %x) -> !t {
    %1 = arith.select %c, %0, %0 : !t
    %2 = arith.select %c, %1, %1 : !t
    %3 = arith.select %c, %2, %2 : !t
    %4 = arith.select %c, %3, %3 : !t
    %5 = arith.select %c, %4, %4 : !t
    %6 = arith.select %c, %5, %5 : !t
    %7 = arith.select %c, %6, %6 : !t
    %8 = arith.select %c, %7, %7 : !t
    %9 = arith.select %c, %8, %8 : !t
    %10 = arith.select %c, %9, %9 : !t
    %11 = arith.select %c, %10, %10 : !t
    %12 = arith.select %c, %11, %11 : !t
    scf.yield %12 : !t
  }
  return %a : !t
}

// CHECK-LABEL: func @choices_outside_a_loop_are_not_copied
// CHECK-NOT: alloc_tensor
func.func @choices_outside_a_loop_are_not_copied(%0: !t, %c: i1) -> !t {
  %1 = arith.select %c, %0, %0 : !t
  %2 = arith.select %c, %1, %1 : !t
  %3 = arith.select %c, %2, %2 : !t
  %4 = arith.select %c, %3, %3 : !t
  %5 = arith.select %c, %4, %4 : !t
  %6 = arith.select %c, %5, %5 : !t
  %7 = arith.select %c, %6, %6 : !t
  %8 = arith.select %c, %7, %7 : !t
  %9 = arith.select %c, %8, %8 : !t
  %10 = arith.select %c, %9, %9 : !t
  %11 = arith.select %c, %10, %10 : !t
  %12 = arith.select %c, %11, %11 : !t
  %13 = arith.select %c, %12, %12 : !t
  return %13 : !t
}

// CHECK-LABEL: func @paths_go_through_views_destinations_and_branches
// CHECK-NOT: alloc_tensor
// CHECK: %[[CHOSEN:.*]] = scf.if
// CHECK: %[[COPY:.*]] = bufferization.alloc_tensor() copy(%[[CHOSEN]])
// CHECK-NEXT: scf.yield %[[COPY]]
func.func @paths_go_through_views_destinations_and_branches(%x: !t, %n: index, %c: i1) -> !t {
  %a = scf.while (%first = %x) : (!t) -> !t {
    scf.condition(%c) %first : !t
  } do {
  ^bb0(%0: !t):
    %1 = arith.select %c, %0, %0 : !t
    %2 = arith.select %c, %1, %1 : !t
    %3 = arith.select %c, %2, %2 : !t
    %4 = arith.select %c, %3, %3 : !t
    %5 = arith.select %c, %4, %4 : !t
    %6 = arith.select %c, %5, %5 : !t
    %7 = arith.select %c, %6, %6 : !t
    %8 = arith.select %c, %7, %7 : !t
    %9 = arith.select %c, %8, %8 : !t
    %10 = arith.select %c, %9, %9 : !t
    %11 = arith.select %c, %10, %10 : !t
    %view = tensor.extract_slice %11[0] [%n] [1] : !t to !t
    %written = linalg.copy ins(%x : !t) outs(%view : !t) -> !t
    %chosen = scf.if %c -> !t {
      scf.yield %written : !t
    } else {
      scf.yield %x : !t
    }
    scf.yield %chosen : !t
  }
  return %a : !t
}
