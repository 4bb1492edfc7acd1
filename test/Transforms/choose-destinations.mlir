// RUN: seqpar-opt %s --seqpar-choose-destinations | FileCheck %s

!t = tensor<4x4xf32>
!rows = tensor<?x4xf32>
!joined = tensor<8x4xf32>
!list = !seqpar.lengths<u>
#same = affine_map<(i, j) -> (i, j)>
#each = {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
#turned = {indexing_maps = [#same, affine_map<(i, j) -> (j, i)>], iterator_types = ["parallel", "parallel"]}

module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  // CHECK-LABEL: func @each_sum_fills_a_tensor_of_its_own
  // CHECK-NOT: linalg.fill
  // CHECK: %[[FIRST:.*]] = linalg.fill {{.*}} outs(%[[EMPTY:[^ ]*]]
  // CHECK-NEXT: linalg.matmul {{.*}} outs(%[[FIRST]]
  // CHECK-NEXT: %[[EMPTY:.*]] = tensor.empty
  // CHECK-NEXT: %[[SECOND:.*]] = linalg.fill {{.*}} outs(%[[EMPTY]]
  // CHECK-NEXT: linalg.matmul {{.*}} outs(%[[SECOND]]
  func.func @each_sum_fills_a_tensor_of_its_own(%x: !t, %zero: f32) -> (!t, !t) {
    %empty = tensor.empty() : !t
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : !t) -> !t
    %a = linalg.matmul ins(%x, %x : !t, !t) outs(%zeros : !t) -> !t
    %b = linalg.matmul ins(%a, %x : !t, !t) outs(%zeros : !t) -> !t
    return %a, %b : !t, !t
  }

  // CHECK-LABEL: func @readers_keep_the_first_fill
  // CHECK: %[[READ:.*]] = linalg.fill
  // CHECK: %[[WRITTEN:.*]] = linalg.fill
  // CHECK-NEXT: linalg.matmul ins(%[[READ]], %arg0 {{.*}} outs(%[[WRITTEN]]
  // CHECK-NEXT: return %{{.*}}, %[[READ]]
  func.func @readers_keep_the_first_fill(%x: !t, %one: f32) -> (!t, !t) {
    %empty = tensor.empty() : !t
    %ones = linalg.fill ins(%one : f32) outs(%empty : !t) -> !t
    %y = linalg.matmul ins(%ones, %x : !t, !t) outs(%ones : !t) -> !t
    return %y, %ones : !t, !t
  }

  // CHECK-LABEL: func @fill_of_a_given_tensor_is_not_repeated
  // CHECK-NEXT: %[[ZEROS:.*]] = linalg.fill
  // CHECK-NEXT: linalg.matmul {{.*}} outs(%[[ZEROS]]
  // CHECK-NEXT: linalg.matmul {{.*}} outs(%[[ZEROS]]
  func.func @fill_of_a_given_tensor_is_not_repeated(%x: !t, %zero: f32, %given: !t) -> (!t, !t) {
    %zeros = linalg.fill ins(%zero : f32) outs(%given : !t) -> !t
    %a = linalg.matmul ins(%x, %x : !t, !t) outs(%zeros : !t) -> !t
    %b = linalg.matmul ins(%a, %x : !t, !t) outs(%zeros : !t) -> !t
    return %a, %b : !t, !t
  }

  // CHECK-LABEL: func @producer_writes_its_part_of_a_join
  // CHECK: %[[TEXT:.*]] = tensor.dim %arg0
  // CHECK: %[[IMAGE:.*]] = tensor.dim %arg2
  // CHECK: %[[TOTAL:.*]] = arith.addi %[[TEXT]], %[[IMAGE]]
  // CHECK: %[[EMPTY:.*]] = tensor.empty(%[[TOTAL]])
  // CHECK: %[[HALF:.*]] = tensor.insert_slice %arg0 into %[[EMPTY]][0, 0] [%[[TEXT]], 4]
  // CHECK: %[[PART:.*]] = tensor.extract_slice %[[HALF]][%[[TEXT]], 0] [%[[IMAGE]], 4]
  // CHECK-NEXT: %[[Y:.*]] = linalg.generic {{.*}} outs(%[[PART]]
  // CHECK: %[[WHOLE:.*]] = tensor.insert_slice %[[Y]] into %[[HALF]][%[[TEXT]], 0] [%[[IMAGE]], 4]
  // CHECK: return %[[WHOLE]]
  func.func @producer_writes_its_part_of_a_join(%text: !rows, %image: !rows, %init: !rows) -> !rows {
    %y = linalg.generic #each ins(%image : !rows) outs(%init : !rows) {
    ^bb0(%a: f32, %old: f32):
      linalg.yield %a : f32
    } -> !rows
    %both = tensor.concat dim(0) %text, %y : (!rows, !rows) -> !rows
    return %both : !rows
  }

  // CHECK-LABEL: func @join_keeps_its_type
  // CHECK: tensor.insert_slice %arg0 into %{{.*}}[4, 0] [4, 4]
  // CHECK: tensor.cast %{{.*}} : tensor<8x4xf32> to tensor<?x4xf32>
  func.func @join_keeps_its_type(%x: !t) -> !rows {
    %y = linalg.generic #each ins(%x : !t) outs(%x : !t) {
    ^bb0(%a: f32, %old: f32):
      linalg.yield %a : f32
    } -> !t
    %both = tensor.concat dim(0) %y, %x : (!t, !t) -> !rows
    return %both : !rows
  }

  // CHECK-LABEL: func @part_with_another_reader_is_copied
  // CHECK: tensor.concat
  func.func @part_with_another_reader_is_copied(%x: !t) -> (!joined, !t) {
    %y = linalg.generic #each ins(%x : !t) outs(%x : !t) {
    ^bb0(%a: f32, %old: f32):
      linalg.yield %a : f32
    } -> !t
    %both = tensor.concat dim(0) %y, %x : (!t, !t) -> !joined
    return %both, %y : !joined, !t
  }

  // CHECK-LABEL: func @parts_that_read_or_transpose_their_output_are_copied
  // CHECK: tensor.concat
  func.func @parts_that_read_or_transpose_their_output_are_copied(%x: !t, %start: !t) -> !joined {
    %sum = linalg.generic #each ins(%x : !t) outs(%start : !t) {
    ^bb0(%a: f32, %old: f32):
      %b = arith.addf %a, %old : f32
      linalg.yield %b : f32
    } -> !t
    %turned = linalg.generic #turned ins(%x : !t) outs(%start : !t) {
    ^bb0(%a: f32, %old: f32):
      linalg.yield %a : f32
    } -> !t
    %both = tensor.concat dim(0) %sum, %turned : (!t, !t) -> !joined
    return %both : !joined
  }

  // CHECK-LABEL: func @producer_does_not_move_into_a_loop
  // CHECK: linalg.generic
  // CHECK: scf.for
  // CHECK-NEXT: tensor.concat
  func.func @producer_does_not_move_into_a_loop(%x: !t, %n: index) {
    %y = linalg.generic #each ins(%x : !t) outs(%x : !t) {
    ^bb0(%a: f32, %old: f32):
      linalg.yield %a : f32
    } -> !t
    scf.for %i = %n to %n step %n {
      %both = tensor.concat dim(0) %y, %x : (!t, !t) -> !joined
    }
    return
  }

  // CHECK-LABEL: func @input_of_an_all_to_all_gets_its_own_tensor
  // CHECK-NEXT: %[[SHARED:.*]] = tensor.empty
  // CHECK-NEXT: %[[OWN:.*]] = tensor.empty
  // CHECK-NEXT: linalg.generic {{.*}} outs(%[[OWN]]
  // CHECK: linalg.generic {{.*}} outs(%[[SHARED]]
  func.func @input_of_an_all_to_all_gets_its_own_tensor(%x: !t, %l: !list) {
    %empty = tensor.empty() : !t
    %traded = linalg.generic #each ins(%x : !t) outs(%empty : !t) {
    ^bb0(%a: f32, %old: f32):
      linalg.yield %a : f32
    } -> !t
    %gathered = linalg.generic #each ins(%x : !t) outs(%empty : !t) {
    ^bb0(%a: f32, %old: f32):
      linalg.yield %a : f32
    } -> !t
    %y = seqpar.all_to_all %traded over <u> split 1 by %l concat 0 by %l : !t -> tensor<?x?xf32>
    %z = seqpar.all_gather %gathered over <u> dim 0 by %l : !t -> !rows
    return
  }
}
