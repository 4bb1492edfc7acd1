add_subdirectory(Analysis)
add_subdirectory(Conversion)
add_subdirectory(Dialect)
add_subdirectory(Estimate)
add_subdirectory(Pipelines)
add_subdirectory(Target)
add_subdirectory(Transforms)

# These share their MLIR with another program.
if(NOT SEQPAR_BUNDLE_LLVM)
  add_subdirectory(CAPI)
  add_subdirectory(Plugin)
endif()
