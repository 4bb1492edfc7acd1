// RUN: seqpar-opt %s --seqpar-raise-attention | FileCheck %s

// The pass touches only functions with a softmax.
!t = tensor<5x4xf32>
#each = {indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}

// CHECK-LABEL: @concatenations
func.func @concatenations(%a: tensor<5x2xf32>, %b: tensor<5x1xf32>, %t: !t) -> (!t, !t, !t) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %e = tensor.empty() : !t
  // CHECK: tensor.concat dim(1) %arg0, %arg1, %arg1 :
  %joined = linalg.generic #each outs(%e : !t) {
  ^bb0(%unused: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %in_first = arith.cmpi ult, %j, %c2 : index
    %element = scf.if %in_first -> f32 {
      %x = tensor.extract %a[%i, %j] : tensor<5x2xf32>
      scf.yield %x : f32
    } else {
      %in_second = arith.cmpi ult, %j, %c3 : index
      %rest = scf.if %in_second -> f32 {
        %k = arith.subi %j, %c2 : index
        %x = tensor.extract %b[%i, %k] : tensor<5x1xf32>
        scf.yield %x : f32
      } else {
        %x = tensor.extract %b[%i, %c0] : tensor<5x1xf32>
        scf.yield %x : f32
      }
      scf.yield %rest : f32
    }
    linalg.yield %element : f32
  } -> !t

  // The second half is read backwards.
  // CHECK-NOT: tensor.concat
  //     CHECK: scf.if
  // CHECK-NOT: tensor.concat
  %mirrored = linalg.generic #each outs(%e : !t) {
  ^bb0(%unused: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %in_first = arith.cmpi ult, %j, %c2 : index
    %element = scf.if %in_first -> f32 {
      %x = tensor.extract %a[%i, %j] : tensor<5x2xf32>
      scf.yield %x : f32
    } else {
      %k = arith.subi %c3, %j : index
      %x = tensor.extract %a[%i, %k] : tensor<5x2xf32>
      scf.yield %x : f32
    }
    linalg.yield %element : f32
  } -> !t
  %w = linalg.softmax dimension(1) ins(%t : !t) outs(%e : !t) -> !t
  return %joined, %mirrored, %w : !t, !t, !t
}

!rows = tensor<?xf32>

// CHECK-LABEL: @broadcasts
//       CHECK:   %[[LONGER:.*]] = scf.if
//   CHECK-NOT:   scf.if
//       CHECK:   return %[[LONGER]], %arg0,
func.func @broadcasts(%x: !rows, %other: !rows) -> (!rows, !rows, !rows) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : !rows
  %is_one = arith.cmpi eq, %n, %c1 : index
  %longer = scf.if %is_one -> !rows {
    %y = linalg.generic {indexing_maps = [affine_map<(i) -> (0)>, affine_map<(i) -> (i)>],
                         iterator_types = ["parallel"]} ins(%x : !rows) outs(%other : !rows) {
    ^bb0(%element: f32, %unused: f32):
      linalg.yield %element : f32
    } -> !rows
    scf.yield %y : !rows
  } else {
    scf.yield %x : !rows
  }
  %e = tensor.empty(%n) : !rows
  %same = scf.if %is_one -> !rows {
    %y = linalg.generic {indexing_maps = [affine_map<(i) -> (0)>, affine_map<(i) -> (i)>],
                         iterator_types = ["parallel"]} ins(%x : !rows) outs(%e : !rows) {
    ^bb0(%element: f32, %unused: f32):
      linalg.yield %element : f32
    } -> !rows
    scf.yield %y : !rows
  } else {
    scf.yield %x : !rows
  }
  %w = linalg.softmax dimension(0) ins(%x : !rows) outs(%e : !rows) -> !rows
  return %longer, %same, %w : !rows, !rows, !rows
}
