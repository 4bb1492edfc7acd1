seqpar_add_compiler_tool(seqpar-opt seqpar-opt.cpp)
target_link_libraries(seqpar-opt PRIVATE SeqparCompilerToolSupport)
