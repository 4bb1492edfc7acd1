// RUN: seqpar-opt %s --split-input-file --allow-unregistered-dialect --seqpar-lower-to-runtime --verify-diagnostics

// expected-error @below {{the name 'seqparPlan' is reserved for the runtime}}
func.func private @seqparPlan()

// -----

func.func private @seqpar_is_no_reserved_prefix() {
  return
}

func.func @address_of_a_function() {
  // expected-error @below {{takes the address of a function whose type changes}}
  %f = func.constant @seqpar_is_no_reserved_prefix : () -> ()
  return
}

// -----

// expected-error @below {{'x' of the entry 'argument_without_a_dtype' has the type 'memref<4xi7>', which a caller can neither pass nor receive}}
func.func @argument_without_a_dtype(%x: memref<4xi7> {seqpar.name = "x"}) {
  return
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<u = 2>} {
  // expected-error @below {{has the type '!seqpar.lengths<u>', which a caller can neither pass nor receive}}
  func.func @list_as_a_result(%n: index) -> !seqpar.lengths<u> {
    %l = seqpar.split_lengths %n over <u>
    return %l : !seqpar.lengths<u>
  }
}

// -----

func.func @memory_space() {
  // expected-error @below {{has the type 'memref<4xf32, 3>', which the runtime does not support}}
  %x = memref.alloc() : memref<4xf32, 3>
  return
}

// -----

func.func @allocation_with_gaps() {
  // expected-error @below {{must have the identity layout}}
  %x = memref.alloc() : memref<4xf32, strided<[2]>>
  return
}

// -----

func.func @failure_inside_an_unknown_op() {
  "other.region"() ({
    // expected-error @below {{this can fail at run time, but there is no way to return from other.region}}
    %x = memref.alloc() : memref<4xf32>
    "other.end"() : () -> ()
  }) : () -> ()
  return
}
