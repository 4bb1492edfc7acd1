# The runtime needs no LLVM. Its parts are separate targets so that core cannot
# come to depend on a back end.

set(CMAKE_CXX_STANDARD 20)

find_package(nlohmann_json 3.9 REQUIRED)
find_package(absl REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
set(MPI_CXX_SKIP_MPICXX ON)
# Python has the ranks of PyTorch, so its package can do without seqpar-run.
if(SEQPAR_BUILD_PYTHON AND NOT SEQPAR_BUILD_TESTS)
  find_package(MPI COMPONENTS CXX)
else()
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()
# Debian's CMake package for oneDNN insists on OpenCL, which we do not use.
find_path(DNNL_INCLUDE_DIR dnnl.h REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# The compiler includes this header too.
add_library(SeqparRuntimeABI INTERFACE)
target_include_directories(SeqparRuntimeABI INTERFACE include)

# Shared, because artifacts find the functions of the ABI in it.
add_library(SeqparRuntime SHARED
  core/base/Lengths.cpp
  core/base/Mesh.cpp
  core/base/Tensor.cpp
  core/collectives/Exchanges.cpp
  core/collectives/MergedAttention.cpp
  core/collectives/Messages.cpp
  core/collectives/ParallelAttention.cpp
  core/collectives/Plan.cpp
  core/collectives/Ring.cpp
  core/collectives/RingSchedule.cpp
  core/hal/Arithmetic.cpp
  core/hal/Attention.cpp
  core/hal/Communicator.cpp
  core/hal/MemoryPool.cpp
  core/hal/PeerCommunicator.cpp
  core/instance/Forward.cpp
  core/instance/Instance.cpp
  core/instance/Subject.cpp
  core/io/Artifact.cpp
  core/io/Checkpoint.cpp
  core/io/CheckpointFolder.cpp
  core/io/Files.cpp
  core/io/Json.cpp
  core/io/Manifest.cpp
  core/io/Safetensors.cpp
  core/program/ABI.cpp
  core/program/ABIArithmetic.cpp
  core/program/ABIAttention.cpp
  core/program/ABIExchanges.cpp
  core/program/ABIGpu.cpp
  core/program/Context.cpp
  core/program/Parameters.cpp
  core/program/PlainCalls.cpp)
target_include_directories(SeqparRuntime PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(SeqparRuntime PUBLIC cxx_std_20)
target_link_libraries(SeqparRuntime
  PUBLIC SeqparRuntimeABI absl::function_ref absl::inlined_vector
  PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_include_directories(SeqparRuntime SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_options(SeqparRuntime PRIVATE LINKER:--no-undefined)

# Runs stored inputs and compares the results, for tools and checks.
add_library(SeqparRuntimeReplay STATIC
  replay/Arguments.cpp
  replay/Compare.cpp
  replay/Conversion.cpp)
target_link_libraries(SeqparRuntimeReplay PUBLIC SeqparRuntime)

add_library(SeqparRuntimeCpu STATIC
  cpu/Attention.cpp
  cpu/AttentionKernel.cpp
  cpu/BFloat16Matmul.cpp
  cpu/Biases.cpp
  cpu/CpuDevice.cpp
  cpu/Matmul.cpp
  cpu/Rows.cpp)
# The kernels are too slow to test without optimisation.
set_source_files_properties(cpu/AttentionKernel.cpp cpu/Biases.cpp cpu/Rows.cpp
  PROPERTIES COMPILE_OPTIONS -O3)
target_include_directories(SeqparRuntimeCpu SYSTEM PRIVATE ${DNNL_INCLUDE_DIR})
target_link_libraries(SeqparRuntimeCpu
  PUBLIC SeqparRuntime
  PRIVATE hwy::hwy OpenMP::OpenMP_CXX ${DNNL_LIBRARY})

if(MPI_FOUND)
  add_library(SeqparRuntimeMpi STATIC mpi/MpiCommunicator.cpp)
  target_link_libraries(SeqparRuntimeMpi PUBLIC SeqparRuntime MPI::MPI_CXX)
endif()

add_subdirectory(cuda)

add_library(SeqparRuntimeEngine STATIC model/Engine.cpp)
target_link_libraries(SeqparRuntimeEngine
  PUBLIC SeqparRuntimeCpu SeqparRuntimeCudaLoader)

# The C API for programs that bring their own ranks, and so need no MPI.
add_library(SeqparModel SHARED
  model/CallbackCommunicator.cpp
  model/Instance.cpp
  model/Model.cpp
  model/NamedTensors.cpp)
target_include_directories(SeqparModel
  INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(SeqparModel PRIVATE SeqparRuntimeEngine)
target_link_options(SeqparModel
  PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
set_target_properties(SeqparModel PROPERTIES EXPORT_NAME Runtime)

install(TARGETS SeqparRuntime COMPONENT tools)
install(TARGETS SeqparModel EXPORT SeqparRuntimeTargets COMPONENT tools)
install(EXPORT SeqparRuntimeTargets NAMESPACE Seqpar::
  DESTINATION ${SEQPAR_PACKAGE_DIR} COMPONENT development)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)
