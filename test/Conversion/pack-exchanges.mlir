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

  // CHECK-LABEL: func @gathers_share_a_message
  //   CHECK-NOT:   seqpar.buffer.all_gather
  //       CHECK:   seqpar.buffer.packed_exchange(%arg0, %arg1 : {{.*}}) concat %arg2, %arg3
  //   CHECK-NOT:   seqpar.buffer.all_gather
  func.func @gathers_share_a_message(%a: !rows, %b: !rows, %r: !list, %s: !list) -> (!rows, !rows) {
    %x = seqpar.all_gather %a over <u> dim 1 by %r : !rows -> !rows
    %y = seqpar.all_gather %b over <u> dim 1 by %s : !rows -> !rows
    return %x, %y : !rows, !rows
  }

  // CHECK-LABEL: func @exchange_of_an_exchange_waits_for_it
  //       CHECK:   seqpar.buffer.all_gather %arg0, %[[FIRST:[^,]*]],
  //       CHECK:   seqpar.buffer.all_gather %[[FIRST]],
  func.func @exchange_of_an_exchange_waits_for_it(%a: !rows, %r: !list, %s: !list) -> !rows {
    %x = seqpar.all_gather %a over <u> dim 1 by %r : !rows -> !rows
    %y = seqpar.all_gather %x over <u> dim 1 by %s : !rows -> !rows
    return %y : !rows
  }

  // CHECK-LABEL: func @lone_exchange_of_plain_buffers_stays
  //       CHECK:   seqpar.buffer.all_to_all
  func.func @lone_exchange_of_plain_buffers_stays(%a: !rows, %h: !list, %r: !list) -> !heads {
    %x = seqpar.all_to_all %a over <u> split 2 by %h concat 1 by %r : !rows -> !heads
    return %x : !heads
  }

  // CHECK-LABEL: func @output_with_another_reader_is_no_view
  //   CHECK-NOT:   memref.reinterpret_cast
  //       CHECK:   seqpar.buffer.packed_exchange(%arg0, %arg1 {{.*}} keyHeads = array<i1: false, true>
  func.func @output_with_another_reader_is_no_view(%a: !rows, %b: !rows, %h: !list, %r: !list) -> (!heads, !heads) {
    %q = seqpar.all_to_all %a over <u> split 2 by %h concat 1 by %r : !rows -> !heads
    %k = seqpar.key_heads_all_to_all %b over <u> split 2 by %h concat 1 by %r : !rows -> !heads
    %o = seqpar.attention bshd %q, %k, %k : !heads, !heads, !heads -> !heads
    return %o, %k : !heads, !heads
  }
}
