# shellcheck shell=bash
# What the scripts that set up another system share. They need root.

((EUID == 0)) || { echo "This sets up another system in a folder, which takes root." >&2; exit 1; }

# Makes a minimal system of Debian or Ubuntu, unless the folder has one. The system trusts the same certificates, and
# asks the same name servers, as this machine.
#
# Usage: bootstrap SUITE FOLDER
bootstrap() {
  local suite=$1 tree=$2 options=() script=$1
  [[ ! -e $tree/.complete ]] || return 0
  install_packages debootstrap
  # Every Ubuntu is made by the script of this old one, and much of what Dagward needs is in its universe.
  [[ $suite != noble ]] || script=gutsy options=("--components=main,universe")
  say "Making a minimal $suite in $tree/"
  mkdir -p "$tree"
  debootstrap --force-check-gpg --variant=minbase "${options[@]}" "$suite" "$tree" "" "$script" > "$tree.log" ||
    { tail -n 3 "$tree.log" >&2; return 1; }
  mkdir -p "$tree/usr/local/share"
  cp -r /usr/local/share/ca-certificates "$tree/usr/local/share/"
  cp -L /etc/hosts /etc/resolv.conf "$tree/etc/"
  # No service may start while its package is installed from outside.
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$tree/usr/sbin/policy-rc.d"
  touch "$tree/.complete"
}

# Runs shell code with the folder as its root. Its mounts and processes end with it.
#
# Usage: inside FOLDER CODE
inside() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child --propagation private bash -ec '
    mount --bind "$0" "$0"; cd "$0"
    mount -t proc proc proc; mount --rbind /sys sys; mount --rbind /dev dev; mount -t tmpfs -o mode=755 run run
    pivot_root . mnt; cd /; umount --lazy /mnt
    env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive \
      NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt bash -euo pipefail -c "$1"' "$(realpath "$1")" "$2"
}
