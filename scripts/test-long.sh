#!/usr/bin/env bash
# Runs the tests that are marked `long`, which scripts/test.sh leaves out. Arguments go
# to CMake.

source "$(dirname "$0")/common.sh"
build_tests "$@"
install_seqpar_package
build/venv/bin/python -B -m pytest -p no:cacheprovider -m long
