// RUN: seqpar-opt %s --seqpar-group-exchanges --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" --canonicalize --cse --seqpar-pack-exchanges | FileCheck %s

!rows = tensor<2x?x6x8xf32>
!heads = tensor<2x?x?x8xf32>
!list = !seqpar.lengths<u>

module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  // The attention reads views of the message that arrives, and writes the one that
  // leaves.
  // CHECK-LABEL: func @attention
  //       CHECK:   %[[IN:.*]] = memref.alloc({{.*}}) : memref<?x?xf32>
  //       CHECK:   %[[Q:.*]] = memref.reinterpret_cast %[[IN]]
  //       CHECK:   %[[K:.*]] = memref.reinterpret_cast %[[IN]]
  //       CHECK:   %[[V:.*]] = memref.reinterpret_cast %[[IN]]
  //       CHECK:   seqpar.buffer.packed_exchange({{.*}}) to(%[[Q]], %[[K]], %[[V]] : {{.*}} outerDim = 1
  //       CHECK:   %[[OUT:.*]] = memref.reinterpret_cast
  //       CHECK:   seqpar.buffer.attention %[[Q]], %[[K]], %[[V]], %[[OUT]]
  //       CHECK:   seqpar.buffer.packed_exchange(%[[OUT]] : {{.*}} outerDim = 1
  func.func @attention(%a: !rows, %b: !rows, %h: !list, %r: !list) -> !rows {
    %q = seqpar.all_to_all %a over <u> split 2 by %h concat 1 by %r : !rows -> !heads
    %k = seqpar.all_to_all %b over <u> split 2 by %h concat 1 by %r : !rows -> !heads
    %c = linalg.copy ins(%a : !rows) outs(%b : !rows) -> !rows
    %v = seqpar.all_to_all %c over <u> split 2 by %h concat 1 by %r : !rows -> !heads
    %o = seqpar.attention bshd %q, %k, %v : !heads, !heads, !heads -> !heads
    %y = seqpar.all_to_all %o over <u> split 1 by %r concat 2 by %h : !heads -> !rows
    return %y : !rows
  }

  // CHECK-LABEL: func @no_exchange_passes_another_collective
  //       CHECK:   seqpar.buffer.all_gather
  //       CHECK:   seqpar.buffer.all_reduce
  //       CHECK:   seqpar.buffer.all_gather
  func.func @no_exchange_passes_another_collective(%a: !rows, %r: !list) -> (!rows, !rows) {
    %x = seqpar.all_gather %a over <u> dim 1 by %r : !rows -> !rows
    %b = seqpar.all_reduce sum %a over <u> : !rows
    %y = seqpar.all_gather %b over <u> dim 1 by %r : !rows -> !rows
    return %x, %y : !rows, !rows
  }
}
