// RUN: not --seqpar-check-collectives
module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  func.func @forward(%x: tensor<4xf32>, %flag: i1 {seqpar.name = "flag"}) {
    scf.if %flag {
      %sum = seqpar.all_reduce sum %x over <u> : tensor<4xf32>
    }
    return
  }
}
// A rank that is passed `true` would wait for one that is passed `false`. With
// `seqpar.replicated` on `%flag`, the module passes.
