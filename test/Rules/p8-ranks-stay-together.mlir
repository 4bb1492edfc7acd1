// P8 of docs/hoisting.md: control flow and lengths are the same across a collective's group.

// RUN: seqpar-opt %s --seqpar-check-collectives --verify-diagnostics

!t = tensor<?xf32>
!heads = tensor<1x?x2x8xf32>

module attributes {seqpar.mesh = #seqpar.mesh<r = ?, u = ?, one = 1>} {
  func.func private @blocks(%n: index) {
    // expected-error @below {{'seqpar.gather_lengths' over <u> may run on some ranks of its group and not on others}}
    %l = seqpar.gather_lengths %n over <u>
    return
  }

  // expected-note @below {{the argument 'arg0' can differ along <u>; mark it 'seqpar.replicated' if it does not, or reduce}}
  func.func @step_cache_on_a_local_statistic(%x: tensor<f32>, %limit: f32 {seqpar.replicated}, %n: index) {
    %change = tensor.extract %x[] : tensor<f32>
    %is_large = arith.cmpf ogt, %change, %limit : f32
    // expected-note @below {{ranks along <u> can take different ways here}}
    scf.if %is_large {
      // expected-note @below {{called from here}}
      func.call @blocks(%n) : (index) -> ()
    }
    return
  }

  func.func @step_cache_on_a_reduced_statistic(%x: tensor<f32>, %limit: f32 {seqpar.replicated}, %n: index) {
    %largest = seqpar.all_reduce max %x over <u> : tensor<f32>
    %change = tensor.extract %largest[] : tensor<f32>
    %is_large = arith.cmpf ogt, %change, %limit : f32
    scf.if %is_large {
      %l = seqpar.gather_lengths %n over <u>
    }
    return
  }

  func.func @constants_chosen_by_the_rank(%x: !t) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    // expected-note @below {{the rank differs along <u>}}
    %rank = seqpar.rank over <u>
    %is_second = arith.cmpi eq, %rank, %c1 : index
    %trips = scf.if %is_second -> index {
      scf.yield %c1 : index
    } else {
      scf.yield %c2 : index
    }
    // expected-note @below {{can take different ways here}}
    scf.for %i = %c1 to %trips step %c1 {
      // expected-error @below {{may run on some ranks}}
      %y = seqpar.all_reduce sum %x over <u> : !t
    }
    return
  }

  func.func @lengths_chosen_by_the_rank(%x: !t, %a: index, %b: index) {
    // expected-note @below {{the rank differs along <u>}}
    %rank = seqpar.rank over <u>
    %is_second = arith.index_cast %rank : index to i1
    %first = seqpar.split_lengths %a over <u>
    %second = seqpar.gather_lengths %b over <u>
    %rows = arith.select %is_second, %first, %second : !seqpar.lengths<u>
    // expected-error @below {{takes lengths that may differ within its group}}
    %y = seqpar.all_gather %x over <u> dim 0 by %rows : !t -> !t
    return
  }

  func.func @branch_on_another_axis(%x: !t) {
    %rank = seqpar.rank over <r, one>
    %is_second = arith.index_cast %rank : index to i1
    scf.if %is_second {
      %y = seqpar.all_reduce sum %x over <u, one> : !t
    }
    return
  }

  func.func @checked_total_is_the_same_and_a_share_is_not(%n: index, %x: !t) {
    %c1 = arith.constant 1 : index
    %shares = seqpar.split_lengths %n over <u>
    scf.for %i = %c1 to %n step %c1 {
      %y = seqpar.all_reduce sum %x over <u> : !t
    }
    // expected-note @below {{this gives each rank along <u> its own part}}
    %own = seqpar.length %shares over <u>
    // expected-note @below {{can take different ways here}}
    scf.for %i = %c1 to %own step %c1 {
      // expected-error @below {{may run on some ranks}}
      %y = seqpar.all_reduce sum %x over <u> : !t
    }
    return
  }

  func.func @parallel_loop_has_no_order(%x: !t) {
    // expected-note @below {{nothing is known of when 'scf.forall' runs}}
    scf.forall (%i) in (2) {
      // expected-error @below {{may run on some ranks}}
      %y = seqpar.all_reduce sum %x over <u> : !t
    }
    return
  }

  // expected-note @below {{the argument 'arg0' can differ}}
  func.func @unstructured_branch(%c: i1, %x: !t) {
    // expected-note @below {{can take different ways here}}
    cf.cond_br %c, ^reduce, ^end
  ^reduce:
    // expected-error @below {{may run on some ranks}}
    %y = seqpar.all_reduce sum %x over <u> : !t
    cf.br ^end
  ^end:
    return
  }

  func.func @attention_needs_its_whole_ring(%x: !heads) {
    %c0 = arith.constant 0 : index
    // expected-note @below {{the rank differs along <r>}}
    %rank = seqpar.rank over <r>
    %is_first = arith.cmpi eq, %rank, %c0 : index
    // expected-note @below {{ranks along <r> can take different ways here}}
    scf.if %is_first {
      %fine = seqpar.parallel_attention bshd %x, %x, %x ulysses <u> : !heads, !heads, !heads -> !heads
      // expected-error @below {{'seqpar.parallel_attention' over <r, u> may run on some ranks}}
      %o = seqpar.parallel_attention bshd %x, %x, %x ulysses <u> ring <r> : !heads, !heads, !heads -> !heads
    }
    return
  }

  func.func @parameters_sizes_and_gathered_totals_are_the_same(%x: !t, %n: index) {
    %stored = seqpar.parameter "layers" : tensor<index>
    %layers = tensor.extract %stored[] : tensor<index>
    %size = seqpar.size over <u>
    %rows = seqpar.gather_lengths %n over <u>
    %total = seqpar.total_length %rows over <u>
    scf.for %i = %size to %total step %layers {
      %y = seqpar.all_reduce sum %x over <u> : !t
    }
    return
  }

  // expected-note @below {{the argument 'arg1' can differ along <r>}}
  func.func @replication_holds_only_along_its_axes(%x: !t, %runs: i1 {seqpar.replicated = #seqpar.axes<u>}) {
    // expected-note @below {{ranks along <r> can take different ways here}}
    scf.if %runs {
      %fine = seqpar.all_reduce sum %x over <u> : !t
      // expected-error @below {{'seqpar.all_reduce' over <r> may run on some ranks}}
      %y = seqpar.all_reduce sum %x over <r> : !t
    }
    return
  }

  func.func @branch_without_a_collective_may_differ(%x: !t, %local: i1) {
    %y = scf.if %local -> !t {
      %negated = arith.negf %x : !t
      scf.yield %negated : !t
    } else {
      scf.yield %x : !t
    }
    %sum = seqpar.all_reduce sum %y over <u> : !t
    return
  }
}
