// RUN: split-file %s %t
// RUN: not seqpar-compile %t/tosa.mlir -o %t/out.so 2>&1 | FileCheck %s --check-prefix=TOSA
// RUN: not seqpar-compile %t/generic.mlir -o %t/out.so 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not seqpar-compile %t/custom.mlir -o %t/out.so 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// TOSA: error: 'tosa.tanh' op cannot be compiled: programs are written on tensors, in func
// UNKNOWN: takes no unregistered dialect; lower it to linalg first

//--- tosa.mlir
func.func @forward(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tosa.tanh %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

//--- generic.mlir
"other.op"() : () -> ()

//--- custom.mlir
other.op
