// RUN: not seqpar-opt %s --seqpar-check-collectives 2>&1 | FileCheck %s
// RUN: not seqpar-compile %s -o %t.so 2>&1 | FileCheck %s
// RUN: not mlir-opt %s --load-dialect-plugin=%plugin \
// RUN:   --pass-pipeline='builtin.module(seqpar-check-collectives)' 2>&1 | FileCheck %s

func.func @odd_ranks_wait_alone() {
  %world = mpi.comm_world : !mpi.comm
  // CHECK: [[#@LINE+6]]:5: error: 'mpi.barrier' may run on some ranks and not on others
  // CHECK: [[#@LINE+4]]:3: note: ranks along <world> can take different ways here
  // CHECK: [[#@LINE+1]]:11: note: the rank differs along <world>
  %rank = mpi.comm_rank(%world) : i32
  %is_odd = arith.trunci %rank : i32 to i1
  scf.if %is_odd {
    mpi.barrier(%world)
  }
  return
}
