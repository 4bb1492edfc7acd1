// P4 of docs/hoisting.md: the plan compares what the ranks must agree on.

// RUN: seqpar-opt %s --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths --verify-diagnostics -o %t
// RUN: FileCheck %s --input-file %t --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan
// RUN: seqpar-opt %t --allow-unregistered-dialect --split-input-file --seqpar-hoist-lengths | diff %t -

!t = tensor<?x?x?xf32>
!heads = tensor<?x?x2x8xf32>

module attributes {seqpar.mesh = #seqpar.mesh<u = ?, r = ?>} {
  // CHECK-LABEL: func @replicated_arguments_are_compared_within_their_groups
  // CHECK: seqpar.plan first over <u, r> agree(
  // CHECK-NEXT: index over <u, r> as "dimension 1 of 'x'",
  // CHECK-NEXT: %arg1 : f32 over <u> as "'scale'")
  func.func @replicated_arguments_are_compared_within_their_groups(
      %x: tensor<4x?xf32> {seqpar.name = "x", seqpar.replicated},
      %scale: f32 {seqpar.name = "scale", seqpar.replicated = #seqpar.axes<u>},
      %local: index) {
    %sum = seqpar.all_reduce sum %x over <u> : tensor<4x?xf32>
    return
  }

  // CHECK-LABEL: func @total_of_a_split_is_compared
  // CHECK-NEXT: seqpar.plan first over <u, r> agree(%arg0 : index over <r> as "'arg0' (the total of seqpar.split_lengths at p4-agreement.mlir:[[#@LINE+2]]:
  func.func @total_of_a_split_is_compared(%total: index, %x: tensor<f32>) {
    %shares = seqpar.split_lengths %total over <r>
    %sum = seqpar.all_reduce sum %x over <u> : tensor<f32>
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

  // CHECK-LABEL: func @exchange_agrees_on_all_but_its_rows
  // CHECK: seqpar.plan first over <u, r> lengths(%{{[^ ]*}} over <u>) agree(
  // CHECK-NEXT: over <u> as "dimension 0 of 'arg0' (dimension 0 of seqpar.all_gather at {{.*}}",
  // CHECK-NEXT: over <u> as "dimension 2 of 'arg0' (dimension 2 of seqpar.all_gather at {{.*}}")
  func.func @exchange_agrees_on_all_but_its_rows(%x: !t) {
    %c1 = arith.constant 1 : index
    %n = tensor.dim %x, %c1 : !t
    %rows = seqpar.gather_lengths %n over <u>
    %all = seqpar.all_gather %x over <u> dim 1 by %rows : !t -> !t
    return
  }

  // CHECK-LABEL: func @merged_attention_agrees_on_all_but_the_rows_of_its_keys
  // CHECK: seqpar.plan first over <u, r> agree(
  // CHECK-NEXT: (dimension 0 of the query of seqpar.merged_attention
  // CHECK-NEXT: (dimension 1 of the query of seqpar.merged_attention
  // CHECK-NEXT: (dimension 0 of the value of seqpar.merged_attention {{.*}}")
  func.func @merged_attention_agrees_on_all_but_the_rows_of_its_keys(%q: !heads, %kv: !heads) {
    %o = seqpar.merged_attention bshd %q, %kv, %kv over <u> : !heads, !heads, !heads -> !heads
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
