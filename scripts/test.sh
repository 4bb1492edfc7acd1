#!/usr/bin/env bash
# Installs what is missing, builds, and runs all tests but those of test-long.sh.
# Arguments go to CMake.

source "$(dirname "$0")/common.sh"
build_tests "$@"
install_seqpar_package

status=0
rm -rf build/test/results
mkdir -p build/test/results
ctest --preset test --parallel "$(count_jobs)" || status=1
build/venv/bin/python scripts/count_tests.py build/test/results || status=1
exit $status
