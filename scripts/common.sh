# What the other scripts share. Sourcing this moves to the top of the checkout.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs those of the given Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "error: the scripts are for Debian 12; see docs/building.md" >&2
    exit 1
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0

  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  # One unreachable repository need not be one that these packages come from.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Installs what the tools need, and builds a preset. Further arguments go to CMake.
build() {
  install_packages ca-certificates ccache cmake g++ ninja-build python3 \
    libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools lld-22 libzstd-dev \
    zlib1g-dev libopenmpi-dev openmpi-bin libdnnl-dev libhwy-dev libcli11-dev \
    libabsl-dev libxxhash-dev nlohmann-json3-dev
  # These let ccache work with a precompiled header, and across checkouts.
  export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
  export CCACHE_BASEDIR=$PWD
  cmake --preset "$1" --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:2}"
  cmake --build --preset "$1" --parallel "$(count_jobs)"
}

# One job for each core, as far as there are 2 GB of memory for each.
count_jobs() {
  local by_memory
  by_memory=$(awk '/^MemTotal:/ { print int($2 / 2000000) + 1 }' /proc/meminfo)
  echo $((by_memory < $(nproc) ? by_memory : $(nproc)))
}

# Puts the Python packages of the tests and the linters in build/venv.
install_python_packages() {
  install_packages ca-certificates python3-dev python3-venv
  if [[ -x build/venv/bin/torchrun ]]; then
    :
  elif command -v micromamba >/dev/null; then
    # PyPI's PyTorch brings several GB of CUDA's libraries.
    rm -rf build/venv
    micromamba create --quiet --yes --prefix "$PWD/build/venv" --override-channels \
      --channel conda-forge python=3.11 pip pytorch-cpu=2.13
  else
    /usr/bin/python3 -m venv build/venv
  fi
  build/venv/bin/pip install --quiet --disable-pip-version-check -r test/requirements.txt
}

# Adds what the tests of the CUDA back end need, if CMake will find a toolkit.
install_cuda_test_packages() {
  PATH=${CUDA_HOME:-}/bin:${CUDA_PATH:-}/bin:$PATH:/usr/local/cuda/bin command -v nvcc >/dev/null ||
    return 0
  install_packages libboost-context-dev
  build/venv/bin/pip install --quiet --disable-pip-version-check --no-deps \
    -r test/cuda/requirements.txt
}

# Installs our own package into build/venv, reusing what build/ has compiled.
install_seqpar_package() {
  CMAKE_BUILD_PARALLEL_LEVEL=$(count_jobs) build/venv/bin/pip install --quiet \
    --disable-pip-version-check --root-user-action=ignore --no-build-isolation --no-deps \
    --config-settings build-dir=build .
}
