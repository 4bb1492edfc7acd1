# All that a build from source needs, on any x86-64 Linux. See docs/building.md.
name: seqpar
channels:
  - conda-forge
dependencies:
  - cli11
  - cmake>=3.25
  - gcc_linux-64=14
  - gxx_linux-64=14
  - libabseil
  - libhwy
  - lld=22.1
  - make
  - mlir=22.1
  - ninja
  - nlohmann_json
  - onednn=*=omp*
  - openmpi
  - pip
  - python>=3.11
  - sysroot_linux-64=2.28
  - xxhash
  # LLVM's CMake package names these.
  - zlib
  - zstd
