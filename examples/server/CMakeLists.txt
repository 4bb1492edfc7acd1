cmake_minimum_required(VERSION 3.25)
project(example-server LANGUAGES C)

find_package(Seqpar 0.1 REQUIRED COMPONENTS Runtime)

add_executable(example-server main.c sockets.c)
target_link_libraries(example-server PRIVATE Seqpar::Runtime)
