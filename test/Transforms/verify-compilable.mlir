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
