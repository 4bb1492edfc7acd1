add_library(SeqparPlugin MODULE Plugin.cpp)
set_target_properties(SeqparPlugin PROPERTIES PREFIX "")
target_link_libraries(SeqparPlugin PRIVATE SeqparPipelines SeqparVersion)
target_link_options(SeqparPlugin PRIVATE LINKER:--no-undefined)
install(TARGETS SeqparPlugin
  DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT tools)
