add_executable(fma-peak FmaPeak.cpp)
target_compile_options(fma-peak PRIVATE -O3 -march=native -ffp-contract=fast)
