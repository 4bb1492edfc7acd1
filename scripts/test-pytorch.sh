#!/usr/bin/env bash
# Runs the package's tests on other versions of PyTorch, such as 2.11 2.14. By default
# they are the oldest and the newest that seqpar claims. PYTEST_ADDOPTS can choose tests.
# Each version comes from PyPI, as users have it, and keeps about 6 GB in build/pytorch.

source "$(dirname "$0")/common.sh"
(($#)) || set -- 2.10 2.16
for version in "$@"; do
  if [[ ! $version =~ ^[0-9]+\.[0-9]+(\.[0-9]+)?$ ]]; then
    echo "error: '$version' is not a version of PyTorch, such as 2.11" >&2
    exit 1
  fi
done

# Our arguments are versions, and not for CMake.
# shellcheck disable=SC2119
build_tests

# The native code does not depend on PyTorch, so one wheel serves all versions.
folder=build/pytorch
quietly=(--quiet --disable-pip-version-check)
rm -rf $folder/wheel
CMAKE_BUILD_PARALLEL_LEVEL=$(count_jobs) build/venv/bin/pip wheel "${quietly[@]}" \
  --no-build-isolation --no-deps --config-settings build-dir=build --wheel-dir $folder/wheel .

test_version() {
  local venv=$folder/$1
  local install=("$venv/bin/pip" install "${quietly[@]}" --root-user-action=ignore)
  build/venv/bin/python -m venv "$venv" &&
    "${install[@]}" "torch==$1.*" -r <(grep -v '^torch==' test/requirements.txt) &&
    "${install[@]}" --no-deps -r test/cuda/requirements.txt &&
    "${install[@]}" --no-deps --force-reinstall $folder/wheel/*.whl &&
    "$venv/bin/python" -B -m pytest -p no:cacheprovider test/python
}

failed=()
for version in "$@"; do
  echo "Testing on PyTorch $version"
  test_version "$version" || failed+=("$version")
done
if ((${#failed[@]})); then
  echo "error: failed on PyTorch ${failed[*]}" >&2
  exit 1
fi
echo "Passed on PyTorch $*"
