# Finds MLIR 22, and defines seqpar_add_library for the compiler's libraries.

# MLIR's package has no version file, so LLVM's decides. The hint is where
# Debian and Ubuntu put both.
if(NOT MLIR_DIR)
  find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
endif()
find_package(MLIR REQUIRED CONFIG HINTS ${LLVM_INSTALL_PREFIX})
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR
    "seqpar needs MLIR 22, but ${MLIR_DIR} is ${LLVM_PACKAGE_VERSION}")
endif()
if(NOT TARGET MLIR OR NOT TARGET LLVM)
  message(FATAL_ERROR "seqpar needs libMLIR and libLLVM: build LLVM with "
    "-DLLVM_BUILD_LLVM_DYLIB=ON -DLLVM_LINK_LLVM_DYLIB=ON")
endif()

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# MLIR's own helpers would link a second, static MLIR beside the shared one.
add_library(SeqparMLIR INTERFACE)
target_link_libraries(SeqparMLIR INTERFACE MLIR LLVM)
target_include_directories(SeqparMLIR INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(SeqparMLIR SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/include ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_compile_options(SeqparMLIR INTERFACE -fno-exceptions)
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(SeqparMLIR INTERFACE -fno-rtti)
endif()

# Parsing these takes most of the time of compiling any file.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
add_library(SeqparPrecompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(SeqparPrecompiled PRIVATE SeqparMLIR)
target_precompile_headers(SeqparPrecompiled PRIVATE
  <mlir/Dialect/Affine/IR/AffineOps.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Pass/Pass.h>)

# seqpar_add_library(<name> SOURCES ... [LINK ...] [GENERATED <tablegen>...])
function(seqpar_add_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK;GENERATED" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_LINK} SeqparMLIR)
  target_precompile_headers(${name} REUSE_FROM SeqparPrecompiled)
  if(ARG_GENERATED)
    add_dependencies(${name} ${ARG_GENERATED})
  endif()
endfunction()
