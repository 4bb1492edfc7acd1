# Each suite leaves a JUnit file here, for scripts/count_tests.py.
set(SEQPAR_TEST_RESULTS ${CMAKE_CURRENT_BINARY_DIR}/results)
file(MAKE_DIRECTORY ${SEQPAR_TEST_RESULTS})

add_subdirectory(runtime)
if(SEQPAR_HAS_CUDA)
  add_subdirectory(cuda)
endif()
if(NOT SEQPAR_BUILD_COMPILER)
  return()
endif()

add_subdirectory(lib)
add_executable(seqpar-capi-test CAPI/capi.c)
target_link_libraries(seqpar-capi-test PRIVATE SeqparCAPI)

# The tests build these against an installed copy. Here they meet our warnings
# and linters.
add_library(SeqparExamples OBJECT
  ../examples/compiler/ExampleDialect.cpp ../examples/compiler/main.cpp
  ../examples/server/main.c ../examples/server/sockets.c)
target_link_libraries(SeqparExamples PRIVATE SeqparModel SeqparPipelines)

find_program(SEQPAR_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR}
  REQUIRED)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_test(NAME lit COMMAND ${SEQPAR_LIT} --verbose ${CMAKE_CURRENT_BINARY_DIR}
  --xunit-xml-output ${SEQPAR_TEST_RESULTS}/lit.xml)

# The interpreter needs the packages of requirements.txt.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
set(pytest Python3::Interpreter -B -m pytest -p no:cacheprovider -m "not long")
add_test(NAME integration
  COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/Integration
    --junitxml ${SEQPAR_TEST_RESULTS}/integration.xml)

# These need the package too, as scripts/test.sh installs it. As two suites, they keep
# both of two cores busy.
set(of_back_end back_end cache compiled_ranks drop_in)
list(TRANSFORM of_back_end REPLACE .+ ${CMAKE_CURRENT_SOURCE_DIR}/python/test_\\0.py)
list(TRANSFORM of_back_end PREPEND --ignore= OUTPUT_VARIABLE without_back_end)
add_test(NAME python
  COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/python ${without_back_end}
    --junitxml ${SEQPAR_TEST_RESULTS}/python.xml)
add_test(NAME back-end
  COMMAND ${pytest} ${of_back_end} --junitxml ${SEQPAR_TEST_RESULTS}/back-end.xml)
set_tests_properties(integration python back-end PROPERTIES TIMEOUT 3600
  ENVIRONMENT "SEQPAR_TOOLS=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};SEQPAR_LLVM_TOOLS=${LLVM_TOOLS_BINARY_DIR}")
