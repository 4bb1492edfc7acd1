// RUN: not seqpar-opt %s --seqpar-check-collectives 2>&1 | FileCheck %s
// RUN: not seqpar-compile %s -o %t.so 2>&1 | FileCheck %s
// RUN: not mlir-opt %s --load-dialect-plugin=%plugin \
// RUN:   --pass-pipeline='builtin.module(seqpar-check-collectives)' 2>&1 | FileCheck %s

shard.grid @g(shape = 2)
func.func @first_rank_gathers_alone(%x: tensor<4xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  // CHECK: [[#@LINE+6]]:12: error: '{{.*}}all_gather' over <g> may run on some ranks of its group and not on others
  // CHECK: [[#@LINE+4]]:8: note: ranks along <g> can take different ways here
  // CHECK: [[#@LINE+1]]:11: note: the rank differs along <g>
  %rank = shard.process_linear_index on @g : index
  %is_first = arith.cmpi eq, %rank, %c0 : index
  %z = scf.if %is_first -> tensor<8xf32> {
    %all = shard.all_gather %x on @g grid_axes = [0] gather_axis = 0 : tensor<4xf32> -> tensor<8xf32>
    scf.yield %all : tensor<8xf32>
  } else {
    scf.yield %y : tensor<8xf32>
  }
  return %z : tensor<8xf32>
}
