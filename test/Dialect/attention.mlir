// RUN: seqpar-opt %s --emit-bytecode | seqpar-opt | FileCheck %s
// RUN: seqpar-opt %s --emit-bytecode --emit-bytecode-version=5 | seqpar-opt | FileCheck %s
// RUN: seqpar-opt %s --mlir-print-op-generic | seqpar-opt | FileCheck %s
// RUN: seqpar-opt %s --loop-invariant-code-motion | FileCheck %s --check-prefix=LICM

!t = tensor<1x?x2x8xf32>
// CHECK: seqpar.alignment = 64
module attributes {seqpar.mesh = #seqpar.mesh<r = ?, u = ?>, seqpar.alignment = 64} {
  // CHECK-LABEL: func @options_in_any_order
  func.func @options_in_any_order(%x: !t, %d: tensor<3xi32>, %m: tensor<?x?xi1>) {
    // CHECK: seqpar.attention bshd %arg0, %arg0, %arg0 causal documents(%arg1 : tensor<3xi32>) key_mask(%arg2 : tensor<?x?xi1>) {scale
    %a = seqpar.attention bshd %x, %x, %x key_mask(%m : tensor<?x?xi1>) causal documents(%d : tensor<3xi32>)
        {scale = 0.5 : f32} : !t, !t, !t -> !t
    // CHECK: seqpar.parallel_attention bshd %arg0, %arg0, %arg0 ulysses <u> ring <r> causal key_mask(%arg2 : tensor<?x?xi1>) :
    %b = seqpar.parallel_attention bshd %x, %x, %x ulysses <u> ring <r> key_mask(%m : tensor<?x?xi1>) causal : !t, !t, !t -> !t
    // CHECK: seqpar.parallel_attention bshd %arg0, %arg0, %arg0 ring <u, r> :
    %c = seqpar.parallel_attention bshd %x, %x, %x ring <u, r> : !t, !t, !t -> !t
    return
  }

  // CHECK-LABEL: func @windows_and_tables
  func.func @windows_and_tables(%x: !t, %m: tensor<?x?xi1>, %b: tensor<1x2x?x?xf16>, %s: tensor<1x1x?x?xi1>) {
    // CHECK: key_mask(%arg1 : tensor<?x?xi1>) window(3, inf) bias(%arg2 : tensor<1x2x?x?xf16>) block_mask(%arg3 : tensor<1x1x?x?xi1>, 128) :
    %a = seqpar.attention bshd %x, %x, %x block_mask(%s : tensor<1x1x?x?xi1>, 128)
        bias(%b : tensor<1x2x?x?xf16>) window(3, inf) key_mask(%m : tensor<?x?xi1>) : !t, !t, !t -> !t
    // CHECK: ring <r> window(inf, 0) bias(%arg3 : tensor<1x1x?x?xi1>) balanced :
    %c = seqpar.parallel_attention bshd %x, %x, %x ring <r> balanced
        bias(%s : tensor<1x1x?x?xi1>) window(inf, 0) : !t, !t, !t -> !t
    return
  }

  // LICM-LABEL: func @only_attention_that_cannot_fail_leaves_a_loop
  // LICM: seqpar.attention {{.*}} causal
  // LICM: scf.for
  // LICM-NEXT: seqpar.attention {{.*}} documents
  // LICM-NEXT: seqpar.parallel_attention
  func.func @only_attention_that_cannot_fail_leaves_a_loop(%x: !t, %d: tensor<?xi32>, %n: index) {
    scf.for %i = %n to %n step %n {
      %a = seqpar.attention bshd %x, %x, %x documents(%d : tensor<?xi32>) : !t, !t, !t -> !t
      %b = seqpar.attention bshd %x, %x, %x causal : !t, !t, !t -> !t
      %c = seqpar.parallel_attention bshd %x, %x, %x ring <r> : !t, !t, !t -> !t
    }
    return
  }
}
