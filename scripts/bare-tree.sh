# Makes a minimal system in a folder, and runs commands in it. A machine that has
# built seqpar would hide a step of installation that we forgot. Source this after common.sh.
# shellcheck shell=bash

# pip must trust what it trusts here, also after ca-certificates has been installed.
copy_network_settings() {
  as_root cp -rL --parents /etc/{hosts,resolv.conf} /etc/ssl/certs/ca-certificates.crt \
    /usr/local/share/ca-certificates "$1"
}

# make_bare_tree FOLDER RELEASE OPTIONS_OF_DEBOOTSTRAP...
make_bare_tree() {
  install_packages debootstrap
  as_root rm -rf --one-file-system "$1"
  mkdir -p "$(dirname "$1")"
  as_root debootstrap --variant=minbase "${@:3}" "$2" "$1" \
    "$(list_sources bookworm | sed -n 1p)" >/dev/null
  copy_network_settings "$1"
}

# make_manylinux_tree FOLDER
# The oldest system that a manylinux_2_28 wheel must run on: conda-forge's copy of RHEL 8's
# C library, the C++ library of its GCC, Python and a shell.
make_manylinux_tree() {
  if ! command -v micromamba >/dev/null; then
    echo "error: this tree is made of conda-forge's packages; install micromamba" >&2
    exit 1
  fi
  install_packages ca-certificates
  as_root rm -rf --one-file-system "$1"
  create_conda_environment "$1/old" --always-copy --no-deps \
    sysroot_linux-64=2.28 libgcc-ng=8.5 libstdcxx-ng=8.5
  create_conda_environment "$1/new" --always-copy --relocate-prefix /new \
    python=3.12 bash coreutils grep
  mv "$1"/old/*-conda-linux-gnu/sysroot/* "$1"
  cp "$1"/old/lib/{libgcc_s.so.1,libstdc++.so.6} "$1/new/lib/libz.so.1" "$1/lib64"
  # Python would lend these later ones to all that it loads.
  rm -f "$1"/new/lib/lib{gcc_s,gomp,stdc++}.so*
  ln -s new/bin "$1/bin"
  ln -s bash "$1/bin/sh"
  ln -s ../../bin/{bash,env} "$1/usr/bin"
  mkdir -p "$1"/{dev/pts,dev/shm,proc,root,sys,tmp}
  echo root:x:0:0::/root:/bin/bash >"$1/etc/passwd"
  as_root cp -a /dev/{null,random,urandom,zero} "$1/dev"
  copy_network_settings "$1"
}

# run_in_tree FOLDER COMMAND...
run_in_tree() {
  local settings
  mapfile -t settings < <(env | grep -E '^(HF_HUB_|PIP_|https?_proxy=|\w+_CA_BUNDLE=|SSL_CERT_)')
  # The mounts end with the namespace.
  # shellcheck disable=SC2016
  as_root unshare --mount sh -ec '
    mount --bind "$0" "$0"
    mount -t proc proc "$0/proc"
    mount --rbind /sys "$0/sys"
    mount -t devpts devpts "$0/dev/pts"
    mount -t tmpfs tmpfs "$0/dev/shm"
    exec chroot "$0" env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
  ' "$1" "${settings[@]}" "${@:2}"
}
