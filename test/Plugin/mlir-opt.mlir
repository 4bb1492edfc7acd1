// The dialect plugin brings the passes too. The pass plugin may be loaded as well.
// RUN: mlir-opt %s --load-dialect-plugin=%plugin \
// RUN:   --pass-pipeline='builtin.module(seqpar-hoist-lengths)' | FileCheck %s
// RUN: mlir-opt %s --load-dialect-plugin=%plugin --load-pass-plugin=%plugin \
// RUN:   --pass-pipeline='builtin.module(seqpar-pipeline{sizes=2})' \
// RUN:   | FileCheck %s --check-prefix=LOWERED

module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  // CHECK-LABEL: @gather_becomes_a_plan
  // CHECK: seqpar.plan first
  // CHECK-NOT: seqpar.gather_lengths
  // LOWERED: llvm.call @seqparPlan
  func.func @gather_becomes_a_plan(%x: tensor<?xf32>) -> tensor<?xf32> {
    %c0 = arith.constant 0 : index
    %n = tensor.dim %x, %c0 : tensor<?xf32>
    %rows = seqpar.gather_lengths %n over <u>
    %y = seqpar.all_gather %x over <u> dim 0 by %rows : tensor<?xf32> -> tensor<?xf32>
    return %y : tensor<?xf32>
  }
}
