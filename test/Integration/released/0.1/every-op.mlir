// Every public op, attribute and type of release 0.1. Never edit this file, or its
// bytecode beside it: they stand for what users have stored.

!t = tensor<1x?x2x4xf32>
!any = tensor<1x?x?x4xf32>

module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?, tp = 1>, seqpar.alignment = 4} {
  func.func private @count(%n: index) -> !seqpar.lengths<ring, ulysses> attributes {seqpar.no_hoist} {
    %rows = seqpar.gather_lengths %n over <ring, ulysses>
    return %rows : !seqpar.lengths<ring, ulysses>
  }

  func.func @forward(%x: !t {seqpar.name = "x", seqpar.replicated},
                     %documents: tensor<?xi32> {seqpar.name = "documents", seqpar.replicated = #seqpar.axes<ring, ulysses>},
                     %mask: tensor<1x?xi1> {seqpar.name = "mask", seqpar.replicated})
      -> (!t {seqpar.name = "attended"}, !t {seqpar.name = "local"}, !any {seqpar.name = "head"},
          tensor<4xindex> {seqpar.name = "place"}, tensor<2xf32> {seqpar.name = "sum"},
          tensor<2xf32> {seqpar.name = "max"}, tensor<2xf32> {seqpar.name = "min"}) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %total = tensor.dim %x, %c1 : !t
    %shares = seqpar.split_lengths %total over <ring, ulysses>
    %q = seqpar.split %x over <ring, ulysses> dim 1 by %shares : !t -> !t
    %visible = seqpar.split %mask over <ring, ulysses> dim 1 by %shares : tensor<1x?xi1> -> tensor<1x?xi1>
    %o = seqpar.parallel_attention bshd %q, %q, %q ulysses <ulysses> ring <ring> causal
        documents(%documents : tensor<?xi32>) key_mask(%visible : tensor<1x?xi1>) {scale = 0.25 : f32}
        : !t, !t, !t -> !t
    %n = seqpar.length %shares over <ring, ulysses>
    %rows = call @count(%n) : (index) -> !seqpar.lengths<ring, ulysses>
    %attended = seqpar.all_gather %o over <ring, ulysses> dim 1 by %rows : !t -> !t

    %a = seqpar.attention bshd %x, %x, %x : !t, !t, !t -> !t
    %b = seqpar.attention bhsd %a, %a, %a causal : !t, !t, !t -> !t
    %local = seqpar.attention sbhd %b, %b, %b : !t, !t, !t -> !t

    %heads = seqpar.split_lengths %c2 over <ulysses>
    %near = seqpar.gather_lengths %n over <ulysses>
    %head = seqpar.all_to_all %q over <ulysses> split 2 by %heads concat 1 by %near : !t -> !any

    %rank = seqpar.rank over <ring, ulysses>
    %size = seqpar.size over <ring, ulysses>
    %offset = seqpar.offset %rows over <ring, ulysses>
    %all = seqpar.total_length %rows over <ring, ulysses>
    %place = tensor.from_elements %rank, %size, %offset, %all : tensor<4xindex>

    %own = seqpar.parameter "w.{}"[%rank] : tensor<2xf32>
    %first = seqpar.parameter "w.0" : tensor<2xf32>
    %sum = seqpar.all_reduce sum %first over <ring, ulysses> : tensor<2xf32>
    %max = seqpar.all_reduce max %own over <ring, ulysses> : tensor<2xf32>
    %min = seqpar.all_reduce min %own over <ring, ulysses> : tensor<2xf32>
    return %attended, %local, %head, %place, %sum, %max, %min
        : !t, !t, !any, tensor<4xindex>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
  }

  func.func @planned(%n: index {seqpar.name = "n"}, %same: index {seqpar.name = "same"})
      -> (index {seqpar.name = "total"}) {
    %true = arith.constant true
    %rows = seqpar.plan first over <ring, ulysses, tp> lengths(%n over <ring, ulysses>)
        agree(%same : index over <ring, ulysses> if %true as "the shared number",
              %same : index over <ulysses> even as "the shares")
    %total = seqpar.total_length %rows over <ring, ulysses>
    return %total : index
  }

  func.func @one_device(%x: !t {seqpar.name = "x", seqpar.sequence = 1}) -> (!t {seqpar.name = "y"}) {
    %y = seqpar.attention bshd %x, %x, %x : !t, !t, !t -> !t
    return %y : !t
  }
}
