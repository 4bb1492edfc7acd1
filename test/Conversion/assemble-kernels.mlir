// Scripts stand in for the toolkit, so this needs none. Integration/test_cuda.py
// uses the real one.

// RUN: rm -rf %t && split-file %s %t && chmod +x %t/cuda/bin/ptxas %t/cuda/bin/fatbinary
// RUN: env CUDA_HOME=%t/none seqpar-opt %t/host.mlir --seqpar-assemble-kernels | FileCheck %s --check-prefix=HOST
// RUN: env CUDA_HOME=%t/none CUDA_PATH=%t/cuda not seqpar-opt %t/kernels.mlir --seqpar-assemble-kernels 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MISSING -DFOLDER=none -DPART=bin/ptxas
// RUN: env CUDA_HOME= CUDA_PATH=%t/cuda not seqpar-opt %t/kernels.mlir --seqpar-assemble-kernels 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MISSING -DFOLDER=cuda -DPART=nvvm/libdevice/libdevice.10.bc

// HOST: func @module_without_kernels_needs_no_toolkit
// MISSING: error: compiling for 'cuda' needs the CUDA toolkit, but '{{.*}}/[[FOLDER]]' has no [[PART]]; set CUDA_HOME

// RUN: mkdir -p %t/cuda/nvvm/libdevice && llvm-as /dev/null -o %t/cuda/nvvm/libdevice/libdevice.10.bc
// RUN: env CUDA_HOME=%t/cuda seqpar-opt %t/kernels.mlir --seqpar-assemble-kernels | FileCheck %s

// An object has no properties, which would say how long assembling took.
// CHECK-LABEL: gpu.binary @one_object_for_each_architecture
// CHECK-SAME: [#gpu.object<#nvvm.target<O = 3, chip = "sm_80", features = "+ptx80">, "fat">,
// CHECK-SAME: #gpu.object<#nvvm.target<O = 3, chip = "sm_90", features = "+ptx80">, "fat">]

// RUN: env CUDA_HOME=%t/cuda PTXAS_STATUS=1 not seqpar-opt %t/kernels.mlir --seqpar-assemble-kernels 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FAILED

// FAILED: error: `ptxas` invocation failed

//--- host.mlir
func.func @module_without_kernels_needs_no_toolkit() {
  return
}

//--- kernels.mlir
module attributes {gpu.container_module} {
  gpu.module @one_object_for_each_architecture {
    llvm.func @kernel() attributes {gpu.kernel, nvvm.kernel} {
      llvm.return
    }
  }
}

//--- cuda/bin/ptxas
#!/bin/sh
exit "${PTXAS_STATUS:-0}"

//--- cuda/bin/fatbinary
#!/bin/sh
while [ "$1" != --create ]; do shift || exit; done
printf fat >"$2"
