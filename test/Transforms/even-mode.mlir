// RUN: not seqpar-opt %s --seqpar-bind-mesh="sizes=1,7" 2>&1 | FileCheck %s --check-prefix=SEVEN
// RUN: not seqpar-opt %s --seqpar-bind-mesh="sizes=1,3" 2>&1 | FileCheck %s --check-prefix=THREE
// RUN: not seqpar-opt %s --seqpar-bind-mesh="sizes=16,8" 2>&1 | FileCheck %s --check-prefix=MANY
// RUN: not seqpar-opt %s --seqpar-bind-mesh="sizes=1,4,4" 2>&1 | FileCheck %s --check-prefix=HEADS
// RUN: not seqpar-opt %s --seqpar-expand-attention --seqpar-bind-mesh="sizes=1,4,4" 2>&1 | FileCheck %s --check-prefix=HEADS
// RUN: not seqpar-opt %s --seqpar-expand-attention --seqpar-bind-mesh="sizes=1,7" 2>&1 | FileCheck %s --check-prefix=SEVEN
// RUN: seqpar-opt %s --seqpar-bind-mesh="sizes=2,2,4" --seqpar-expand-attention --seqpar-hoist-lengths | seqpar-opt | FileCheck %s

// SEVEN: error: in even mode, ring x Ulysses must divide the alignment, but 7 does not divide 64 (with ring=1,ulysses=7,tp=1); on 7 ranks, use ring=1,ulysses=1,tp=7{{$}}
// THREE: no degrees work on 3 ranks; on 2 ranks, use ring=1,ulysses=2,tp=1 or {{.*}}; on 4 ranks, use ring=1,ulysses=4,tp=1
// MANY: 128 does not divide 64 {{.*}}; on 128 ranks, use {{.*}}ring=16,ulysses=4,tp=2
// HEADS: error: in even mode, the Ulysses size must divide the attention's heads, but 4 does not divide 14 {{.*}}; on 16 ranks, use {{.*}}ring=2,ulysses=2,tp=4

// CHECK: seqpar.plan first
// CHECK: over <ring, ulysses> even as "the query rows of seqpar.parallel_attention at even-mode.mlir:

!all = tensor<1x?x7168xf32>
!some = tensor<1x?x?xf32>
!heads = tensor<1x?x?x128xf32>

module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?, tp = ?>, seqpar.alignment = 64} {
  func.func private @attend(%x: !heads) -> !heads {
    %o = seqpar.parallel_attention bshd %x, %x, %x ulysses <ulysses> ring <ring> : !heads, !heads, !heads -> !heads
    return %o : !heads
  }

  // The 56 heads of 128 are split as channels, so only arithmetic shows a rank's share.
  func.func @forward(%x: !all) -> !heads {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c128 = arith.constant 128 : index
    %c7168 = arith.constant 7168 : index
    %shares = seqpar.split_lengths %c7168 over <tp>
    %mine = seqpar.split %x over <tp> dim 2 by %shares : !all -> !some
    %rows = tensor.dim %mine, %c1 : !some
    %channels = tensor.dim %mine, %c2 : !some
    %count = arith.divui %channels, %c128 : index
    %heads = tensor.expand_shape %mine [[0], [1], [2, 3]] output_shape [1, %rows, %count, 128] : !some into !heads
    %o = call @attend(%heads) : (!heads) -> !heads
    return %o : !heads
  }
}
