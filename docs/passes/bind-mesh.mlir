// RUN: --seqpar-bind-mesh=mesh=ulysses=4
module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?, tp = 2>} {
}
// `ulysses` has the size that was given, `ring` has become 1, and `tp` has kept its own.
