#!/usr/bin/env bash
# Runs the runtime's tests under AddressSanitizer and UBSan.

source "$(dirname "$0")/common.sh"
install_packages libgmock-dev libgtest-dev
build sanitize
ctest --preset sanitize
