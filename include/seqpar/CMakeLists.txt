# TableGen takes its search path from the directory.
include_directories(${PROJECT_SOURCE_DIR}/include ${MLIR_INCLUDE_DIRS})

add_subdirectory(Dialect)
add_subdirectory(Transforms)
add_subdirectory(Conversion)
