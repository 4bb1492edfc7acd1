// RUN: seqpar-opt %examples/block-loop.mlir --seqpar-hoist-lengths -o %t
// RUN: FileCheck %s --input-file %t --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan
// RUN: seqpar-opt %t --seqpar-hoist-lengths | diff %t -

// CHECK-LABEL: func private @to_heads
// CHECK-SAME: %arg1: !seqpar.lengths<ulysses>, %[[ROWS:.*]]: !seqpar.lengths<ulysses>)
// CHECK: concat 1 by %[[ROWS]]
// CHECK-LABEL: func @forward
// CHECK: seqpar.plan first over <ulysses> agree(
// CHECK-NEXT: as "dimension 0 of 'x'",
// CHECK-NEXT: as "dimension 1 of 'x'",
// CHECK-NEXT: as "'layers'")
// CHECK-NEXT: %[[SHARES:.*]] = seqpar.split_lengths
// CHECK: func.call @block(%{{.*}}, %[[SHARES]])
// CHECK: seqpar.all_gather {{.*}} by %[[SHARES]]

// RUN: seqpar-opt %examples/minimax-h3/forward.mlir --seqpar-hoist-lengths 2>&1 \
// RUN:   | FileCheck %s --check-prefix=H3 --implicit-check-not=gather_lengths --implicit-check-not=seqpar.plan --implicit-check-not=remark

// The text is gathered, and the packed rows are derived from their total.
// H3-LABEL: func @forward
// H3: seqpar.plan first over <ulysses> lengths(%{{[^ ]*}} over <ulysses>) agree(

// RUN: seqpar-opt %examples/block-loop.mlir --seqpar-hoist-lengths --remarks-filter=seqpar-hoist-lengths -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMARK

// REMARK: this plan replaces the gathers at block-loop.mlir:11:13; block-loop.mlir:{{[0-9:]*}}; block-loop.mlir
