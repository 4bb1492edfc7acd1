#!/usr/bin/env bash
# Tries the wheel of dist/ in a bare tree of another Debian release, which has only
# Python and pip: test-wheel.sh [RELEASE]. With PyTorch, the tree takes about 7 GB.

source "$(dirname "$0")/common.sh"
release=${1:-trixie}
tree=$PWD/build-wheel/$release

wheels=(dist/seqpar-*.whl)
if ((${#wheels[@]} != 1)) || [[ ! -e ${wheels[0]} ]]; then
  echo "error: dist/ must hold one wheel of seqpar; run scripts/wheel.sh" >&2
  exit 1
fi

install_packages debootstrap
if [[ ! -e $tree/ready ]]; then
  as_root rm -rf --one-file-system "$tree"
  as_root debootstrap --variant=minbase --include=python3-venv "$release" "$tree" \
    "$(list_sources bookworm | sed -n 1p)" >/dev/null
  # pip must trust what it trusts here.
  as_root cp /etc/ssl/certs/ca-certificates.crt "$tree/etc/ssl/certs"
  as_root cp /etc/hosts "$tree/etc"
  as_root touch "$tree/ready"
fi
as_root rm -rf "$tree/check"
as_root cp -r test/wheel "$tree/check"
as_root cp "${wheels[0]}" "$tree/check"

# The mounts end with the namespace.
mapfile -t settings < <(env | grep -E '^(PIP_|https?_proxy=)')
# shellcheck disable=SC2016
as_root unshare --mount sh -ec '
  mount -t proc proc "$0/proc"
  mount --rbind /sys "$0/sys"
  mount -t tmpfs tmpfs "$0/dev/shm"
  exec chroot "$0" env -i HOME=/root PATH=/usr/bin:/bin "$@" bash /check/check.sh
' "$tree" "${settings[@]}"
