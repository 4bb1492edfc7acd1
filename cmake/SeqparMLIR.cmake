# Defines seqpar_add_library for the compiler's libraries.

include(cmake/SeqparFindMLIR.cmake)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)

# MLIR's own helpers would link a second, static MLIR beside the shared one.
add_library(SeqparMLIR INTERFACE)
if(NOT SEQPAR_BUNDLE_LLVM)
  target_link_libraries(SeqparMLIR INTERFACE MLIR LLVM)
endif()
target_include_directories(SeqparMLIR
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(SeqparMLIR SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include;${MLIR_INCLUDE_DIRS};${LLVM_INCLUDE_DIRS}>")
target_compile_features(SeqparMLIR INTERFACE cxx_std_17)
target_compile_options(SeqparMLIR
  INTERFACE $<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>>)
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(SeqparMLIR INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
endif()

function(seqpar_export name)
  string(REGEX REPLACE ^Seqpar "" short ${name})
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${short})
  install(TARGETS ${name} EXPORT SeqparCompilerTargets COMPONENT development)
endfunction()

seqpar_export(SeqparMLIR)
install(EXPORT SeqparCompilerTargets NAMESPACE Seqpar::
  DESTINATION ${SEQPAR_PACKAGE_DIR} COMPONENT development)
install(FILES cmake/SeqparFindMLIR.cmake
  DESTINATION ${SEQPAR_PACKAGE_DIR} COMPONENT development)
# The analyses are internal.
install(DIRECTORY include/ ${PROJECT_BINARY_DIR}/include/
  TYPE INCLUDE COMPONENT development FILES_MATCHING
  PATTERN *.h PATTERN *.h.inc PATTERN *.td
  PATTERN Analysis EXCLUDE PATTERN CMakeFiles EXCLUDE)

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
  seqpar_export(${name})
  if(ARG_GENERATED)
    add_dependencies(${name} ${ARG_GENERATED})
  endif()
endfunction()
