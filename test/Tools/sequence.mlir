// RUN: seqpar-opt %s --seqpar-parallelize='sequence=rows=1,arg1=2 mesh=ulysses=2' \
// RUN:   --seqpar-bind-mesh=mesh=ulysses=2 | FileCheck %s
// CHECK: #seqpar.mesh<ring = 1, ulysses = 2>
// CHECK: seqpar.parallel_attention bshd
// CHECK: seqpar.parallel_attention bhsd

// RUN: seqpar-opt %s --seqpar-parallelize=sequence=arg1=2 | FileCheck %s --check-prefix=ONE
// ONE: seqpar.attention bshd
// ONE: seqpar.parallel_attention bhsd

// RUN: not seqpar-opt %s --seqpar-parallelize=sequence=rows 2>&1 | FileCheck %s --check-prefix=FORM
// RUN: not seqpar-compile %s -o %t.so --sequence rows=one 2>&1 | FileCheck %s --check-prefix=FORM
// FORM: error: {{the option 'sequence'|--sequence}} takes NAME=DIMENSION,..., such as arg0=1, not 'rows

// RUN: not seqpar-opt %s --seqpar-pipeline=sequence=arg0=1 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: not seqpar-estimate %s --hardware h100 --ranks 2 --sequence arg0=1 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: not seqpar-run %s --input %s --sequence arg0=1 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: names 'arg0', but the arguments are: rows, arg1, arg2

// RUN: not seqpar-compile %s -o %t.so --sequence rows=4 2>&1 | FileCheck %s --check-prefix=DIM
// RUN: not seqpar-compile %s -o %t.so --sequence rows=-1 2>&1 | FileCheck %s --check-prefix=DIM
// RUN: not seqpar-compile %s -o %t.so --sequence arg2=0 2>&1 | FileCheck %s --check-prefix=DIM
// DIM: --sequence names dimension {{4|-1|0}} of '{{rows|arg2}}', which has the type

// RUN: not seqpar-compile %s -o %t.so --sequence rows=1,rows=2 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: --sequence names 'rows' twice

// RUN: not seqpar-opt %s --seqpar-pipeline='sequence=rows=1 mesh=ulises=2' 2>&1 | FileCheck %s --check-prefix=AXIS
// AXIS: the option 'mesh' names the axis 'ulises', but the module's axes are <ring, ulysses>

// RUN: not seqpar-compile %s -o %t.so --mesh ring=2 2>&1 | FileCheck %s --check-prefix=FORGOTTEN
// FORGOTTEN: names the axis 'ring', {{.*}} name its sequence, as in --sequence arg0=1

// RUN: seqpar-estimate %s --hardware h100 --ranks 2 --sequence rows=1 | FileCheck %s --check-prefix=ESTIMATE
// ESTIMATE: ulysses=2

// An artifact keeps the option, without which its module has no such axis.
// RUN: seqpar-compile %s -o %t.so --sequence rows=1 --mesh ulysses=2
// RUN: seqpar-compile %t.so -o %t.again.so
// RUN: cmp %t.so %t.again.so
// RUN: seqpar-estimate %t.so --hardware h100 --ranks 2 | FileCheck %s --check-prefix=ESTIMATE
// RUN: not seqpar-run %t.so --input %s --sequence rows=2 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: --sequence says rows=2, but the artifact was compiled without that

// RUN: seqpar-opt %s --seqpar-pipeline='sequence=rows=1 mesh=ulysses=2' -o %t.lowered.mlir
// RUN: FileCheck %s --input-file %t.lowered.mlir --check-prefix=LOWERED
// LOWERED: llvm.call @seqparPlan
// LOWERED: ulysses\22,\22size\22:2}
// RUN: not seqpar-compile %t.lowered.mlir -o %t.so 2>&1 | FileCheck %s --check-prefix=AGAIN
// RUN: not seqpar-compile %t.lowered.mlir -o %t.so --mesh auto --ranks 2 2>&1 | FileCheck %s --check-prefix=AGAIN
// AGAIN: the module is the output of --seqpar-pipeline, which seqpar-compile runs itself; give it the module before that

!x = tensor<1x6x2x8xf32>
!y = tensor<1x2x4x8xf32>
func.func @forward(%x: !x {seqpar.name = "rows"}, %y: !y, %unused: f32) -> (!x, !y) {
  %a = seqpar.attention bshd %x, %x, %x : !x, !x, !x -> !x
  %b = seqpar.attention bhsd %y, %y, %y : !y, !y, !y -> !y
  return %a, %b : !x, !y
}
