add_executable(seqpar-opt seqpar-opt.cpp)
target_link_libraries(seqpar-opt PRIVATE SeqparCompilerToolSupport)
