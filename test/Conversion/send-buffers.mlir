// RUN: seqpar-opt %s --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" --canonicalize --cse --seqpar-pack-exchanges | FileCheck %s

!rows = tensor<1x?x6x8xf32>
!heads = tensor<1x?x?x8xf32>
#each = {indexing_maps = [affine_map<(b, r, h, c) -> (b, r, h, c)>, affine_map<(b, r, h, c) -> (b, r, h, c)>],
         iterator_types = ["parallel", "parallel", "parallel", "parallel"]}

module attributes {seqpar.mesh = #seqpar.mesh<two = 2, four = 4>} {
  // CHECK-LABEL: func @kernel_writes_its_part_of_the_message
  //       CHECK:   %[[MESSAGE:.*]] = memref.alloc({{.*}}) : memref<2x?x?xf32>
  //       CHECK:   %[[Q:.*]] = memref.reinterpret_cast %[[MESSAGE]] {{.*}} sizes: [1, %{{.*}}, 3, 8, 2]
  //       CHECK:   %[[V:.*]] = memref.reinterpret_cast %[[MESSAGE]]
  //       CHECK:   linalg.generic {{.*}} outs(%[[Q]]
  //       CHECK:   memref.copy %{{.*}}, %[[V]]
  //       CHECK:   seqpar.buffer.packed_exchange(%[[Q]], %[[V]] {{.*}} splitDim = 4
  func.func @kernel_writes_its_part_of_the_message(%x: !rows, %n: index, %r: !seqpar.lengths<two>) -> (!heads, !heads) {
    %c6 = arith.constant 6 : index
    %h = seqpar.split_lengths %c6 over <two>
    %empty = tensor.empty(%n) : !rows
    %y = linalg.generic #each ins(%x : !rows) outs(%empty : !rows) {
    ^bb0(%a: f32, %old: f32):
      %b = arith.negf %a : f32
      linalg.yield %b : f32
    } -> !rows
    %q = seqpar.all_to_all %y over <two> split 2 by %h concat 1 by %r : !rows -> !heads
    %v = seqpar.all_to_all %x over <two> split 2 by %h concat 1 by %r : !rows -> !heads
    return %q, %v : !heads, !heads
  }

  // CHECK-LABEL: func @uneven_heads_are_packed_by_the_runtime
  //   CHECK-NOT:   memref.copy
  //       CHECK:   seqpar.buffer.packed_exchange({{.*}} splitDim = 2
  func.func @uneven_heads_are_packed_by_the_runtime(%x: !rows, %n: index, %r: !seqpar.lengths<four>) -> (!heads, !heads) {
    %c6 = arith.constant 6 : index
    %h = seqpar.split_lengths %c6 over <four>
    %empty = tensor.empty(%n) : !rows
    %y = linalg.generic #each ins(%x : !rows) outs(%empty : !rows) {
    ^bb0(%a: f32, %old: f32):
      %b = arith.negf %a : f32
      linalg.yield %b : f32
    } -> !rows
    %q = seqpar.all_to_all %y over <four> split 2 by %h concat 1 by %r : !rows -> !heads
    %v = seqpar.all_to_all %x over <four> split 2 by %h concat 1 by %r : !rows -> !heads
    return %q, %v : !heads, !heads
  }

  // CHECK-LABEL: func @input_with_another_reader_keeps_its_buffer
  //       CHECK:   seqpar.buffer.packed_exchange({{.*}} splitDim = 2
  func.func @input_with_another_reader_keeps_its_buffer(%x: !rows, %n: index, %r: !seqpar.lengths<two>) -> (!heads, !heads, !rows) {
    %c6 = arith.constant 6 : index
    %h = seqpar.split_lengths %c6 over <two>
    %empty = tensor.empty(%n) : !rows
    %y = linalg.generic #each ins(%x : !rows) outs(%empty : !rows) {
    ^bb0(%a: f32, %old: f32):
      %b = arith.negf %a : f32
      linalg.yield %b : f32
    } -> !rows
    %q = seqpar.all_to_all %y over <two> split 2 by %h concat 1 by %r : !rows -> !heads
    %v = seqpar.all_to_all %x over <two> split 2 by %h concat 1 by %r : !rows -> !heads
    return %q, %v, %y : !heads, !heads, !rows
  }

  // CHECK-LABEL: func @kernel_still_sees_the_number_of_its_head
  //       CHECK:   %[[PLACE:.*]] = linalg.index 3
  //       CHECK:   %[[PEER:.*]] = linalg.index 2
  //       CHECK:   %[[FIRST:.*]] = arith.muli %[[PEER]], %c3
  //       CHECK:   %[[HEAD:.*]] = arith.addi %[[FIRST]], %[[PLACE]]
  //       CHECK:   %[[CHANNEL:.*]] = linalg.index 4
  //       CHECK:   memref.load %arg1[%[[HEAD]], %[[CHANNEL]]]
  func.func @kernel_still_sees_the_number_of_its_head(%x: !rows, %table: tensor<6x8xf32>, %n: index, %r: !seqpar.lengths<two>) -> (!heads, !heads) {
    %c6 = arith.constant 6 : index
    %h = seqpar.split_lengths %c6 over <two>
    %empty = tensor.empty(%n) : !rows
    %y = linalg.generic #each ins(%x : !rows) outs(%empty : !rows) {
    ^bb0(%a: f32, %old: f32):
      %head = linalg.index 2 : index
      %channel = linalg.index 3 : index
      %factor = tensor.extract %table[%head, %channel] : tensor<6x8xf32>
      %b = arith.mulf %a, %factor : f32
      linalg.yield %b : f32
    } -> !rows
    %q = seqpar.all_to_all %y over <two> split 2 by %h concat 1 by %r : !rows -> !heads
    %v = seqpar.all_to_all %x over <two> split 2 by %h concat 1 by %r : !rows -> !heads
    return %q, %v : !heads, !heads
  }

  // CHECK-LABEL: func @arguments_alone_are_not_copied_twice
  //   CHECK-NOT:   memref.copy
  //       CHECK:   seqpar.buffer.packed_exchange(%arg0, %arg1 {{.*}} splitDim = 2
  func.func @arguments_alone_are_not_copied_twice(%x: !rows, %y: !rows, %r: !seqpar.lengths<two>) -> (!heads, !heads) {
    %c6 = arith.constant 6 : index
    %h = seqpar.split_lengths %c6 over <two>
    %q = seqpar.all_to_all %x over <two> split 2 by %h concat 1 by %r : !rows -> !heads
    %v = seqpar.all_to_all %y over <two> split 2 by %h concat 1 by %r : !rows -> !heads
    return %q, %v : !heads, !heads
  }
}
