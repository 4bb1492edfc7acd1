// RUN: seqpar-opt %s --allow-unregistered-dialect --seqpar-check-collectives --verify-diagnostics

!t = tensor<?xf32>

module attributes {seqpar.mesh = #seqpar.mesh<r = ?, u = ?, one = 1>} {
  func.func @test_of_a_while_loop_is_steered_too(%x: !t) {
    // expected-note @below {{can take different ways here}}
    scf.while : () -> () {
      // expected-error @below {{may run on some ranks}}
      %y = seqpar.all_reduce sum %x over <u> : !t
      // expected-note @below {{nothing is known of this value}}
      // expected-warning @below {{might communicate}}
      %more = "other.test"() : () -> i1
      scf.condition(%more)
    } do {
      scf.yield
    }
    return
  }

  func.func @pure_op_of_another_dialect_may_read_the_rank(%x: !t) {
    // expected-note @below {{nothing is known of this value}}
    %id = gpu.block_id x
    %is_odd = arith.index_cast %id : index to i1
    // expected-note @below {{can take different ways here}}
    scf.if %is_odd {
      // expected-error @below {{may run on some ranks}}
      %y = seqpar.all_reduce sum %x over <u> : !t
    }
    return
  }

  func.func private @target(%n: index) {
    // expected-error @below {{may run on some ranks}}
    %l = seqpar.gather_lengths %n over <u>
    return
  }

  func.func @unknown_op_may_call_a_function() {
    // expected-note @below {{called from here}}
    // expected-note @below {{nothing is known of when 'other.call' runs}}
    "other.call"() {callee = @target} : () -> ()
    return
  }
}
