# Finds MLIR 22, for our build and for those that use an installed copy.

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
