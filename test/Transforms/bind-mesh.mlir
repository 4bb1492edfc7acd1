// RUN: seqpar-opt %s --seqpar-bind-mesh="sizes=2,4" | FileCheck %s
// RUN: seqpar-opt %s --seqpar-bind-mesh="mesh=ulysses=4,ring=2" | FileCheck %s
// RUN: not seqpar-opt %s --seqpar-bind-mesh="mesh=data=2" 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// RUN: not seqpar-opt %s --seqpar-bind-mesh="mesh=ring=2 sizes=2" 2>&1 | FileCheck %s --check-prefix=BOTH
// RUN: seqpar-opt %s --seqpar-bind-mesh | FileCheck %s --check-prefix=DEFAULT
// RUN: not seqpar-opt %s --seqpar-bind-mesh="sizes=2,0" 2>&1 | FileCheck %s --check-prefix=ZERO
// RUN: not seqpar-opt %s --seqpar-bind-mesh="sizes=1,1,5" 2>&1 | FileCheck %s --check-prefix=FIXED
// RUN: not seqpar-opt %s --seqpar-bind-mesh="sizes=1,1,3,1" 2>&1 | FileCheck %s --check-prefix=MANY
// RUN: seqpar-opt %s --seqpar-bind-mesh="sizes=2,4,3" --seqpar-bind-mesh | FileCheck %s
// RUN: seqpar-opt %s --seqpar-bind-mesh="sizes=2" | FileCheck %s --check-prefix=FIRST
// RUN: seqpar-opt %s --seqpar-bind-mesh="mesh=tp=3,ring=2" | FileCheck %s --check-prefix=FIRST
// RUN: not seqpar-opt %s --seqpar-bind-mesh="mesh=tp=5" 2>&1 | FileCheck %s --check-prefix=FIXED
// RUN: not seqpar-opt %s --seqpar-bind-mesh="mesh=ulysses=0" 2>&1 | FileCheck %s --check-prefix=ZERO
// RUN: not seqpar-opt %s --seqpar-bind-mesh="mesh=ring=-1" 2>&1 | FileCheck %s --check-prefix=NEGATIVE
// RUN: not seqpar-opt %s --seqpar-bind-mesh="mesh=ring" 2>&1 | FileCheck %s --check-prefix=FORM
// RUN: not seqpar-opt %s --seqpar-bind-mesh="mesh=ring=two" 2>&1 | FileCheck %s --check-prefix=FORM
// RUN: not seqpar-opt %s --seqpar-bind-mesh="mesh=ring=2,ring=2" 2>&1 | FileCheck %s --check-prefix=TWICE
// RUN: not seqpar-opt %s --seqpar-bind-mesh="sizes=4294967296,4294967296" 2>&1 | FileCheck %s --check-prefix=HUGE
// RUN: echo 'module {}' | seqpar-opt --seqpar-bind-mesh | FileCheck %s --check-prefix=NO-MESH
// RUN: echo 'module {}' | not seqpar-opt --seqpar-bind-mesh="sizes=2" 2>&1 | FileCheck %s --check-prefix=NO-AXES

// CHECK: #seqpar.mesh<ring = 2, ulysses = 4, tp = 3>
// DEFAULT: #seqpar.mesh<ring = 1, ulysses = 1, tp = 3>
// ZERO: error: the axis "ulysses" must have a size of at least 1, but was given 0
// FIXED: error: the axis "tp" has the size 3 in the module, but was given 5
// UNKNOWN: error: the option 'mesh' names the axis 'data', but the module's axes are <ring, ulysses, tp>
// BOTH: error: give the option 'sizes' or 'mesh', not both
// MANY: error: got 4 sizes for the 3 axes
// FIRST: #seqpar.mesh<ring = 2, ulysses = 1, tp = 3>
// NEGATIVE: error: the axis "ring" must have a size of at least 1, but was given -1
// FORM: error: the option 'mesh' takes AXIS=SIZE,..., not 'ring
// TWICE: error: the option 'mesh' names the axis 'ring' twice
// HUGE: error: {{.*}} ranks
// NO-MESH: module {
// NO-AXES: error: got 1 sizes for the 0 axes
module attributes {seqpar.mesh = #seqpar.mesh<ring = ?, ulysses = ?, tp = 3>} {}
