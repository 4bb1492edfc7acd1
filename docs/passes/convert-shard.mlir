// RUN: --seqpar-convert-shard
shard.grid @g(shape = 4)

func.func @forward(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = shard.all_gather %x on @g grid_axes = [0] gather_axis = 0
      : tensor<?xf32> -> tensor<?xf32>
  return %y : tensor<?xf32>
}
// The grid is the mesh. The ranks' pieces may differ in length, so those lengths are
// gathered first.
