// RUN: seqpar-opt %s --split-input-file --seqpar-lower-to-runtime=device=cuda --verify-diagnostics | FileCheck %s

memref.global "private" constant @table : memref<2xf32> = dense<[1.0, 2.0]>

// CHECK-LABEL: func private @elements_go_through_the_runtime
// CHECK-NOT: memref.load
// CHECK: call @seqparLoad(
// CHECK-NOT: memref.store
// CHECK: call @seqparStore(
func.func private @elements_go_through_the_runtime(%x: memref<?xf32>, %i: index, %j: index) {
  %value = memref.load %x[%i] : memref<?xf32>
  memref.store %value, %x[%j] : memref<?xf32>
  return
}

// CHECK-LABEL: func private @stack_and_constants_are_read_on_the_host
// CHECK-NOT: call
// CHECK: return
func.func private @stack_and_constants_are_read_on_the_host(%i: index) -> f32 {
  %table = memref.get_global @table : memref<2xf32>
  %value = memref.load %table[%i] : memref<2xf32>
  %cell = memref.alloca() : memref<f32>
  memref.store %value, %cell[] : memref<f32>
  %again = memref.load %cell[] : memref<f32>
  return %again : f32
}

// CHECK-LABEL: func private @constant_is_uploaded_for_other_ops
// CHECK: call @seqparConstant(
// CHECK: call @seqparCopy(
func.func private @constant_is_uploaded_for_other_ops(%x: memref<2xf32>) {
  %table = memref.get_global @table : memref<2xf32>
  memref.copy %table, %x : memref<2xf32> to memref<2xf32>
  return
}

// CHECK-LABEL: func @scalar_result_is_written_to_the_gpu
// CHECK: func @seqparEntry0
// CHECK: call @seqparStore(
// CHECK: call @seqparAddResult(
func.func @scalar_result_is_written_to_the_gpu(%n: index) -> index {
  return %n : index
}

// -----

module attributes {gpu.container_module} {
  gpu.binary @kernels [#gpu.object<#nvvm.target<chip = "sm_90">, "new">, #gpu.object<#nvvm.target<chip = "sm_80">, "old">]

  // CHECK-LABEL: func @kernels_are_launched_by_name_and_embedded
  // CHECK: call @seqparLaunch(
  // CHECK-DAG: constant @{{.*}}sm_80("old")
  // CHECK-DAG: constant @{{.*}}sm_90("new")
  // CHECK-DAG: ("scale\00")
  // CHECK-DAG: \22device\22:\22cuda\22{{.*}}\22gpu_architectures\22:[\22sm_80\22,\22sm_90\22]
  func.func @kernels_are_launched_by_name_and_embedded(%x: memref<?xf32>, %n: index) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@scale blocks in (%n, %c1, %c1) threads in (%n, %c1, %c1) args(%x : memref<?xf32>)
    return
  }
}

// -----

module attributes {gpu.container_module} {
  gpu.binary @kernels [#gpu.object<#nvvm.target, "code">]

  func.func @launch_in_two_dimensions(%n: index) {
    %c1 = arith.constant 1 : index
    // expected-error @below {{must be a plain launch in one dimension}}
    gpu.launch_func @kernels::@scale blocks in (%n, %n, %c1) threads in (%c1, %c1, %c1)
    return
  }
}

// -----

// expected-error @below {{the kernels must be in one gpu.binary of NVVM fat binaries}}
gpu.module @not_assembled {
}

// -----

// expected-error @below {{the kernels must be in one gpu.binary of NVVM fat binaries}}
gpu.binary @not_fat [#gpu.object<#nvvm.target, assembly = "code">]

// -----

gpu.binary @first [#gpu.object<#nvvm.target, "code">]
// expected-error @below {{the kernels must be in one gpu.binary of NVVM fat binaries}}
gpu.binary @second [#gpu.object<#nvvm.target, "code">]
