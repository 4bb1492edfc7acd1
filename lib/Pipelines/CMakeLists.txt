seqpar_add_library(SeqparPipelines SOURCES Pipeline.cpp Registration.cpp
  LINK SeqparConversion)
# It links all the others, so it is the one that users name.
set_target_properties(SeqparPipelines PROPERTIES EXPORT_NAME Compiler)
