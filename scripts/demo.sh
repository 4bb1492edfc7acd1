#!/usr/bin/env bash
# Installs what is missing, builds, and runs MiniMax-H3 on two ranks.

source "$(dirname "$0")/common.sh"
build default
/usr/bin/python3 examples/minimax-h3/demo.py build/bin
