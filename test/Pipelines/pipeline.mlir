// RUN: seqpar-opt %examples/block-loop.mlir --seqpar-pipeline="device=cpu" -o %t
// RUN: mlir-translate %t --mlir-to-llvmir | FileCheck %s --implicit-check-not=@malloc --implicit-check-not=@abort \
// RUN:   --implicit-check-not=@memrefCopy --implicit-check-not=@seqparGatherLengths

// CHECK: call i32 @seqparPlan(
// CHECK: define i32 @seqparEntry0(ptr %0, ptr %1)

// RUN: mlir-translate %t --mlir-to-llvmir | opt -O3 -mtriple=x86_64 -mcpu=x86-64-v3 -S | FileCheck %s --check-prefix=VECTOR

// The hyperbolic tangent is a polynomial on whole vectors.
// VECTOR: call <8 x float> @llvm.fma.v8f32

// RUN: seqpar-opt %examples/block-loop.mlir --seqpar-pipeline="hoist=false" \
// RUN:   | FileCheck %s --check-prefix=PLAIN --implicit-check-not=@seqparPlan

// PLAIN-COUNT-5: llvm.call @seqparGatherLengths
