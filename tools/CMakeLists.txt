add_subdirectory(seqpar-compile)
add_subdirectory(seqpar-opt)
add_subdirectory(seqpar-run)
