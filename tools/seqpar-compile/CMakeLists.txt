find_program(SEQPAR_LINKER NAMES ld.lld ld.lld-22 ld
  HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED DOC "The linker of artifacts")

add_executable(seqpar-compile NativeCode.cpp seqpar-compile.cpp)
target_compile_definitions(seqpar-compile
  PRIVATE SEQPAR_LINKER="${SEQPAR_LINKER}")
target_link_libraries(seqpar-compile
  PRIVATE SeqparCompilerToolSupport SeqparPipelines)
