// RUN: seqpar-opt %s --seqpar-expand-attention --seqpar-check-collectives | seqpar-opt \
// RUN:   | FileCheck %s --implicit-check-not=parallel_attention
// RUN: seqpar-opt %s --seqpar-bind-mesh="sizes=1,2" --seqpar-expand-attention | FileCheck %s --check-prefix=BOUND
// RUN: seqpar-opt %s --seqpar-expand-attention --seqpar-hoist-lengths 2>&1 \
// RUN:   | FileCheck %s --check-prefix=HOISTED --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan --implicit-check-not=remark
// RUN: seqpar-opt %s --seqpar-hoist-lengths -o /dev/null 2>&1 | FileCheck %s --check-prefix=UNEXPANDED

// HOISTED-COUNT-7: seqpar.plan first
// UNEXPANDED: remark: the gathers of this attention stay: --seqpar-expand-attention has not run

!q = tensor<?x?x6x8xf32>
!kv = tensor<?x?x2x8xf32>
!any = tensor<?x?x?x8xf32>

module attributes {seqpar.mesh = #seqpar.mesh<r = ?, u = ?>} {
  // CHECK-LABEL: func @ulysses_trades_rows_for_heads_and_back
  // CHECK: %[[ROWS:.*]] = seqpar.gather_lengths %{{.*}} over <u>
  // CHECK: %[[HEADS:.*]] = seqpar.split_lengths %c6 over <u>
  // CHECK: seqpar.all_to_all %arg0 over <u> split 2 by %[[HEADS]] concat 0 by %[[ROWS]]
  // CHECK-COUNT-2: seqpar.all_to_all
  // CHECK: %[[O:.*]] = seqpar.attention sbhd {{.*}} causal {scale
  // CHECK: seqpar.all_to_all %[[O]] over <u> split 0 by %[[ROWS]] concat 2 by %[[HEADS]]
  func.func @ulysses_trades_rows_for_heads_and_back(%x: !q) -> !q {
    %o = seqpar.parallel_attention sbhd %x, %x, %x ulysses <u> causal {scale = 0.5 : f32} : !q, !q, !q -> !q
    return %o : !q
  }

  // CHECK-LABEL: func @ring_splits_no_heads
  // CHECK-NOT: all_to_all
  // CHECK: seqpar.ring_attention bshd %arg0, %arg1, %arg1 over <r>
  // CHECK-NEXT: return
  // BOUND-LABEL: func @ring_splits_no_heads
  // BOUND: seqpar.attention bshd %arg0, %arg1, %arg1
  func.func @ring_splits_no_heads(%q: !q, %kv: !kv) -> !q {
    %o = seqpar.parallel_attention bshd %q, %kv, %kv ring <r> : !q, !kv, !kv -> !q
    return %o : !q
  }

  // CHECK-LABEL: func @hybrid_with_grouped_heads
  // CHECK-COUNT-2: seqpar.gather_lengths %{{.*}} over <r, u>
  // CHECK-COUNT-2: seqpar.key_heads_all_to_all %arg1 over <u>
  // CHECK: %[[MASK:.*]] = seqpar.all_gather %arg2 over <u> dim 1
  // CHECK: seqpar.ring_attention {{.*}} key_mask(%[[MASK]]
  // Two key heads on two ranks need no repeating.
  // BOUND-LABEL: func @hybrid_with_grouped_heads
  // BOUND-COUNT-3: seqpar.all_to_all
  // BOUND: seqpar.attention
  func.func @hybrid_with_grouped_heads(%q: !q, %kv: !kv, %m: tensor<?x?xi1>) -> !q {
    %o = seqpar.parallel_attention bshd %q, %kv, %kv ulysses <u> ring <r> key_mask(%m : tensor<?x?xi1>) : !q, !kv, !kv -> !q
    return %o : !q
  }

  // CHECK-LABEL: func @heads_first_layout_trades_its_own_dimensions
  // CHECK: seqpar.all_to_all %arg0 over <u> split 1 by %[[HEADS:.*]] concat 2 by %[[ROWS:[^ ]*]] :
  // CHECK: seqpar.attention bhsd {{.*}} documents(%arg1 : tensor<?xi32>) window(3, 0)
  // CHECK-NEXT: over <u> split 2 by %[[ROWS]] concat 1 by %[[HEADS]]
  func.func @heads_first_layout_trades_its_own_dimensions(%x: tensor<1x6x?x8xf32>, %d: tensor<?xi32>) -> tensor<1x6x?x8xf32> {
    %o = seqpar.parallel_attention bhsd %x, %x, %x ulysses <u> documents(%d : tensor<?xi32>) window(3, 0)
        : tensor<1x6x?x8xf32>, tensor<1x6x?x8xf32>, tensor<1x6x?x8xf32> -> tensor<1x6x?x8xf32>
    return %o : tensor<1x6x?x8xf32>
  }

  // CHECK-LABEL: func @key_is_compared_before_the_exchanges
  // CHECK: seqpar.check %{{.*}}, "the number of rows is {} for the key, but {} for the value"
  // CHECK: seqpar.check %{{.*}}, "the number of heads is {} for the key, but {} for the value"
  // CHECK: seqpar.check %{{.*}}, "the number of rows is {} for the key, but {} for the key mask"
  // CHECK-NEXT: seqpar.all_to_all
  // Unknown numbers of heads may not split alike.
  // BOUND-LABEL: func @key_is_compared_before_the_exchanges
  // BOUND-COUNT-2: seqpar.key_heads_all_to_all
  func.func @key_is_compared_before_the_exchanges(%q: !q, %k: !any, %v: !any, %m: tensor<?x?xi1>) -> !q {
    %o = seqpar.parallel_attention bshd %q, %k, %v ulysses <u> key_mask(%m : tensor<?x?xi1>) : !q, !any, !any -> !q
    return %o : !q
  }

  // BOUND-LABEL: func @bias_needs_the_first_head_of_this_rank
  // BOUND: %[[HEADS:.*]] = seqpar.split_lengths %c6
  // BOUND: %[[FIRST:.*]] = seqpar.offset %[[HEADS]] over <u>
  // BOUND: seqpar.ring_attention {{.*}}%[[FIRST]]{{.*}} bias(%arg1
  func.func @bias_needs_the_first_head_of_this_rank(%x: !q, %bias: tensor<1x6x?x?xf32> {seqpar.replicated}) -> !q {
    %o = seqpar.parallel_attention bshd %x, %x, %x ulysses <u> bias(%bias : tensor<1x6x?x?xf32>) : !q, !q, !q -> !q
    return %o : !q
  }

  // CHECK-LABEL: func @ring_gets_the_rows_of_each_ulysses_group
  // CHECK: %[[ALL:.*]] = seqpar.gather_lengths %{{.*}} over <r, u>
  // CHECK: %[[ROWS:.*]] = seqpar.regroup_lengths %[[ALL]] sum <> {{.*}} -> !seqpar.lengths<u>
  // CHECK: %[[SUMS:.*]] = seqpar.regroup_lengths %[[ALL]] sum <u> {{.*}} -> !seqpar.lengths<r>
  // CHECK: seqpar.all_to_all %arg0 {{.*}} concat 1 by %[[ROWS]]
  // CHECK: seqpar.ring_attention {{.*}}%[[SUMS]]{{.*}} balanced
  func.func @ring_gets_the_rows_of_each_ulysses_group(%x: !q) -> !q {
    %o = seqpar.parallel_attention bshd %x, %x, %x ulysses <u> ring <r> causal balanced : !q, !q, !q -> !q
    return %o : !q
  }

  // CHECK-LABEL: func @local_attention_stays
  // CHECK-NEXT: seqpar.attention
  // CHECK-NEXT: return
  func.func @local_attention_stays(%x: !q) -> !q {
    %o = seqpar.attention bshd %x, %x, %x : !q, !q, !q -> !q
    return %o : !q
  }
}
