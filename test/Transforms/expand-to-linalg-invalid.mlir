// RUN: seqpar-opt %s --split-input-file --seqpar-expand-to-linalg --verify-diagnostics

func.func @op_without_an_expansion(%filter: tensor<2x3x3x5xf32>, %out: tensor<4x4x5x2xf32>) {
  // expected-error @below {{'linalg.winograd_filter_transform' op cannot be compiled in this form}}
  %y = linalg.winograd_filter_transform fmr(F_2_3) ins(%filter : tensor<2x3x3x5xf32>) outs(%out : tensor<4x4x5x2xf32>) -> tensor<4x4x5x2xf32>
  return
}

// -----

func.func @pack_with_a_dynamic_tile(%x: tensor<?xf32>, %tile: index, %tiles: tensor<?x?xf32>) {
  // expected-error @below {{'linalg.pack' op cannot be compiled in this form}}
  %y = linalg.pack %x inner_dims_pos = [0] inner_tiles = [%tile] into %tiles : tensor<?xf32> -> tensor<?x?xf32>
  return
}

// -----

func.func @softmax_of_integers(%x: tensor<4xi32>) {
  // expected-error @below {{'linalg.softmax' op cannot be compiled in this form}}
  %y = linalg.softmax dimension(0) ins(%x : tensor<4xi32>) outs(%x : tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @softmax_of_buffers(%x: memref<4xf32>) {
  // expected-error @below {{'linalg.softmax' op cannot be compiled in this form}}
  linalg.softmax dimension(0) ins(%x : memref<4xf32>) outs(%x : memref<4xf32>)
  return
}

// -----

func.func @pad_to_a_negative_size(%x: tensor<4xf32>, %value: f32) {
  %less = arith.constant -5 : index
  // expected-error @below {{'tensor.pad' op cannot be compiled in this form}}
  %y = tensor.pad %x low[0] high[%less] {
  ^bb0(%i: index):
    tensor.yield %value : f32
  } : tensor<4xf32> to tensor<?xf32>
  return
}
