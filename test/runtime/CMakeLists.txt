find_package(GTest REQUIRED)
find_package(hwy REQUIRED)

add_executable(runtime-tests
  AttentionTest.cpp
  CheckpointTest.cpp
  ContextTest.cpp
  DeviceTest.cpp
  ExchangesTest.cpp
  MemoryPoolTest.cpp
  MeshTest.cpp
  PlainAttention.cpp
  RingTest.cpp
  ThreadRanks.cpp)
target_link_libraries(runtime-tests
  PRIVATE SeqparRuntimeCpu GTest::gmock_main hwy::hwy)
add_test(NAME runtime COMMAND runtime-tests
  --gtest_output=xml:${SEQPAR_TEST_RESULTS}/runtime.xml)

add_executable(mpi-tests MpiCommunicatorTest.cpp)
target_link_libraries(mpi-tests
  PRIVATE SeqparRuntimeCpu SeqparRuntimeMpi GTest::gmock)
add_test(NAME mpi COMMAND ${MPIEXEC_EXECUTABLE} --allow-run-as-root
  --oversubscribe --mca plm isolated --mca oob_tcp_if_include lo --mca pml ob1
  --mca btl self,vader --mca btl_vader_single_copy_mechanism none
  -n 1 $<TARGET_FILE:mpi-tests> --gtest_output=xml:${SEQPAR_TEST_RESULTS}/mpi.xml
  : -n 2 $<TARGET_FILE:mpi-tests>)

set_tests_properties(runtime mpi PROPERTIES TIMEOUT 600)
# Open MPI does not free its own memory.
set_tests_properties(mpi PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
# Some tests ask for more memory than there is, and expect an error.
set_tests_properties(runtime
  PROPERTIES ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)
set_target_properties(runtime-tests mpi-tests
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
