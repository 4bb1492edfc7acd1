// RUN: seqpar-opt %s --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" \
// RUN:   --seqpar-lower-to-runtime --cse | mlir-opt | FileCheck %s

// In these calls, the group <r> is 1, <u> is 2 and <r, u> is 18.

!t = tensor<?x?xf32>
!heads = tensor<1x?x2x8xf32>
!list = !seqpar.lengths<u>

module attributes {seqpar.mesh = #seqpar.mesh<r = 2, u = 3>} {
  // CHECK-LABEL: func private @queries_cannot_fail(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
  // CHECK-NOT: cf.cond_br
  // CHECK: call @seqparGroupRank(%arg0, %c18_i64)
  // CHECK: call @seqparGroupSize(%arg0, %c1_i64)
  // CHECK: %[[PLACE:.*]] = call @seqparGroupRank(%arg0, %c2_i64)
  // CHECK: llvm.getelementptr %arg1[%{{.*}}]
  // CHECK: call @seqparOffset(%arg0, %c2_i64, %arg1)
  // CHECK: call @seqparTotalLength(%arg0, %c2_i64, %arg1)
  // CHECK-NOT: cf.cond_br
  func.func private @queries_cannot_fail(%l: !list) -> (index, index, index, index, index) {
    %rank = seqpar.rank over <r, u>
    %size = seqpar.size over <r>
    %own = seqpar.length %l over <u>
    %first = seqpar.offset %l over <u>
    %total = seqpar.total_length %l over <u>
    return %rank, %size, %own, %first, %total : index, index, index, index, index
  }

  // CHECK-LABEL: func private @lists_come_from_the_runtime
  // CHECK: call @seqparSplitLengths(%arg0, %c18_i64,
  // CHECK: call @seqparRegroupLengths(%arg0, %c18_i64, %c1_i64, %c2_i64,
  // CHECK: call @seqparCheckEqual(%arg0, %{{.*}}, %c2_i64,
  // CHECK: call @seqparCheckEven(%arg0, %c2_i64,
  func.func private @lists_come_from_the_runtime(%n: index) {
    %shares = seqpar.split_lengths %n over <r, u>
    %sums = seqpar.regroup_lengths %shares sum <r> : !seqpar.lengths<r, u> -> !list
    seqpar.check_equal %sums over <u> as "the sums"
    seqpar.check_even %sums over <u> as "the sums"
    return
  }

  // CHECK-LABEL: func private @map_is_a_loop_over_the_group
  // CHECK: call @seqparNewLengths(%arg0, %c2_i64,
  // CHECK: call @seqparGroupSize(%arg0, %c2_i64)
  // CHECK: scf.for
  // CHECK: llvm.load
  // CHECK: arith.muli
  // CHECK: llvm.store
  func.func private @map_is_a_loop_over_the_group(%l: !list) -> !list {
    %squares = seqpar.map_lengths %l : (!list) -> !list {
    ^bb0(%n: index):
      %square = arith.muli %n, %n : index
      seqpar.yield %square
    }
    return %squares : !list
  }

  // CHECK-LABEL: func private @plan_widens_each_item_to_a_word
  // CHECK: arith.extsi %arg2 : i8 to i64
  // CHECK: arith.extui %arg3 : i1 to i64
  // CHECK: %[[SINGLE:.*]] = arith.extf %arg4 : bf16 to f32
  // CHECK: %[[DOUBLE:.*]] = arith.extf %[[SINGLE]] : f32 to f64
  // CHECK: arith.bitcast %[[DOUBLE]] : f64 to i64
  // CHECK: call @seqparPlan(%arg0, %{{.*}}, %c18_i64, %c0_i64, %c3_i64,
  func.func private @plan_widens_each_item_to_a_word(%n: index, %small: i8, %runs: i1, %scale: bf16) -> !list {
    %l = seqpar.plan over <r, u> lengths(%n over <u>) agree(%small : i8 over <u> if %runs as "small", %scale : bf16 over <r> as "scale")
    return %l : !list
  }

  // CHECK-LABEL: func private @exchanges_name_their_dimensions_and_lists
  // CHECK: call @seqparSplit(%arg0, %{{.*}}, %c2_i64, %{{.*}}, %c1_i64, %arg2)
  // CHECK: call @seqparReduceScatter(%arg0, %{{.*}}, %c2_i64, %{{.*}}, %c0_i64, %arg3)
  // CHECK: call @seqparAllToAll({{.*}}, %c1_i64, %arg2, %c0_i64, %arg3)
  // CHECK: call @seqparKeyHeadsAllToAll({{.*}}, %c0_i64, %arg3, %c1_i64, %arg2)
  // CHECK: call @seqparAllReduce(%arg0, %{{[^,]*}}, %c1_i64, %{{.*}}, %c2_i64)
  func.func private @exchanges_name_their_dimensions_and_lists(%x: !t, %a: !list, %b: !list) -> !t {
    %0 = seqpar.split %x over <u> dim 1 by %a : !t -> !t
    %1 = seqpar.reduce_scatter %0 over <u> dim 0 by %b : !t -> !t
    %2 = seqpar.all_to_all %1 over <u> split 1 by %a concat 0 by %b : !t -> !t
    %3 = seqpar.key_heads_all_to_all %2 over <u> split 0 by %b concat 1 by %a : !t -> !t
    %4 = seqpar.all_reduce min %3 over <r> : !t
    return %4 : !t
  }

  // CHECK-LABEL: func private @product_adds_overwrites_or_starts_from_a_bias
  // CHECK: call @seqparMatmul(
  // CHECK: call @seqparProduct(
  // CHECK: call @seqparLinear(
  func.func private @product_adds_overwrites_or_starts_from_a_bias(%x: memref<4x4xf32>, %y: memref<4x4xf32>, %bias: memref<4xf32>) {
    seqpar.buffer.matmul %x, %x, %y {batchRank = 0, depthRank = 1} : memref<4x4xf32>, memref<4x4xf32>, memref<4x4xf32>
    seqpar.buffer.matmul %x, %x, %y {batchRank = 0, depthRank = 1, overwrites} : memref<4x4xf32>, memref<4x4xf32>, memref<4x4xf32>
    seqpar.buffer.matmul %x, %x, %y, %bias {batchRank = 0, depthRank = 1, overwrites} : memref<4x4xf32>, memref<4x4xf32>, memref<4x4xf32>, memref<4xf32>
    return
  }

  // CHECK-LABEL: func private @attention_passes_its_scale_and_window
  // CHECK: %[[SCALE:.*]] = arith.constant 2.5{{0*}}e-01 : f32
  // CHECK: llvm.store %[[SCALE]]
  // CHECK: llvm.store %c37_i64
  // CHECK: llvm.store %c-1_i64
  // CHECK: call @seqparAttend(
  func.func private @attention_passes_its_scale_and_window(%x: !heads) -> !heads {
    %o = seqpar.attention bshd %x, %x, %x window(37, inf) {scale = 0.25 : f32} : !heads, !heads, !heads -> !heads
    return %o : !heads
  }

  // CHECK-LABEL: func private @parameter_is_read_in_place
  // CHECK-NOT: @seqparAllocate
  // CHECK: call @seqparParameter(
  // CHECK-NOT: @seqparCopy
  // CHECK: call @seqparParameterSizes(
  // CHECK: call @seqparParameterPiece(
  func.func private @parameter_is_read_in_place(%i: index) -> (f32, f32) {
    %w = seqpar.parameter "blocks.{}.w"[%i] : tensor<?xf32>
    %a = tensor.extract %w[%i] : tensor<?xf32>
    %n = seqpar.parameter_size "v" of tensor<?xf32> dim 0
    %piece = seqpar.parameter_piece "v" of tensor<?xf32> rows %i stride %n ranges(%i, %n) sizes(%n) : tensor<?xf32>
    %b = tensor.extract %piece[%i] : tensor<?xf32>
    return %a, %b : f32, f32
  }

  // CHECK-LABEL: func private @memory_is_the_runtimes
  // CHECK: call @seqparAllocate(%arg0, %{{.*}}, %c2_i64, %c1_i64,
  // CHECK: call @seqparCopy(
  // CHECK: call @seqparRelease(
  func.func private @memory_is_the_runtimes(%x: memref<?xf16>, %n: index) {
    %y = memref.alloc(%n) : memref<?xf16>
    memref.copy %x, %y : memref<?xf16> to memref<?xf16>
    memref.dealloc %y : memref<?xf16>
    return
  }

  // CHECK-LABEL: func private @failed_check_returns
  // CHECK: cf.cond_br %arg1, ^{{.*}}, ^[[FAILED:bb[0-9]+]]
  // CHECK: ^[[FAILED]]:
  // CHECK: call @seqparFail(
  // CHECK: %[[POISON:.*]] = ub.poison : index
  // CHECK: return %[[POISON]], %c1_i32
  func.func private @failed_check_returns(%fits: i1, %n: index) -> index {
    %safe = seqpar.guard %n if %fits, "{} is too large"(%n) : index
    return %safe : index
  }

  func.func private @kernel(%begin: index, %end: index, %value: f32) {
    return
  }

  // CHECK-LABEL: func private @launches_of_a_kernel_share_an_adapter
  // CHECK: %[[ADAPTER:.*]] = constant @kernel.adapter
  // CHECK-COUNT-2: call @seqparRunKernel(%arg0, %{{.*}}, %[[ADAPTER]],
  func.func private @launches_of_a_kernel_share_an_adapter(%n: index, %value: f32) {
    seqpar.launch @kernel count %n cost %n(%value : f32)
    seqpar.launch @kernel count %n cost %n(%value : f32)
    return
  }

  // CHECK-LABEL: func private @kernel.adapter
  // CHECK: %[[VALUE:.*]] = llvm.load {{.*}} -> f32
  // CHECK: call @kernel(%arg0, %{{.*}}, %{{.*}}, %[[VALUE]])
}
