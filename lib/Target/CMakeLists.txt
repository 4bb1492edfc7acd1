find_program(SEQPAR_LINKER NAMES ld.lld ld.lld-22 ld
  HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED DOC "The linker of artifacts")

# One source of the runtime, which unlike the compiler is C++20 with exceptions.
add_library(SeqparWholeFile STATIC
  WholeFile.cpp ${PROJECT_SOURCE_DIR}/runtime/core/io/Files.cpp)
target_compile_features(SeqparWholeFile PRIVATE cxx_std_20)
target_include_directories(SeqparWholeFile
  PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/runtime)
seqpar_export(SeqparWholeFile)

seqpar_add_library(SeqparTarget SOURCES Artifact.cpp ModuleFile.cpp NativeCode.cpp
  LINK SeqparPipelines SeqparWholeFile)
set_source_files_properties(NativeCode.cpp
  PROPERTIES COMPILE_DEFINITIONS SEQPAR_LINKER="${SEQPAR_LINKER}")
# It links all the others, so it is the one that users name.
set_target_properties(SeqparTarget PROPERTIES EXPORT_NAME Compiler)
