#!/usr/bin/env bash
# Usage: bootstrap.sh FOLDER [PACKAGE...]. Makes a bare Debian 12 in FOLDER, from the mirror that apt uses here.
set -euo pipefail
root=$1
shift
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' 'Component: main' | sed -n 1p)
eval "$(apt-config shell proxy Acquire::http::Proxy)"
[ -z "${proxy:-}" ] || export http_proxy=$proxy
packages=$(IFS=,; echo "systemd-sysv,udev,dbus,linux-image-cloud-amd64,$*")
rm -rf --one-file-system "$root.part"
# Its own mount namespace, so that an interrupted run leaves nothing mounted.
unshare --mount debootstrap --variant=minbase --include="$packages" bookworm "$root.part" "$mirror"
: >"$root.part/etc/apt/sources.list"
rm -f "$root.part"/var/cache/apt/archives/*.deb
mv "$root.part" "$root"
