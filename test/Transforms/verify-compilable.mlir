// RUN: seqpar-opt %s --split-input-file --seqpar-verify-compilable --verify-diagnostics

// expected-error @below {{the module has no entry}}
module {}

// -----

func.func @raw_memory() {
  // expected-error @below {{'memref.alloc' op cannot be compiled}}
  %m = memref.alloc() : memref<4xf32>
  return
}

// -----

// expected-error @below {{the type 'tensor<*xf32>' cannot be compiled}}
func.func @unranked(%x: tensor<*xf32>) {
  return
}

// -----

// expected-error @below {{the function 'external' has no body}}
func.func private @external()

func.func @calls_outside() {
  call @external() : () -> ()
  return
}

// -----

func.func @allocates_in_a_kernel(%zero: f32) -> tensor<4xf32> {
  %y = tensor.generate {
  ^bb0(%i: index):
    // expected-error @below {{cannot be compiled inside tensor.generate}}
    %inner = tensor.empty() : tensor<2xf32>
    tensor.yield %zero : f32
  } : tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @computes_on_float8(%x: f8E5M2, %y: tensor<4xf8E4M3FN>) {
  %bits = arith.bitcast %x : f8E5M2 to i8
  // expected-error @below {{cannot be compiled on 8-bit floats}}
  %wide = arith.extf %y : tensor<4xf8E4M3FN> to tensor<4xf32>
  return
}

// -----

// expected-error @below {{the module has no entry: no function is public}}
module {
  func.func private @hidden() {
    return
  }
}

// -----

func.func @affine_arithmetic_but_no_affine_loop(%n: index) {
  %half = affine.apply affine_map<()[n] -> (n floordiv 2)>()[%n]
  // expected-error @below {{'affine.for' op cannot be compiled: programs are written on tensors}}
  affine.for %i = 0 to %half {
  }
  return
}

// -----

func.func @rounding_mode(%x: f32) {
  %nearest = arith.truncf %x : f32 to f16
  // expected-error @below {{cannot be compiled with a rounding mode}}
  %up = arith.truncf %x upward : f32 to f16
  return
}

// -----

// expected-error @below {{the type 'tensor<4xf32, "sparse">' cannot be compiled}}
func.func @encoding(%x: tensor<4xf32, "sparse">) {
  return
}

// -----

func.func @odd_width(%x: i8) {
  // expected-error @below {{the type 'i7' cannot be compiled}}
  %y = arith.trunci %x : i8 to i7
  return
}

// -----

func.func private @helper(%i: index) -> index {
  return %i : index
}

func.func @calls_in_a_kernel() -> tensor<4xindex> {
  %y = tensor.generate {
  ^bb0(%i: index):
    // expected-error @below {{cannot be compiled inside tensor.generate, which may only compute scalars}}
    %j = func.call @helper(%i) : (index) -> index
    tensor.yield %j : index
  } : tensor<4xindex>
  return %y : tensor<4xindex>
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<u = 2>} {
  func.func @float8_can_be_moved_but_not_reduced(%x: tensor<?xf8E5M2>, %l: !seqpar.lengths<u>) {
    %all = seqpar.all_gather %x over <u> dim 0 by %l : tensor<?xf8E5M2> -> tensor<?xf8E5M2>
    // expected-error @below {{cannot be compiled on 8-bit floats}}
    %sum = seqpar.all_reduce sum %x over <u> : tensor<?xf8E5M2>
    return
  }
}
