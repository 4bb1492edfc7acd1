cmake_minimum_required(VERSION 3.25)
# LLVM's package needs C too.
project(example-compiler LANGUAGES C CXX)

find_package(Seqpar 0.1 REQUIRED COMPONENTS Compiler)

add_executable(example-compiler main.cpp)
target_link_libraries(example-compiler PRIVATE Seqpar::Compiler)
