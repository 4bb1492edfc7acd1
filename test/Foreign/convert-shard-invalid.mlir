// RUN: seqpar-opt %s --split-input-file --seqpar-convert-shard --verify-diagnostics

shard.grid @g(shape = 2)
// expected-error @below {{must be the only grid}}
shard.grid @h(shape = 2)

// -----

module {
  module {
    // expected-error @below {{stand directly in the module}}
    shard.grid @g(shape = 2)
  }
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<u = 3>} {
  // expected-error @below {{has another shape than the module's #seqpar.mesh<u = 3>}}
  shard.grid @g(shape = 2)
}

// -----

module attributes {seqpar.mesh = #seqpar.mesh<u = ?, r = ?>} {
  // expected-error @below {{has another shape}}
  shard.grid @g(shape = 2)
}

// -----

// expected-error @below {{must have a size of at least 1}}
shard.grid @g(shape = 0)

// -----

// expected-error @below {{past the limit}}
shard.grid @g(shape = 1000000x1000000)

// -----

shard.grid @g(shape = 2)
func.func @buffer(%x: memref<4xf32>) {
  // expected-error @below {{must be on tensors of numbers}}
  %y = shard.all_reduce %x on @g grid_axes = [0] : memref<4xf32> -> memref<4xf32>
  return
}

// -----

shard.grid @g(shape = 2)
func.func @product(%x: tensor<4xf32>) {
  // expected-error @below {{has the reduction 'product'}}
  %y = shard.all_reduce %x on @g grid_axes = [0] reduction = product : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

shard.grid @g(shape = 2)
func.func @average_of_integers(%x: tensor<4xi32>) {
  // expected-error @below {{has the reduction 'average'}}
  %y = shard.all_reduce %x on @g grid_axes = [0] reduction = average : tensor<4xi32> -> tensor<4xi32>
  return
}

// -----

shard.grid @g(shape = 2)
func.func @narrower_result(%x: tensor<4xf32>) {
  // expected-error @below {{reduces 'f32' as 'f16', which is no wider type}}
  %y = shard.all_reduce %x on @g grid_axes = [0] : tensor<4xf32> -> tensor<4xf16>
  return
}

// -----

shard.grid @g(shape = 2)
func.func @single_bits(%x: tensor<4xi1>) {
  // expected-error @below {{reduces single bits}}
  %y = shard.all_reduce %x on @g grid_axes = [0] : tensor<4xi1> -> tensor<4xi1>
  return
}

// -----

shard.grid @g(shape = 2)
func.func @send(%x: tensor<4xf32>) {
  // expected-error @below {{has no counterpart in seqpar}}
  %y = shard.send %x on @g grid_axes = [0] destination = [1] : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

shard.grid @g(shape = 2)
func.func @halo(%x: tensor<4xf32>) {
  // expected-error @below {{has no counterpart in seqpar}}
  %y = shard.update_halo %x on @g split_axes = [[0]] halo_sizes = [1, 1] : tensor<4xf32>
  return
}

// -----

shard.grid @g(shape = 2)
func.func @not_partitioned(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{run --shard-partition and --canonicalize first}}
  %s = shard.sharding @g split_axes = [[0]] : !shard.sharding
  %y = shard.shard %x to %s : tensor<4xf32>
  return %y : tensor<4xf32>
}
