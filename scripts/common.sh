# What the other scripts share. Sourcing this moves to the top of the checkout.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# create_conda_environment FOLDER ARGUMENTS...
create_conda_environment() {
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

update_package_lists() {
  # One unreachable repository need not be one that our packages come from.
  as_root apt-get update -qq || true
}

# Prints the address of each of apt's sources of a release.
# shellcheck disable=SC2016
list_sources() {
  apt-get indextargets --format '$(REPO_URI)' "Codename: $1" "Origin: Debian"
}

apt_knows_llvm() {
  apt-cache show llvm-22 &>/dev/null
}

# Debian 12 has LLVM 22 in its security archive alone, and a minimal system, such as
# debootstrap makes, does not list that. Mirrors keep it beside the main archive.
add_security_archive() {
  local mirror list=/etc/apt/sources.list.d/bookworm-security.list
  mirror=$(list_sources bookworm | sed -n 1p)
  if [[ $mirror && ! $(list_sources bookworm-security) && ! -e $list ]]; then
    echo "Adding Debian's security archive, which has LLVM 22, in $list"
    echo "deb ${mirror%/}-security bookworm-security main" | as_root tee $list >/dev/null
    update_package_lists
    apt_knows_llvm || as_root rm $list
  fi
  apt_knows_llvm && return
  echo "error: apt finds no LLVM 22; on Debian 12 it needs to reach a source of" \
    "bookworm-security, and for other systems see docs/building.md" >&2
  exit 1
}

# Installs those of the given Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "error: the scripts are for Debian 12; see docs/building.md" >&2
    exit 1
  fi
  local package missing=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0

  echo "Installing ${missing[*]}"
  update_package_lists
  apt_knows_llvm || add_security_archive
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

will_find_cuda() {
  PATH=${CUDA_HOME:-}/bin:${CUDA_PATH:-}/bin:$PATH:/usr/local/cuda/bin command -v nvcc >/dev/null
}

# Puts the headers of cuDNN's front end where CMake looks for them. The rest of its
# wheel is large and of no use to us. If this fails, CMake says what is lost.
install_cudnn_frontend() {
  local wanted=cmake/cudnn-frontend.txt folder=build/cudnn-frontend
  will_find_cuda && ! cmp --silent $wanted $folder/installed.txt || return 0
  install_packages python3-pip
  rm -rf $folder
  /usr/bin/python3 -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    --no-deps --no-compile --only-binary :all: --target $folder/wheel -r $wanted || return 0
  mv $folder/wheel/include $folder
  rm -r $folder/wheel
  cp $wanted $folder/installed.txt
}

# Installs what the tools need, and builds a preset. Further arguments go to CMake.
build() {
  # The manual builds its examples with CMake's default generator, which needs make.
  install_packages ca-certificates ccache cmake g++ make ninja-build python3 \
    libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools lld-22 libzstd-dev \
    zlib1g-dev libopenmpi-dev openmpi-bin libdnnl-dev libhwy-dev libcli11-dev \
    libabsl-dev libxxhash-dev nlohmann-json3-dev
  install_cudnn_frontend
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
    create_conda_environment "$PWD/build/venv" python=3.11 pip pytorch-cpu=2.13
  else
    /usr/bin/python3 -m venv build/venv
  fi
  build/venv/bin/pip install --quiet --disable-pip-version-check -r test/requirements.txt
}

# Adds what the tests of the CUDA back end need, if CMake will find a toolkit.
install_cuda_test_packages() {
  will_find_cuda || return 0
  install_packages libboost-context-dev
  build/venv/bin/pip install --quiet --disable-pip-version-check --no-deps \
    -r test/cuda/requirements.txt
}

# Installs what the tests need, and builds them. Arguments go to CMake.
build_tests() {
  install_packages iproute2 libgmock-dev libgtest-dev
  install_python_packages
  install_cuda_test_packages
  build test -DPython3_EXECUTABLE="$PWD/build/venv/bin/python" "$@"
}

# Installs our own package into build/venv, reusing what build/ has compiled.
install_seqpar_package() {
  CMAKE_BUILD_PARALLEL_LEVEL=$(count_jobs) build/venv/bin/pip install --quiet \
    --disable-pip-version-check --root-user-action=ignore --no-build-isolation --no-deps \
    --config-settings build-dir=build .
}
