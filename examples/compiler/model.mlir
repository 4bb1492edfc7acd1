// Two attentions for one device, with an op of the example's dialect between them.
!rows = tensor<1x?x2x8xf32>
func.func @forward(%x: !rows {seqpar.name = "x", seqpar.sequence = 1})
    -> (!rows {seqpar.name = "y"}) {
  %a = seqpar.attention bshd %x, %x, %x : !rows, !rows, !rows -> !rows
  %n = "example.normalize"(%a) : (!rows) -> !rows
  %y = seqpar.attention bshd %n, %n, %a : !rows, !rows, !rows -> !rows
  return %y : !rows
}
