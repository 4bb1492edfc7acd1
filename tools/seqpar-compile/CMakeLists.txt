seqpar_add_compiler_tool(seqpar-compile seqpar-compile.cpp)
target_link_libraries(seqpar-compile PRIVATE SeqparEstimateOptions)
