# What scripts/wheel.sh builds with.
channels:
  - conda-forge
dependencies:
  # The C library of manylinux_2_28. Code from a later GCC needs the streams of a later
  # libstdc++ than such a system has.
  - sysroot_linux-64=2.28
  - gcc_linux-64=12
  - gxx_linux-64=12
  - cmake
  - ninja
  - patchelf
  - zlib
  - zstd-static
  # What is linked with version 4 runs on 5 too.
  - openmpi=4.1
  - libabseil=20220623
  - cli11
  - nlohmann_json
  - xxhash
  - python=3.11
  - pip
