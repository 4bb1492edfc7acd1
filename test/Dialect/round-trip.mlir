// RUN: seqpar-opt %s | seqpar-opt | FileCheck %s
// RUN: seqpar-opt %s --mlir-print-op-generic | seqpar-opt | FileCheck %s
// RUN: seqpar-opt %s --emit-bytecode | seqpar-opt | FileCheck %s

// CHECK: #seqpar.mesh<ring = ?, ulysses = ?, "tensor parallel" = 1>
module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?, "tensor parallel" = 1>} {
  // CHECK-LABEL: func @lengths
  // CHECK-SAME: {seqpar.name = "n", seqpar.replicated = #seqpar.axes<ring, ulysses>}
  // CHECK-SAME: -> !seqpar.lengths<ring, ulysses>
  func.func @lengths(%n: index {seqpar.name = "n", seqpar.replicated = #seqpar.axes<ring, ulysses>})
      -> !seqpar.lengths<ring, ulysses> {
    // CHECK: = seqpar.rank over <ring, ulysses>
    %i = seqpar.rank over <ring, ulysses>
    // CHECK: = seqpar.size over <"tensor parallel">
    %s = seqpar.size over <"tensor parallel">
    // CHECK: %[[SPLIT:.*]] = seqpar.split_lengths %arg0 over <ring, ulysses>{{$}}
    %split = seqpar.split_lengths %n over <ring, ulysses>
    // CHECK: = seqpar.gather_lengths %arg0 over <ring> {seqpar.no_hoist}
    %gathered = seqpar.gather_lengths %n over <ring> {seqpar.no_hoist}
    // CHECK: = seqpar.length %[[SPLIT]] over <ring, ulysses>
    %own = seqpar.length %split over <ring, ulysses>
    // CHECK: = seqpar.total_length %[[SPLIT]] over <ring, ulysses>
    %total = seqpar.total_length %split over <ring, ulysses>
    return %split : !seqpar.lengths<ring, ulysses>
  }

  // CHECK-LABEL: func @plans
  func.func @plans(%n: index, %x: f32, %runs: i1) {
    // CHECK: seqpar.plan first over <ring, ulysses, "tensor parallel">{{$}}
    seqpar.plan first over <ring, ulysses, "tensor parallel">
    // CHECK: :2 = seqpar.plan over <ring, ulysses> lengths(
    // CHECK-NEXT: %arg0 over <ring>,
    // CHECK-NEXT: %arg0 over <ulysses, ring>) agree(
    // CHECK-NEXT: %arg1 : f32 over <ring> as "the scale",
    // CHECK-NEXT: %arg0 : index over <ulysses> if %arg2 as "the rows")
    %a, %b = seqpar.plan over <ring, ulysses> lengths(%n over <ring>, %n over <ulysses, ring>)
        agree(%x : f32 over <ring> as "the scale", %n : index over <ulysses> if %runs as "the rows")
    return
  }

  // CHECK-LABEL: func private @exchanges
  func.func private @exchanges(%x: tensor<?x?xf16>, %l: !seqpar.lengths<ring>) {
    // CHECK: seqpar.split %arg0 over <ring> dim 1 by %arg1 : tensor<?x?xf16> -> tensor<?x4xf16>
    %a = seqpar.split %x over <ring> dim 1 by %l : tensor<?x?xf16> -> tensor<?x4xf16>
    // CHECK: seqpar.all_gather %arg0 over <ring> dim 0 by %arg1 : tensor<?x?xf16> -> tensor<?x?xf16>
    %b = seqpar.all_gather %x over <ring> dim 0 by %l : tensor<?x?xf16> -> tensor<?x?xf16>
    // CHECK: seqpar.all_to_all %arg0 over <ring> split 1 by %arg1 concat 0 by %arg1 : tensor<?x?xf16> -> tensor<?x?xf16>
    %c = seqpar.all_to_all %x over <ring> split 1 by %l concat 0 by %l : tensor<?x?xf16> -> tensor<?x?xf16>
    // CHECK: seqpar.all_reduce max %arg0 over <ring> : tensor<?x?xf16>
    %d = seqpar.all_reduce max %x over <ring> : tensor<?x?xf16>
    return
  }

  // CHECK-LABEL: func @attention_and_parameters
  func.func @attention_and_parameters(%i: index) {
    // CHECK: seqpar.parameter "q" : tensor<?x1x4x8xbf16>
    %q = seqpar.parameter "q" : tensor<?x1x4x8xbf16>
    // CHECK: seqpar.parameter "blocks.{}.k"[%arg0] : tensor<5x1x2x8xbf16>
    %k = seqpar.parameter "blocks.{}.k"[%i] : tensor<5x1x2x8xbf16>
    // CHECK: seqpar.attention sbhd %0, %1, %1 {scale = 1.000000e-01 : f32} : tensor<?x1x4x8xbf16>, tensor<5x1x2x8xbf16>, tensor<5x1x2x8xbf16> -> tensor<?x1x4x8xbf16>
    %o = seqpar.attention sbhd %q, %k, %k {scale = 0.1 : f32}
        : tensor<?x1x4x8xbf16>, tensor<5x1x2x8xbf16>, tensor<5x1x2x8xbf16> -> tensor<?x1x4x8xbf16>
    return
  }
}
