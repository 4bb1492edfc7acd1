find_package(Threads REQUIRED)

# For all tools, and so without LLVM.
add_library(SeqparToolSupport STATIC Output.cpp Progress.cpp)
target_include_directories(SeqparToolSupport PUBLIC .)
target_link_libraries(SeqparToolSupport
  PUBLIC SeqparVersion Threads::Threads PRIVATE SeqparRuntime)

add_library(SeqparCompilerToolSupport STATIC ModuleFile.cpp SetUp.cpp)
target_link_libraries(SeqparCompilerToolSupport
  PUBLIC SeqparMLIR SeqparRuntimeABI SeqparToolSupport)
