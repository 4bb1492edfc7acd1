file(READ probes.mlir probes)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS probes.mlir)
file(CONFIGURE OUTPUT Probes.inc CONTENT "R\"mlir(@probes@)mlir\"\n" @ONLY)

seqpar_add_compiler_tool(seqpar-estimate Measure.cpp seqpar-estimate.cpp)
target_include_directories(seqpar-estimate PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(seqpar-estimate PRIVATE SeqparEstimateOptions)
