// RUN: seqpar-opt %s --split-input-file --seqpar-check-collectives --verify-diagnostics | FileCheck %s

!t = tensor<?xf32>
shard.grid @g(shape = 2x?)

func.func @trips_follow_the_rank(%x: !t) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // expected-note @below {{the rank differs along <g1>}}
  %i = shard.process_multi_index on @g axes = [1] : index
  // expected-note @below {{ranks along <g1> can take different ways here}}
  scf.for %trip = %c0 to %i step %c1 {
    %fine = shard.all_gather %x on @g grid_axes = [0] gather_axis = 0 : !t -> !t
    %local = shard.all_slice %x on @g grid_axes = [1] slice_axis = 0 : !t -> !t
    // expected-error @below {{'shard.all_gather' over <g1, g0> may run on some ranks of its group and not on others}}
    %hangs = shard.all_gather %x on @g grid_axes = [1, 0] gather_axis = 0 : !t -> !t
  }
  return
}

func.func private @rotate(%x: !t) {
  // expected-error @below {{'shard.shift' over <g0> may run on some ranks}}
  %y = shard.shift %x on @g grid_axes = [0] shift_axis = 0 offset = 1 rotate : !t -> !t
  return
}

// expected-note @below {{the argument 'arg1' can differ along <g0>}}
func.func @call_in_an_unstructured_branch(%x: !t, %flag: i1) {
  // expected-note @below {{can take different ways here}}
  cf.cond_br %flag, ^call, ^end
^call:
  // expected-note @below {{called from here}}
  call @rotate(%x) : (!t) -> ()
  cf.br ^end
^end:
  return
}

func.func @root_follows_the_rank(%x: !t) {
  // expected-note @below {{the rank differs along <g0>}}
  %i = shard.process_multi_index on @g axes = [0] : index
  %fine = shard.broadcast %x on @g grid_axes = [1] root = [%i] : (!t, index) -> !t
  // expected-error @below {{'shard.broadcast' over <g0> takes a root that may differ within its group}}
  %y = shard.broadcast %x on @g grid_axes = [0] root = [%i] : (!t, index) -> !t
  return
}

// expected-note @below {{the argument 'arg1' can differ along <g0, g1>}}
func.func @root_is_an_argument(%x: !t, %root: index) {
  // expected-error @below {{'shard.reduce' over <g0, g1> takes a root that may differ}}
  %y = shard.reduce %x on @g grid_axes = [0, 1] root = [0, %root] : (!t, index) -> !t
  return
}

// -----

!t = tensor<?xf32>
shard.grid @g(shape = 2x1)

// CHECK-LABEL: @uniform_branches_pass_and_stay_as_they_are
// CHECK: shard.all_reduce
// CHECK: shard.scatter
func.func @uniform_branches_pass_and_stay_as_they_are(
    %x: !t, %local: tensor<i32>, %root: index {seqpar.replicated}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %largest = shard.all_reduce %local on @g grid_axes = [0] reduction = max : tensor<i32> -> tensor<i32>
  %first = shard.broadcast %local on @g grid_axes = [0] root = [0] : (tensor<i32>) -> tensor<i32>
  %a = tensor.extract %largest[] : tensor<i32>
  %b = tensor.extract %first[] : tensor<i32>
  %agreed = arith.cmpi eq, %a, %b : i32
  %ranks = shard.grid_shape @g axes = [0] : index
  %zero = shard.process_multi_index on @g axes = [1] : index
  scf.for %i = %zero to %ranks step %c1 {
    scf.if %agreed {
      %y = shard.scatter %x on @g grid_axes = [0] scatter_axis = 0 root = [%root] : (!t, index) -> !t
    }
  }
  return
}

// -----

shard.grid @g(shape = 2)
func.func @what_cannot_be_converted_is_refused(%x: tensor<4xf32>) {
  // expected-error @below {{has no counterpart in seqpar}}
  %y = shard.recv %x on @g grid_axes = [0] source = [1] : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

shard.grid @g(shape = 2)
%x = arith.constant dense<0.0> : tensor<4xf32>
// expected-error @below {{'shard.all_reduce' cannot be checked}}
%y = shard.all_reduce %x on @g grid_axes = [0] : tensor<4xf32> -> tensor<4xf32>

// -----

!t = tensor<1xi1>
shard.grid @g(shape = 2)

func.func @result_of_the_root_decides(%x: !t) {
  %c0 = arith.constant 0 : index
  // expected-note @below {{only the root has the result of 'shard.gather'}}
  %all = shard.gather %x on @g grid_axes = [0] gather_axis = 0 root = [0] : (!t) -> tensor<2xi1>
  %flag = tensor.extract %all[%c0] : tensor<2xi1>
  // expected-note @below {{can take different ways here}}
  scf.if %flag {
    // expected-error @below {{'shard.shift' over <g> may run on some ranks}}
    %y = shard.shift %x on @g grid_axes = [0] shift_axis = 0 offset = 1 rotate : !t -> !t
  }
  return
}

func.func @root_tells_the_others(%x: !t) {
  %c0 = arith.constant 0 : index
  %all = shard.gather %x on @g grid_axes = [0] gather_axis = 0 root = [0] : (!t) -> tensor<2xi1>
  %told = shard.broadcast %all on @g grid_axes = [0] root = [0] : (tensor<2xi1>) -> tensor<2xi1>
  %flag = tensor.extract %told[%c0] : tensor<2xi1>
  scf.if %flag {
    %y = shard.shift %x on @g grid_axes = [0] shift_axis = 0 offset = 1 rotate : !t -> !t
  }
  return
}
