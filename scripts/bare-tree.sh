# Makes a minimal Debian system in a folder, and runs commands in it. A machine that has
# built seqpar would hide a step of installation that we forgot. Source this after common.sh.
# shellcheck shell=bash

# make_bare_tree FOLDER RELEASE OPTIONS_OF_DEBOOTSTRAP...
make_bare_tree() {
  install_packages debootstrap
  as_root rm -rf --one-file-system "$1"
  mkdir -p "$(dirname "$1")"
  as_root debootstrap --variant=minbase "${@:3}" "$2" "$1" \
    "$(list_sources bookworm | sed -n 1p)" >/dev/null
  # pip must trust what it trusts here, also after ca-certificates has been installed.
  as_root cp -r --parents /etc/hosts /etc/ssl/certs/ca-certificates.crt \
    /usr/local/share/ca-certificates "$1"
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
