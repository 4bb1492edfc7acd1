# Loads the back end, and needs nothing of CUDA itself.
add_library(SeqparRuntimeCudaLoader STATIC Backend.cpp)
target_link_libraries(SeqparRuntimeCudaLoader
  PUBLIC SeqparRuntime PRIVATE ${CMAKE_DL_LIBS})

if(NOT SEQPAR_HAS_CUDA)
  return()
endif()

# The kernels are data of a plain C++ library, which therefore runs unchanged on
# the doubles of the tests. This makes `name`.c, in which `symbol` is the fat
# binary of `source`.
function(add_kernel_image name symbol source)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
  add_custom_command(OUTPUT ${image}
    COMMAND ${SEQPAR_NVCC} -std=c++17 -O3 -fatbin --no-compress --threads 2 ${ARGN}
      -I${CMAKE_CURRENT_SOURCE_DIR}/simt -I${PROJECT_SOURCE_DIR}/runtime
      -I${PROJECT_SOURCE_DIR}/runtime/include
      -MD -MF ${image}.d -o ${image} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source} DEPFILE ${image}.d VERBATIM)
  file(CONFIGURE OUTPUT ${name}.c CONTENT [[
__asm__(".section .rodata\n"
        ".balign 16\n"
        ".global @symbol@\n"
        ".hidden @symbol@\n"
        "@symbol@:\n"
        ".incbin \"@image@\"\n"
        ".previous");
]] @ONLY)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${name}.c
    PROPERTIES OBJECT_DEPENDS ${image})
endfunction()

# PTX is for GPUs after the last architecture, and only a driver that is as new
# as the toolkit takes it.
add_kernel_image(Kernels seqparOwnKernels kernels/Kernels.cu
  -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90
  -gencode arch=compute_90,code=sm_100 -gencode arch=compute_90,code=sm_120
  -gencode arch=compute_90,code=compute_90)
# No other GPU can load this, so it is an image of its own.
add_kernel_image(HopperKernels seqparHopperKernels kernels/hopper/AttentionHopper.cu
  -gencode arch=compute_90a,code=sm_90a)

# As an archive, this comes last in a link, and so its unoptimised instances of
# templates do not replace those of other files.
add_library(SeqparCudnnGraph STATIC)
target_link_libraries(SeqparCudnnGraph PUBLIC SeqparRuntime SeqparCudaHeaders
  ${SEQPAR_cudart_LIBRARY} ${SEQPAR_cudnn_LIBRARY})
if(SEQPAR_HAS_CUDNN_FRONTEND)
  target_sources(SeqparCudnnGraph PRIVATE CudnnGraph.cpp)
  target_include_directories(SeqparCudnnGraph SYSTEM
    PRIVATE ${SEQPAR_CUDNN_FRONTEND_DIR})
  # Optimising the front end takes minutes, and it runs once for each shape.
  target_compile_options(SeqparCudnnGraph PRIVATE -O0 -ffunction-sections)
  # PyTorch has a front end too, whose symbols ours must not meet.
  target_link_options(SeqparCudnnGraph INTERFACE
    LINKER:--gc-sections LINKER:--exclude-libs,libSeqparCudnnGraph.a)
else()
  target_sources(SeqparCudnnGraph PRIVATE CudnnGraphAbsent.cpp)
  target_compile_definitions(SeqparCudnnGraph
    PRIVATE SEQPAR_CUDNN_FRONTEND_PACKAGE="${SEQPAR_CUDNN_FRONTEND_PACKAGE}")
endif()

add_library(SeqparCudnn OBJECT Cudnn.cpp Stream.cpp)
target_link_libraries(SeqparCudnn PUBLIC SeqparCudnnGraph)

add_library(SeqparRuntimeCuda MODULE
  AttentionEngines.cpp
  AttentionKernels.cpp
  Cublas.cpp
  CudaDevice.cpp
  CudnnCheck.cpp
  HopperEngine.cpp
  KernelLibrary.cpp
  Library.cpp
  Matmul.cpp
  NcclCommunicator.cpp
  NcclWatchdog.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/HopperKernels.c
  ${CMAKE_CURRENT_BINARY_DIR}/Kernels.c)
target_link_libraries(SeqparRuntimeCuda
  PRIVATE SeqparCudnn Threads::Threads ${SEQPAR_cublasLt_LIBRARY} ${SEQPAR_nccl_LIBRARY})
# With RUNPATH in place of RPATH, LD_LIBRARY_PATH can choose other libraries.
target_link_options(SeqparRuntimeCuda
  PRIVATE LINKER:--no-undefined LINKER:--enable-new-dtags)
if(SEQPAR_BUILD_PYTHON)
  # From seqpar/lib to the packages that PyTorch brings.
  list(TRANSFORM SEQPAR_NVIDIA_PACKAGES REPLACE .+ $ORIGIN/../../nvidia/\\0/lib
    OUTPUT_VARIABLE folders)
  set_property(TARGET SeqparRuntimeCuda APPEND PROPERTY INSTALL_RPATH ${folders})
endif()
install(TARGETS SeqparRuntimeCuda
  DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT tools)
