// RUN: seqpar-opt %s --split-input-file --seqpar-bind-mesh="sizes=1,4" --seqpar-expand-attention --verify-diagnostics | FileCheck %s

!t = tensor<1x?x6x8xf32>

module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?>} {
  // CHECK-LABEL: func @any_heads_work_without_an_alignment
  // CHECK-NOT: seqpar.check_even
  // CHECK: return
  func.func @any_heads_work_without_an_alignment(%x: !t) -> !t {
    %o = seqpar.parallel_attention bshd %x, %x, %x ulysses <ulysses> ring <ring> : !t, !t, !t -> !t
    return %o : !t
  }
}

// -----

!t = tensor<1x?x6x8xf32>

module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?>, seqpar.alignment = 64} {
  func.func @nearest_degrees_are_suggested_first(%x: !t) -> !t {
    // expected-error @below {{4 does not divide 6 (with ring=1,ulysses=4); on 4 ranks, use ring=2,ulysses=2 or ring=4,ulysses=1}}
    %o = seqpar.parallel_attention bshd %x, %x, %x ulysses <ulysses> ring <ring> : !t, !t, !t -> !t
    return %o : !t
  }
}

// -----

!t = tensor<1x?x6x8xf32>

module attributes {seqpar.mesh = #seqpar.mesh<ring = 1, ulysses = 4>, seqpar.alignment = 64} {
  func.func @sizes_in_the_module_need_an_edit(%x: !t) -> !t {
    // expected-error @below {{on 4 ranks, change the module's mesh to ring=2,ulysses=2}}
    %o = seqpar.parallel_attention bshd %x, %x, %x ulysses <ulysses> ring <ring> : !t, !t, !t -> !t
    return %o : !t
  }
}

// -----

!t = tensor<1x?x6x8xf32>

module attributes {seqpar.mesh = #seqpar.mesh<data = ?, ulysses = ?>, seqpar.alignment = 64} {
  func.func @suggestion_leaves_other_axes_alone(%x: !t) -> !t {
    // expected-error @below {{no degrees work on 4 ranks; on 2 ranks, use data=1,ulysses=2}}
    %o = seqpar.parallel_attention bshd %x, %x, %x ulysses <ulysses> : !t, !t, !t -> !t
    return %o : !t
  }
}

// -----

!t = tensor<1x?x?x8xf32>

module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?>, seqpar.alignment = 64} {
  // CHECK-LABEL: func @heads_that_an_argument_decides_are_checked_at_run_time
  // CHECK: seqpar.check_even %{{.*}} over <ring, ulysses> as "the query rows of seqpar.parallel_attention at
  // CHECK: seqpar.check_even %{{.*}} over <ring, ulysses> as "the key rows of
  // CHECK: seqpar.check_even heads %{{.*}} over <ulysses> as "the heads of
  func.func @heads_that_an_argument_decides_are_checked_at_run_time(%x: !t) -> !t {
    %o = seqpar.parallel_attention bshd %x, %x, %x ulysses <ulysses> ring <ring> : !t, !t, !t -> !t
    return %o : !t
  }
}

// -----

// expected-warning @below {{'seqpar.alignment' has no effect on a module without seqpar.parallel_attention}}
module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?>, seqpar.alignment = 6} {}
