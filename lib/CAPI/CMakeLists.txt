seqpar_add_library(SeqparCAPI SOURCES Dialect.cpp Passes.cpp LINK SeqparTarget)
# libMLIR lacks MLIR's own C API. Its target would bring a second, static MLIR.
target_link_libraries(SeqparCAPI INTERFACE $<TARGET_FILE:MLIRCAPIIR> MLIR LLVM)
