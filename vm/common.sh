# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# shellcheck disable=SC2034 # the variables are for the scripts that source this
# Sourced by the host's scripts.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(cd "$top" && realpath -m "${BUILD:-build}")
cache=${KSHELF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kshelf}
default_kernel=${KERNEL:-${VMLINUZ:+custom}}
default_kernel=${default_kernel:-6.12}
previous_release=bd5dba0
PATH=$PATH:/usr/sbin:/sbin
# With SMAP and SMEP, the kernel faults if it touches a user's page outside a user copy.
# Without RDRAND its generator stays unseeded, and rehashes its pool for each new slab.
emulated_cpu=qemu64,+smap,+smep,+rdrand

say() {
	printf '%s\n' "$*" >&2
}

die() {
	say "${0##*/}: $*"
	exit 2
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		sudo "$@"
	fi
}

# Holds the lock called $1 until the calling shell exits.
lock() {
	mkdir -p "$cache/locks"
	exec {lock_fd}>"$cache/locks/$1"
	flock "$lock_fd"
}

# quietly LOG COMMAND...: shows the command's output only if it fails.
quietly() {
	local log=$1
	shift
	"$@" >>"$log" 2>&1 && return
	tail -n 40 "$log" >&2
	die "failed: $*"
}

# unpack DIRECTORY PACKAGE...: gets the files of Debian packages without installing them.
unpack() {
	local into=$1 debs deb
	shift
	debs=$(mktemp -d)
	if ! (cd "$debs" && apt-get download "$@") >/dev/null 2>&1; then
		# The mirror drops a version as soon as the next one is out.
		as_root apt-get update -qq >&2
		(cd "$debs" && quietly log apt-get download "$@")
	fi
	for deb in "$debs"/*.deb; do
		dpkg -x "$deb" "$into"
	done
	rm -rf "$debs"
}

# Builds targets of the Makefile, one caller at a time.
make_targets() {
	mkdir -p "$build"
	env -u MAKEFLAGS -u V flock "$build/make.lock" \
		make -s -C "$top" -j"$(nproc)" "$@" >/dev/null
}
