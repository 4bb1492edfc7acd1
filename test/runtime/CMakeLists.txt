find_package(GTest REQUIRED)
find_package(hwy REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(SeqparPlainAttention STATIC PlainAttention.cpp)
target_link_libraries(SeqparPlainAttention PUBLIC SeqparRuntime GTest::gmock)

add_library(SeqparEmulatedDotProducts STATIC EmulatedDotProducts.cpp)
target_include_directories(SeqparEmulatedDotProducts PRIVATE .)
target_compile_options(SeqparEmulatedDotProducts PRIVATE -O2)
target_link_libraries(SeqparEmulatedDotProducts
  PUBLIC SeqparRuntimeCpu PRIVATE hwy::hwy)

add_library(SeqparConformance OBJECT
  conformance/AttentionTest.cpp
  conformance/CommunicatorTest.cpp
  conformance/Conformance.cpp
  conformance/DeviceTest.cpp)
target_link_libraries(SeqparConformance PUBLIC SeqparPlainAttention)

add_executable(runtime-tests
  CheckpointTest.cpp
  ContextTest.cpp
  DotProductAttentionTest.cpp
  ExchangesTest.cpp
  MemoryPoolTest.cpp
  MeshTest.cpp
  ParallelAttentionTest.cpp
  RingTest.cpp
  StoredArtifactsTest.cpp
  ThreadRanks.cpp
  ThreadsTest.cpp)
target_link_libraries(runtime-tests
  PRIVATE SeqparEmulatedDotProducts SeqparPlainAttention GTest::gmock_main)
add_test(NAME runtime COMMAND runtime-tests
  --gtest_output=xml:${SEQPAR_TEST_RESULTS}/runtime.xml)
# Some tests ask for more memory than there is, and expect an error.
set_tests_properties(runtime PROPERTIES TIMEOUT 600
  ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)

# scripts/fuzz.sh builds this with clang. Here it meets our warnings and linters.
add_library(SeqparFuzzer OBJECT SafetensorsFuzzer.cpp)
target_link_libraries(SeqparFuzzer PRIVATE SeqparRuntime)

# Adds the test `name`, on `ranks` ranks.
function(add_mpi_test name ranks)
  math(EXPR others "${ranks} - 1")
  add_executable(${name}-tests ${ARGN})
  target_link_libraries(${name}-tests
    PRIVATE SeqparRuntimeCpu SeqparRuntimeMpi GTest::gmock)
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} --allow-run-as-root
    --oversubscribe --bind-to none
    --mca mca_base_param_files ${PROJECT_SOURCE_DIR}/test/openmpi.conf
    -n 1 $<TARGET_FILE:${name}-tests>
      --gtest_output=xml:${SEQPAR_TEST_RESULTS}/${name}.xml
    : -n ${others} $<TARGET_FILE:${name}-tests>)
  # Open MPI does not free its own memory.
  set_tests_properties(${name} PROPERTIES TIMEOUT 600
    ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endfunction()

add_mpi_test(mpi 3 MpiCommunicatorTest.cpp)
add_mpi_test(cpu-conformance 4 conformance/CpuAndMpi.cpp)
target_link_libraries(cpu-conformance-tests
  PRIVATE SeqparConformance SeqparEmulatedDotProducts hwy::hwy)
