// RUN: seqpar-opt %s --load-dialect-plugin=%plugin 2>&1 | FileCheck %s
// RUN: seqpar-opt %s --load-pass-plugin=%plugin 2>&1 | FileCheck %s
// RUN: seqpar-opt %s --load-dialect-plugin=%plugin --load-pass-plugin=%plugin \
// RUN:   --seqpar-check-collectives 2>&1 | FileCheck %s

// CHECK: warning: this tool has seqpar built in, and ignores the plugin
// CHECK-NOT: warning
// CHECK: seqpar.rank
module attributes {seqpar.mesh = #seqpar.mesh<u = ?>} {
  %rank = seqpar.rank over <u>
}
