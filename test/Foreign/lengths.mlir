// RUN: seqpar-test-opt %s --seqpar-hoist-lengths | FileCheck %s \
// RUN:   --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan
// RUN: seqpar-test-opt %s --seqpar-print-lengths -o /dev/null | FileCheck %s --check-prefix=LENGTHS

!t = tensor<?xf32>
module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  // CHECK-LABEL: @known_lengths_join_the_first_plan
  // CHECK: seqpar.plan first
  // LENGTHS-LABEL: lengths of @known_lengths_join_the_first_plan
  func.func @known_lengths_join_the_first_plan(%x: !t, %y: !t, %n: index, %one: tensor<1xf32>) {
    // LENGTHS-NEXT: : arg0.0{{$}}
    %a = "guest.elementwise"(%x) : (!t) -> !t
    call @gather(%a) : (!t) -> ()
    // LENGTHS-NEXT: : arg1.0{{$}}
    %b = "guest.rowwise"(%x, %y) {rows = [[[-1, 0], [0]]]} : (!t, !t) -> !t
    call @gather(%b) : (!t) -> ()
    // LENGTHS-NEXT: : arg0.0 + arg2{{$}}
    %c = "guest.resize"(%x, %n) {sizes = affine_map<(x)[n] -> (x + n)>} : (!t, index) -> !t
    call @gather(%c) : (!t) -> ()
    // LENGTHS-NEXT: : arg0.0 + arg1.0{{$}}
    %d = "guest.reified"(%x, %y) {sizes = affine_map<(x, y) -> (x + y)>} : (!t, !t) -> !t
    call @gather(%d) : (!t) -> ()
    // LENGTHS-NEXT: : arg0.0 + 3{{$}}
    %e = "guest.reified_dims"(%x) {sizes = affine_map<(x) -> (x + 3)>} : (!t) -> !t
    call @gather(%e) : (!t) -> ()
    // LENGTHS-NEXT: : arg1.0 + 5{{$}}
    %f = "guest.resize"(%y) {sizes = affine_map<(y) -> (y + 5)>} : (!t) -> !t
    %g = tosa.add %one, %f : (tensor<1xf32>, !t) -> !t
    call @gather(%g) : (!t) -> ()
    return
  }

  // CHECK-LABEL: @unknown_lengths_wait_for_their_op
  // CHECK: seqpar.plan first
  // LENGTHS-LABEL: lengths of @unknown_lengths_wait_for_their_op
  // LENGTHS-COUNT-6: : ?{{[0-9]+$}}
  func.func @unknown_lengths_wait_for_their_op(%x: !t, %y: !t) {
    // CHECK: "guest.opaque"
    // CHECK: seqpar.plan over
    %a = "guest.opaque"(%x) : (!t) -> !t
    call @gather(%a) : (!t) -> ()
    // CHECK-COUNT-5: seqpar.plan over
    %b = "guest.resize"(%x) : (!t) -> !t
    call @gather(%b) : (!t) -> ()
    %c = "guest.resize"(%x) {sizes = affine_map<(x) -> (x floordiv 2)>} : (!t) -> !t
    call @gather(%c) : (!t) -> ()
    %d = "guest.reified"(%x) : (!t) -> !t
    call @gather(%d) : (!t) -> ()
    %e = "guest.reified"(%x) {sizes = affine_map<(x) -> (x, x)>} : (!t) -> !t
    call @gather(%e) : (!t) -> ()
    // Either may be the one that is broadcast.
    %f = tosa.add %x, %y : (!t, !t) -> !t
    call @gather(%f) : (!t) -> ()
    return
  }

  func.func private @gather(%x: !t) {
    %c0 = arith.constant 0 : index
    %n = tensor.dim %x, %c0 : !t
    %rows = seqpar.gather_lengths %n over <u>
    %all = seqpar.all_gather %x over <u> dim 0 by %rows : !t -> !t
    return
  }
}
