// RUN: seqpar-opt %s --allow-unregistered-dialect --split-input-file --seqpar-check-collectives --verify-diagnostics

// expected-note @below {{the argument 'arg0' can differ along <world>}}
func.func @only_unknown_effects_in_a_differing_branch(%flag: i1, %x: tensor<4xf32>, %buffer: memref<f32>) {
  "other.everywhere"() : () -> ()
  // expected-note @below {{can take different ways here}}
  scf.if %flag {
    %y = tosa.tanh %x : (tensor<4xf32>) -> tensor<4xf32>
    %z = memref.load %buffer[] : memref<f32>
    // expected-warning @below {{'other.all_reduce' might communicate, since its effects are unknown}}
    "other.all_reduce"(%x) ({
      "other.add"() : () -> ()
    ^next:
      "other.return"() : () -> ()
    }) : (tensor<4xf32>) -> ()
  }
  return
}

func.func @unknown_op_may_be_a_branch(%flag: i1) {
  // expected-note @below {{nothing is known of when 'other.if' runs what follows it}}
  "other.if"(%flag) ({
    // expected-warning @below {{'other.barrier' might communicate}}
    "other.barrier"() : () -> ()
    "other.barrier"() : () -> ()
    "other.return"() : () -> ()
  }) : (i1) -> ()
  return
}

func.func @unknown_op_around_known_ones(%x: f32) {
  "other.map"() ({
    %y = math.exp %x : f32
    "other.return"(%y) : (f32) -> ()
  }) : () -> ()
  return
}

// -----

func.func private @is_first() -> i1
func.func private @barrier()

func.func @functions_without_a_body() {
  // expected-note @below {{nothing is known of this value}}
  %first = call @is_first() : () -> i1
  // expected-note @below {{can take different ways here}}
  scf.if %first {
    // expected-warning @below {{'func.call' might communicate}}
    func.call @barrier() : () -> ()
  }
  return
}

// -----

// expected-note @below {{the argument 'arg0' can differ}}
func.func @function_that_is_a_value(%flag: i1, %f: () -> ()) {
  // expected-note @below {{can take different ways here}}
  scf.if %flag {
    // expected-warning @below {{'func.call_indirect' might communicate}}
    func.call_indirect %f() : () -> ()
  }
  return
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<u = 2>} {
  // expected-note @below {{nothing is known of the control flow of 'builtin.module'}}
  module {
    func.func @inner_module_is_not_passed_over(%n: index) {
      // expected-error @below {{'seqpar.gather_lengths' cannot be checked}}
      %l = seqpar.gather_lengths %n over <u>
      return
    }
  }
}

// -----

func.func @only_op_of_a_region_may_be_no_terminator(%flag: i1) {
  // expected-note @below {{nothing is known of when 'other.if' runs what follows it}}
  "other.if"(%flag) ({
    // expected-warning @below {{'other.barrier' might communicate}}
    "other.barrier"() : () -> ()
  }) : (i1) -> ()
  return
}

// -----

llvm.func @barrier()

// expected-note @below {{nothing is known of the control flow of 'llvm.func'}}
llvm.func @call_behind_a_branch(%flag: i1) {
  llvm.call @barrier() : () -> ()
  llvm.cond_br %flag, ^call, ^end
^call:
  // expected-warning @below {{'llvm.call' might communicate}}
  llvm.call @barrier() : () -> ()
  llvm.br ^end
^end:
  llvm.return
}
