# Finds CUDA 13 with cuBLASLt, NCCL and cuDNN, and sets SEQPAR_HAS_CUDA. CMake's
# own module knows neither of the last two, nor the packages that pip installs.

set(SEQPAR_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF or AUTO")
set(SEQPAR_HAS_CUDA OFF)
if(NOT SEQPAR_CUDA)
  return()
endif()

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/cudnn-frontend.txt
  SEQPAR_CUDNN_FRONTEND_PACKAGE REGEX ==)

# Where pip installs. Even in its isolated builds, sysconfig names the environment
# that is installed into. On RHEL, purelib and platlib are two folders.
set(SEQPAR_SITE_PACKAGES "")
foreach(python ${Python3_EXECUTABLE} ${Python_EXECUTABLE} python3)
  foreach(kind purelib platlib)
    execute_process(
      COMMAND ${python} -c "import sysconfig; print(sysconfig.get_path('${kind}'))"
      OUTPUT_VARIABLE site OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    list(APPEND SEQPAR_SITE_PACKAGES ${site})
  endforeach()
endforeach()
set(SEQPAR_NVIDIA_PACKAGES cu13 cudnn nccl)
set(packages "")
foreach(site ${SEQPAR_SITE_PACKAGES})
  list(TRANSFORM SEQPAR_NVIDIA_PACKAGES PREPEND ${site}/nvidia/ OUTPUT_VARIABLE folders)
  list(APPEND packages ${folders})
endforeach()

# An older toolkit on the PATH must not hide one that will do.
function(seqpar_check_nvcc result nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE version)
  if(NOT version MATCHES "release ([0-9]+)" OR CMAKE_MATCH_1 LESS 13)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(SEQPAR_NVCC nvcc VALIDATOR seqpar_check_nvcc
  HINTS ENV CUDA_HOME ENV CUDA_PATH ${packages} PATHS /usr/local/cuda PATH_SUFFIXES bin)
set(missing "")
if(SEQPAR_NVCC)
  file(REAL_PATH ${SEQPAR_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH bin)
  cmake_path(GET bin PARENT_PATH SEQPAR_CUDA_ROOT)
  set(includes "")
  foreach(header cuda_runtime_api.h nv/target cublasLt.h nccl.h cudnn_graph.h)
    find_path(SEQPAR_${header}_DIR ${header}
      HINTS ${SEQPAR_CUDA_ROOT} ${packages} PATH_SUFFIXES include)
    list(APPEND includes ${SEQPAR_${header}_DIR})
    if(NOT SEQPAR_${header}_DIR)
      list(APPEND missing ${header})
    endif()
  endforeach()
  # pip's packages have no file without a version.
  foreach(file libcudart.so.13 libcublasLt.so.13 libnccl.so.2 libcudnn.so.9)
    string(REGEX REPLACE "^lib([^.]+).*" \\1 name ${file})
    find_library(SEQPAR_${name}_LIBRARY ${file}
      HINTS ${SEQPAR_CUDA_ROOT} ${packages} PATH_SUFFIXES lib64 lib)
    if(NOT SEQPAR_${name}_LIBRARY)
      list(APPEND missing ${file})
    endif()
  endforeach()
else()
  set(missing "nvcc of CUDA 13")
endif()

if(missing)
  list(JOIN missing ", " missing)
  if(NOT SEQPAR_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "The CUDA back end needs: ${missing}")
  endif()
  # pip shows nothing of a build that succeeds.
  find_program(SEQPAR_NVIDIA_SMI nvidia-smi)
  if(SKBUILD AND SEQPAR_NVIDIA_SMI)
    message(FATAL_ERROR "This machine has NVIDIA's driver, but the CUDA back end "
      "needs: ${missing}. Beside a PyTorch for CUDA 13, first run\n"
      "  pip install 'cuda-toolkit[cccl,crt,nvcc,nvvm]==13.0.*'\n"
      "  pip install --no-deps ${SEQPAR_CUDNN_FRONTEND_PACKAGE}\n"
      "For CPUs alone, give pip\n  -C cmake.define.SEQPAR_CUDA=OFF")
  endif()
  message(NOTICE "Building without the CUDA back end, which needs: ${missing}")
  return()
endif()

set(SEQPAR_HAS_CUDA ON)
add_library(SeqparCudaHeaders INTERFACE)
target_include_directories(SeqparCudaHeaders SYSTEM INTERFACE ${includes})

include(${CMAKE_CURRENT_LIST_DIR}/SeqparCudnnFrontend.cmake)
