find_package(GTest REQUIRED)
find_package(Boost 1.74 REQUIRED COMPONENTS context)

#===------------------------------------------------------------------------===#
# The doubles. With their folder in LD_LIBRARY_PATH, they replace the libraries.
#===------------------------------------------------------------------------===#

set(doubles ${CMAKE_CURRENT_BINARY_DIR}/doubles)

add_library(SeqparDoubles SHARED
  doubles/Machine.cpp
  doubles/Memory.cpp
  simt/Barriers.cpp
  simt/Fibers.cpp
  simt/Intrinsics.cpp
  simt/OwnKernels.cpp
  simt/Products.cpp)
target_include_directories(SeqparDoubles PRIVATE simt)
target_link_libraries(SeqparDoubles
  PUBLIC SeqparRuntime SeqparCudaHeaders PRIVATE Boost::context)
# The kernels read shared memory as several types, and share a file's namespace.
set_source_files_properties(simt/OwnKernels.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-strict-aliasing;-Wno-subobject-linkage")
set_target_properties(SeqparDoubles PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${doubles})

function(add_double name version source)
  add_library(${name}-double SHARED doubles/${source})
  target_link_libraries(${name}-double PRIVATE SeqparDoubles ${CMAKE_DL_LIBS})
  # NVIDIA names the version of each symbol after its library.
  target_link_options(${name}-double PRIVATE LINKER:--default-symver)
  set_target_properties(${name}-double PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY ${doubles})
endfunction()

add_double(cudart 13 Runtime.cpp)
add_double(cublasLt 13 Cublas.cpp)
add_double(cudnn 9 Cudnn.cpp)
add_double(nccl 2 Nccl.cpp)
target_sources(cudart-double PRIVATE doubles/RuntimeForFrontEnd.cpp doubles/TensorMaps.cpp)
target_sources(cudnn-double PRIVATE doubles/CudnnGraph.cpp)

#===------------------------------------------------------------------------===#
# The programs of scripts/gpu-check.sh, which need neither MLIR nor MPI.
#===------------------------------------------------------------------------===#

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(SeqparGpuRanks STATIC check/Ranks.cpp)
target_link_libraries(SeqparGpuRanks PUBLIC SeqparRuntimeCudaLoader)
add_dependencies(SeqparGpuRanks SeqparRuntimeCuda)

add_executable(cuda-conformance check/CudaConformance.cpp check/HopperTest.cpp)
target_link_libraries(cuda-conformance PRIVATE SeqparConformance SeqparGpuRanks
  SeqparCudaHeaders ${SEQPAR_cudart_LIBRARY} ${SEQPAR_nccl_LIBRARY})
add_executable(run-artifact check/RunArtifact.cpp)
target_link_libraries(run-artifact PRIVATE SeqparGpuRanks SeqparRuntimeReplay)
add_executable(time-attention check/TimeAttention.cpp)
target_link_libraries(time-attention PRIVATE SeqparGpuRanks)
add_library(forwards MODULE check/Forwards.cpp)
target_link_libraries(forwards PRIVATE SeqparGpuRanks)

set(bundled cuda-conformance forwards run-artifact time-attention
  SeqparRuntime SeqparRuntimeCuda)
set_target_properties(${bundled} PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS ${bundled} DESTINATION . COMPONENT gpu-check EXCLUDE_FROM_ALL)

# The cases that take minutes on the emulator are for scripts/gpu-check.sh.
add_test(NAME cuda-conformance COMMAND cuda-conformance --gtest_filter=-Slow*
  --gtest_output=xml:${SEQPAR_TEST_RESULTS}/cuda-conformance.xml)
set_tests_properties(cuda-conformance PROPERTIES TIMEOUT 600
  ENVIRONMENT "LD_LIBRARY_PATH=${doubles};SEQPAR_DOUBLES_FOLDER=${SEQPAR_TEST_RESULTS};SEQPAR_RANKS=4")

add_executable(doubles-tests DoublesTest.cpp)
target_link_libraries(doubles-tests PRIVATE SeqparGpuRanks GTest::gmock_main)
add_test(NAME doubles COMMAND doubles-tests
  --gtest_output=xml:${SEQPAR_TEST_RESULTS}/doubles.xml)
set_tests_properties(doubles PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${doubles})

#===------------------------------------------------------------------------===#
# Checks against NVIDIA's own code.
#===------------------------------------------------------------------------===#

add_library(driver-mock SHARED DriverMock.cpp)
target_link_libraries(driver-mock PRIVATE SeqparCudaHeaders)
set_target_properties(driver-mock PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/driver)

add_executable(nvidia-tests CudnnPlanTest.cpp FragmentsTest.cpp)
target_link_libraries(nvidia-tests PRIVATE SeqparCudnn GTest::gmock_main)
# CuTe comes with a package of requirements.txt, in this folder.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_path(SEQPAR_CUTE_DIR cute/tensor.hpp REQUIRED
  HINTS ${Python3_SITELIB}/cutlass_library/source/include)
target_include_directories(nvidia-tests SYSTEM
  PRIVATE ${SEQPAR_CUTE_DIR} ${SEQPAR_CUDA_ROOT}/include/cccl)
add_test(NAME nvidia COMMAND nvidia-tests
  --gtest_output=xml:${SEQPAR_TEST_RESULTS}/nvidia.xml)
set_tests_properties(nvidia PROPERTIES TIMEOUT 600 ENVIRONMENT
  LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/driver:${SEQPAR_CUDA_ROOT}/lib64)
