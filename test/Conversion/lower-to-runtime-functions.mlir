// RUN: seqpar-opt %s --split-input-file --seqpar-lower-to-runtime | FileCheck %s

// CHECK-LABEL: func private @external_function_keeps_its_type(index) -> index
func.func private @external_function_keeps_its_type(index) -> index

// CHECK-LABEL: func private @callee_gets_the_forward_and_a_status
// CHECK-SAME: (%arg0: !llvm.ptr, %arg1: index {other.note}) -> (index, i32) {
// CHECK-NEXT: %[[N:.*]] = call @external_function_keeps_its_type(%arg1)
// CHECK: return %[[N]], %c0_i32
func.func private @callee_gets_the_forward_and_a_status(%n: index {other.note, seqpar.name = "n"}) -> index attributes {seqpar.no_hoist} {
  %m = call @external_function_keeps_its_type(%n) : (index) -> index
  return %m : index
}

// CHECK-LABEL: func @only_loops_that_can_fail_become_branches
// CHECK: scf.for
// CHECK-NEXT: call @external_function_keeps_its_type
// CHECK-NOT: scf.for
// CHECK: %[[RESULTS:.*]]:2 = call @callee_gets_the_forward_and_a_status(%arg0, %arg1)
// CHECK: arith.cmpi eq, %[[RESULTS]]#1, %c0_i32
// CHECK-NEXT: cf.cond_br
func.func @only_loops_that_can_fail_become_branches(%n: index) {
  scf.for %i = %n to %n step %n {
    %m = func.call @external_function_keeps_its_type(%n) : (index) -> index
  }
  scf.for %i = %n to %n step %n {
    %m = func.call @callee_gets_the_forward_and_a_status(%n) : (index) -> index
  }
  return
}

// -----

// CHECK-LABEL: func @scalars_cross_the_abi_in_buffers
// CHECK: func @seqparEntry0
// CHECK: %[[SCALE:.*]] = memref.load %{{.*}}[] : memref<f32>
// CHECK: %[[RESULTS:.*]]:3 = call @scalars_cross_the_abi_in_buffers(%arg0, %{{.*}}, %[[SCALE]])
// CHECK: call @seqparAddResult
// CHECK: call @seqparAllocate
// CHECK: memref.store %[[RESULTS]]#1
// CHECK: call @seqparAddResult
func.func @scalars_cross_the_abi_in_buffers(%x: memref<?xf32>, %scale: f32) -> (memref<?xf32>, f32) {
  return %x, %scale : memref<?xf32>, f32
}

// -----

// A quotation mark of the JSON is printed as \22.
// CHECK-LABEL: func @manifest_describes_the_ports_and_the_plan
// CHECK: @seqparManifest(
// CHECK-SAME: \22device\22:\22cpu\22
// CHECK-SAME: {\22dtype\22:\22BF16\22,\22name\22:\22x\22,\22replicated\22:2,\22scalar\22:false,\22shape\22:[-1,8]}
// CHECK-SAME: {\22dtype\22:\22I64\22,\22name\22:\22arg1\22,\22scalar\22:true,\22shape\22:[]}
// CHECK-SAME: \22begins_with_plan\22:true,\22communicates\22:true
// CHECK-SAME: \22begins_with_plan\22:false,\22communicates\22:false,\22name\22:\22local\22,\22results\22:[],\22symbol\22:\22seqparEntry1\22
// CHECK-SAME: \22first_plan_items\22:2
// CHECK-SAME: \22groups\22:[18],\22hoisted\22:true,\22mesh\22:[{\22name\22:\22r\22,\22size\22:2},{\22name\22:\22u\22,\22size\22:3}]
module attributes {seqpar.mesh = #seqpar.mesh<r = 2, u = 3>} {
  func.func @manifest_describes_the_ports_and_the_plan(
      %x: memref<?x8xbf16> {seqpar.name = "x", seqpar.replicated = #seqpar.axes<u>}, %n: index {seqpar.replicated}) {
    %l = seqpar.plan first over <r, u> lengths(%n over <u>) agree(%n : index over <r, u> as "n")
    return
  }

  func.func @local() {
    return
  }
}

// -----

// CHECK-LABEL: func @manifest_says_that_there_is_no_plan
// CHECK: \22begins_with_plan\22:false,\22communicates\22:true{{.*}}\22hoisted\22:false
module attributes {seqpar.mesh = #seqpar.mesh<u = 2>} {
  func.func @manifest_says_that_there_is_no_plan(%n: index) {
    %l = seqpar.gather_lengths %n over <u>
    return
  }
}
