# In the wheel, the package's folder is the prefix of the component "tools".

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS
  native/Errors.cpp
  native/Module.cpp
  native/PlainCalls.cpp
  native/Rank.cpp
  native/Tensors.cpp
  native/TransportCommunicator.cpp)
target_link_libraries(_native PRIVATE SeqparRuntimeEngine)
set_target_properties(_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)

install(TARGETS _native DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
