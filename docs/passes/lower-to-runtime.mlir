// RUN: --seqpar-lower-to-runtime --canonicalize --cse
// SHOW: @forward
module attributes {seqpar.mesh = #seqpar.mesh<u = 2>} {
  func.func @forward(%rows: index) -> index {
    %lengths = seqpar.gather_lengths %rows over <u>
    %total = seqpar.total_length %lengths over <u>
    return %total : index
  }
}
// The gather can fail, so a branch on its status follows it. The rest of the module has
// the wrapper, the manifest and the declarations.
