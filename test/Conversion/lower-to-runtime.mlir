// The result holds nothing of ours, so stock mlir-opt reads it.
// RUN: seqpar-opt %s --seqpar-bind-mesh="sizes=2,3" \
// RUN:   --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" \
// RUN:   --buffer-deallocation-pipeline --seqpar-lower-to-runtime | mlir-opt | FileCheck %s
// RUN: not seqpar-opt %s --seqpar-bind-mesh --seqpar-lower-to-runtime 2>&1 | FileCheck %s --check-prefix=TENSORS
// RUN: not seqpar-opt %s --one-shot-bufferize=bufferize-function-boundaries --seqpar-lower-to-runtime 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNBOUND

// TENSORS: error: 'seqpar.all_gather' op must be bufferized first
// UNBOUND: error: the axis "ring" has no size; run --seqpar-bind-mesh

module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?>} {
  // CHECK-LABEL: func @forward
  // CHECK-SAME: (%[[FORWARD:.*]]: !llvm.ptr, %{{.*}}: memref<?xf32>, %{{.*}}: index) -> i32
  // CHECK: %[[GROUP:.*]] = arith.constant 33 : i64
  // CHECK: %[[STATUS:.*]] = call @seqparGatherLengths(%[[FORWARD]], %{{.*}}, %[[GROUP]],
  // CHECK: %[[OK:.*]] = arith.cmpi eq, %[[STATUS]]
  // CHECK-NEXT: cf.cond_br %[[OK]], ^{{.*}}, ^[[FAILURE:bb[0-9]+]]
  // CHECK: call @seqparAllocate
  // CHECK: call @seqparAllGather
  // CHECK: cf.cond_br %{{.*}}, ^{{.*}}, ^[[FAILURE]]
  // CHECK: call @seqparRelease
  // CHECK: ^[[FAILURE]]:
  // CHECK-NEXT: %[[ONE:.*]] = arith.constant 1 : i32
  // CHECK-NEXT: return %[[ONE]]
  func.func @forward(%x: tensor<?xf32> {seqpar.name = "x"}, %n: index) {
    %c1 = arith.constant 1 : index
    scf.for %i = %c1 to %n step %c1 {
      %rows = seqpar.gather_lengths %n over <ulysses, ring>
      %y = seqpar.all_gather %x over <ulysses, ring> dim 0 by %rows : tensor<?xf32> -> tensor<?xf32>
    }
    return
  }

  // CHECK-LABEL: func @seqparEntry0(%{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr) -> i32
  // CHECK: call @forward
  // CHECK: "seqpar.all_gather at lower-to-runtime.mlir:{{[0-9:]+}}\00"
  // CHECK: @seqparManifest({{.*}}section = ".seqpar.manifest"
}
