find_package(CLI11 2.0 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_executable(seqpar-run
  Forwards.cpp
  Launcher.cpp
  Options.cpp
  Process.cpp
  Rank.cpp
  Report.cpp
  TraceFile.cpp
  seqpar-run.cpp)
target_compile_definitions(seqpar-run
  PRIVATE SEQPAR_MPIEXEC="${MPIEXEC_EXECUTABLE}")
target_link_libraries(seqpar-run PRIVATE
  SeqparRuntimeEngine SeqparRuntimeMpi SeqparRuntimeReplay SeqparToolSupport
  CLI11::CLI11 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_dependencies(seqpar-run seqpar-compile)
install(TARGETS seqpar-run COMPONENT tools)
