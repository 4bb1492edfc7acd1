// RUN: seqpar-opt %s --seqpar-hoist-lengths --verify-diagnostics

module attributes {seqpar.mesh = #seqpar.mesh<u = 2>} {
  func.func @forward(%x: memref<?xf32>, %y: memref<?xf32>) {
    // expected-error @below {{does not know what its ranks must agree on}}
    seqpar.buffer.all_reduce %x, %y {group = #seqpar.axes<u>, reduction = 0 : i32} : memref<?xf32>, memref<?xf32>
    return
  }
}
