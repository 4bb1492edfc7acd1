# The compiler's tools and lld as one library, which takes from the archives of MLIR
# and LLVM only what they use. Each tool is a launcher that calls into it. No C++
# crosses that border, so the library can have a libstdc++ of its own.

set(SEQPAR_LLVM_LIBSTDCXX_DIR "" CACHE PATH
  "The folder of a libstdc++.a that is as new as the archives of LLVM need")

add_library(seqpar-lld OBJECT Linker.cpp)
target_link_libraries(seqpar-lld PRIVATE SeqparMLIR)

add_library(SeqparTools SHARED)
foreach(tool compile estimate lld opt)
  target_compile_definitions(seqpar-${tool} PRIVATE main=${tool}ToolMain)
  target_link_libraries(SeqparTools PRIVATE seqpar-${tool})

  add_executable(launch-${tool} Launcher.cpp)
  target_compile_definitions(launch-${tool} PRIVATE SEQPAR_MAIN=${tool}ToolMain)
  target_link_libraries(launch-${tool} PRIVATE SeqparTools)
  set_target_properties(launch-${tool} PROPERTIES OUTPUT_NAME seqpar-${tool})
  install(TARGETS launch-${tool} COMPONENT tools)
endforeach()

# lld reads archives in any order.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libLLVM*.a ${LLVM_LIBRARY_DIR}/libMLIR*.a)
foreach(name lldCommon lldELF z zstd)
  list(APPEND archives ${LLVM_LIBRARY_DIR}/lib${name}.a)
endforeach()
target_link_libraries(SeqparTools PRIVATE ${archives} ${CMAKE_DL_LIBS} rt)
target_link_options(SeqparTools PRIVATE
  -fuse-ld=lld -static-libstdc++ -L${SEQPAR_LLVM_LIBSTDCXX_DIR}
  LINKER:--no-undefined,--gc-sections,--icf=safe
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# lld registers every target of LLVM, for link-time optimisation, which we do not
# ask of it. They would double the size.
list(REMOVE_ITEM LLVM_TARGETS_TO_BUILD ${LLVM_NATIVE_ARCH} NVPTX)
set(registrations "")
foreach(target ${LLVM_TARGETS_TO_BUILD})
  foreach(part AsmParser AsmPrinter Target TargetInfo TargetMC)
    string(APPEND registrations "void LLVMInitialize${target}${part}(void) {}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT OtherTargets.c CONTENT "${registrations}")
target_sources(SeqparTools PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/OtherTargets.c)

install(TARGETS SeqparTools COMPONENT tools)
