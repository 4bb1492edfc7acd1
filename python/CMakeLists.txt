# The wheel holds the runtime, and the compiler that seqpar.compile starts.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS
  native/Arrays.cpp
  native/Module.cpp
  native/PlainCalls.cpp
  native/Rank.cpp
  native/TransportCommunicator.cpp)
target_link_libraries(_native PRIVATE SeqparRuntimeCpu SeqparRuntimeCudaLoader)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)

install(TARGETS _native DESTINATION seqpar COMPONENT python)
install(TARGETS seqpar-compile DESTINATION seqpar/bin COMPONENT python)
install(TARGETS SeqparRuntime DESTINATION seqpar/lib COMPONENT python)
if(SEQPAR_HAS_CUDA)
  install(TARGETS SeqparRuntimeCuda DESTINATION seqpar/lib COMPONENT python)
endif()
