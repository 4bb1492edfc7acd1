// RUN: seqpar-opt %s --split-input-file --seqpar-check-collectives --verify-diagnostics

func.func private @sum(%x: memref<4xf32>, %comm: !mpi.comm) {
  // expected-error @below {{'mpi.allreduce' may run on some ranks and not on others}}
  mpi.allreduce(%x, %x, MPI_SUM, %comm) : memref<4xf32>, memref<4xf32>
  return
}

func.func @trips_follow_the_rank(%x: memref<4xf32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %world = mpi.comm_world : !mpi.comm
  // expected-note @below {{the rank differs along <world>}}
  %rank = mpi.comm_rank(%world) : i32
  // expected-note @below {{can take different ways here}}
  scf.for %i = %c0 to %rank step %c1 : i32 {
    // expected-note @below {{called from here}}
    func.call @sum(%x, %world) : (memref<4xf32>, !mpi.comm) -> ()
  }
  return
}

// expected-note @below {{mark it 'seqpar.replicated' if it does not, or decide by something that all ranks share}}
func.func @early_return(%flag: i1) {
  mpi.init
  // expected-note @below {{can take different ways here}}
  cf.cond_br %flag, ^early, ^late
^early:
  return
^late:
  // expected-error @below {{'mpi.finalize' may run on some ranks}}
  mpi.finalize
  return
}

// expected-note @below {{the argument 'arg0' can differ}}
func.func @communicator_is_an_argument(%comm: !mpi.comm) {
  // expected-error @below {{'mpi.barrier' may take another communicator on each rank}}
  mpi.barrier(%comm)
  return
}

func.func @rank_picks_the_communicator() {
  %world = mpi.comm_world : !mpi.comm
  // expected-note @below {{the rank differs}}
  %rank = mpi.comm_rank(%world) : i32
  %part = mpi.comm_split(%world, %rank, %rank) : !mpi.comm
  %is_odd = arith.trunci %rank : i32 to i1
  %comm = arith.select %is_odd, %world, %part : !mpi.comm
  // expected-error @below {{may take another communicator}}
  mpi.barrier(%comm)
  return
}

func.func @parts_may_have_different_sizes(%color: i32) {
  %world = mpi.comm_world : !mpi.comm
  %part = mpi.comm_split(%world, %color, %color) : !mpi.comm
  // expected-note @below {{nothing is known of this value}}
  %size = mpi.comm_size(%part) : i32
  %is_odd = arith.trunci %size : i32 to i1
  // expected-note @below {{can take different ways here}}
  scf.if %is_odd {
    // expected-error @below {{'mpi.comm_split' may run on some ranks}}
    %again = mpi.comm_split(%world, %color, %color) : !mpi.comm
  }
  return
}

// -----

func.func private @wait(%comm: !mpi.comm) {
  mpi.barrier(%comm)
  return
}

func.func @uniform_control_flow_passes(
    %color: i32, %flag: i1 {seqpar.replicated}, %given: !mpi.comm {seqpar.replicated}) {
  %c1 = arith.constant 1 : i32
  %world = mpi.comm_world : !mpi.comm
  %size = mpi.comm_size(%world) : i32
  %part = mpi.comm_split(%world, %color, %color) : !mpi.comm
  scf.for %i = %c1 to %size step %c1 : i32 {
    scf.if %flag {
      func.call @wait(%part) : (!mpi.comm) -> ()
      func.call @wait(%given) : (!mpi.comm) -> ()
    }
  }
  return
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<u = 1>} {
  // expected-note @below {{can differ along <world>}}
  func.func @mesh_of_one_rank_does_not_bound_mpi(%flag: i1) {
    // expected-note @below {{can take different ways here}}
    scf.if %flag {
      // expected-error @below {{may run on some ranks}}
      mpi.finalize
    }
    return
  }
}

// -----

func.func @messages_are_refused(%x: memref<4xf32>, %other: i32, %comm: !mpi.comm) {
  // expected-error @below {{'mpi.send' op cannot be checked}}
  mpi.send(%x, %other, %other, %comm) : memref<4xf32>, i32, i32
  // expected-error @below {{'mpi.irecv' op cannot be checked}}
  %request = mpi.irecv(%x, %other, %other, %comm) : memref<4xf32>, i32, i32 -> !mpi.request
  // expected-error @below {{'mpi.wait' op cannot be checked}}
  mpi.wait(%request) : !mpi.request
  return
}

// -----

func.func private @finish() {
  // expected-error @below {{'mpi.finalize' cannot be checked, since it can be reached from outside}}
  mpi.finalize
  return
}

// expected-note @below {{nothing is known of the control flow of 'llvm.func'}}
llvm.func @other_kind_of_function() {
  // expected-error @below {{'mpi.init' cannot be checked}}
  mpi.init
  func.call @finish() : () -> ()
  llvm.return
}
