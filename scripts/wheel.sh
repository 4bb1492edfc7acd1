#!/usr/bin/env bash
# Writes a manylinux_2_28 wheel with the CUDA back end into dist/. It needs Debian 12
# and micromamba, and keeps all that it installs in build-wheel/.

source "$(dirname "$0")/common.sh"
work=$PWD/build-wheel
env=$work/env
mlir=22.1.0

if ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
  echo "error: the wheel is built on Debian 12, as in a container of debian:12" >&2
  exit 1
fi
if ! command -v micromamba >/dev/null; then
  echo "error: the wheel is built with conda-forge's compilers; install micromamba" >&2
  exit 1
fi

install_environments() {
  local wanted address package
  wanted=$(cat scripts/wheel.sh wheel/environment.yml wheel/requirements.txt \
    cmake/cudnn-frontend.txt | sha256sum)
  [[ -e $work/installed && $(<"$work/installed") == "$wanted" ]] && return
  echo "Installing the compilers and libraries into $work"
  rm -rf "$work"/{installed,env,abi3,backend,highway,oldest,llvm-libstdcxx}
  create_conda_environment "$env" --file wheel/environment.yml "llvmdev=$mlir" "lld=$mlir"
  create_conda_environment "$work/abi3" python=3.12 pip
  create_conda_environment "$work/oldest" --no-deps libgcc-ng=8.5 libstdcxx-ng=8.5
  create_conda_environment "$work/llvm-libstdcxx" --no-deps libstdcxx-devel_linux-64=14

  # We link the archives of MLIR, so its shared libraries are not installed, and CMake
  # must not look for them.
  address=$(micromamba search --json --override-channels --channel conda-forge "mlir=$mlir" |
    "$env/bin/python" -c 'import json, sys; print(json.load(sys.stdin)["result"]["pkgs"][0]["url"])')
  micromamba install --quiet --yes --prefix "$env" "$address"
  sed -i /_cmake_import_check_targets/d "$env/lib/cmake/mlir/MLIRTargets-release.cmake"

  # As in Red Hat's toolsets, we link with the oldest libstdc++ that must run the
  # wheel, and take what that lacks from the compiler's archive.
  rm "$work/oldest/lib/libstdc++.so"
  echo "INPUT(libstdc++.so.6 \"$("$CXX" -print-file-name=libstdc++.a)\")" \
    >"$work/oldest/lib/libstdc++.so"

  # conda-forge's Highway needs a later libgcc, and Debian 12's does not.
  update_package_lists
  mkdir "$work/highway"
  (cd "$work/highway" && apt-get download -qq libhwy1/bookworm libhwy-dev/bookworm)
  for package in "$work"/highway/*.deb; do dpkg --extract "$package" "$work/highway"; done

  "$env/bin/pip" install --quiet --no-deps -r wheel/requirements.txt -r cmake/cudnn-frontend.txt
  "$env/bin/pip" install --quiet auditwheel wheel
  # With a copy for each Python, the second would build everything again.
  "$env/bin/pip" install --quiet --target "$PYTHONPATH" nanobind scikit-build-core
  echo "$wanted" >"$work/installed"
}

# build_wheel ENVIRONMENT ARGUMENTS...
build_wheel() {
  local libstdcxx=("$work"/llvm-libstdcxx/lib/gcc/*/*/)
  rm -rf "$work/$1.wheel"
  "$work/$1/bin/pip" wheel --verbose --no-build-isolation --no-deps --wheel-dir "$work/$1.wheel" \
    -C build-dir="$work/build" -C cmake.define.SEQPAR_BUNDLE_LLVM=ON \
    -C cmake.define.SEQPAR_CUDA=ON -C cmake.define.MLIR_DIR="$env/lib/cmake/mlir" \
    -C cmake.define.hwy_DIR="$work/highway/usr/lib/x86_64-linux-gnu/cmake/hwy" \
    -C cmake.define.SEQPAR_LLVM_LIBSTDCXX_DIR="${libstdcxx[0]}" "${@:2}" .
}

unset CFLAGS CPPFLAGS CXXFLAGS CUDA_HOME CUDA_PATH LD_LIBRARY_PATH
export PATH=$env/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
export CC=$env/bin/x86_64-conda-linux-gnu-gcc CXX=$env/bin/x86_64-conda-linux-gnu-g++
export NVCC_CCBIN=$CXX CMAKE_PREFIX_PATH=$env PYTHONPATH=$work/backend
export LDFLAGS="-L$work/oldest/lib -Wl,--exclude-libs,libstdc++.a,--as-needed,--allow-shlib-undefined"
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(count_jobs)}

install_environments
# Python 3.11 needs an extension module of its own. One serves all later versions.
build_wheel env
build_wheel abi3 -C wheel.py-api=cp312
"$env/bin/python" wheel/assemble.py "$work"/{env,abi3}.wheel/*.whl dist
