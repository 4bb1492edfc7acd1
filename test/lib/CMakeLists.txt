add_executable(seqpar-test-opt seqpar-test-opt.cpp)
target_link_libraries(seqpar-test-opt PRIVATE SeqparPipelines)
# MLIR's assertions would stop at a mistake that we must report without them.
target_compile_definitions(seqpar-test-opt PRIVATE NDEBUG)
