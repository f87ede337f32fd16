# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Fills $root, the guest's file system. Sourced by vm/run.

# add PATH [DESTINATION]: a file or directory, by default into /work.
add() {
	local to=${2:-/work/$(basename "$1")}
	[ -e "$1" ] || die "cannot bring $1 into the VM: no such file"
	mkdir -p "${root:?}/$(dirname "$to")"
	cp -rLT --remove-destination --preserve=mode "$1" "$root/$to"
}

# add_program NAME: one of the host's programs, in place of busybox's if it has one.
add_program() {
	local path
	path=$(type -P "$1") || die "cannot bring $1 into the VM: it is not installed"
	add "$path" "/usr/bin/${1##*/}"
}

add_base() {
	mkdir -p "$root"/{dev,etc,out,proc,root,run,sys,tmp,usr/bin,work}
	chmod 755 "$root"
	chmod 1777 "$root"/{out,tmp,work}
	ln -s usr/bin "$root/bin"
	ln -s usr/bin "$root/sbin"
	add_program busybox
	busybox --install -s "$root/usr/bin"
	# busybox's own shell prefers its applets to anything on the PATH.
	add_program bash
	add /bin/sh /usr/bin/sh

	cat >"$root/etc/passwd" <<-END
		root:x:0:0::/root:/bin/sh
		alice:x:1001:1001::/tmp:/bin/sh
		bob:x:1002:1002::/tmp:/bin/sh
		outsider:x:1003:1003::/tmp:/bin/sh
		nobody:x:65534:65534::/tmp:/bin/sh
	END
	cat >"$root/etc/group" <<-END
		root:x:0:
		kshelf:x:900:alice,bob
		alice:x:1001:
		bob:x:1002:
		outsider:x:1003:
		nogroup:x:65534:
	END
	echo '127.0.0.1 localhost' >"$root/etc/hosts"
}

# Adds the shared libraries of everything that has been added, where ldd finds them.
add_libraries() {
	local library
	find "$root" -type f \( -perm -u+x -o -name '*.so*' \) -print0 |
		{ LD_LIBRARY_PATH=$root/usr/lib xargs -0 ldd 2>/dev/null || true; } |
		sed -n 's|^\t\(.* => \)\?\(/.*\) (0x.*|\2|p' | sort -u |
		while read -r library; do
			[[ $library != "$root"/* ]] || continue
			add "$library" "$library"
			# The guest has no ld.so.cache to lead to other directories.
			[[ $library == /lib* || $library == /usr/lib* ]] ||
				add "$library" "/usr/lib/${library##*/}"
		done
}

pack() {
	chmod -R go+rX "$root"
	(cd "$root" && find . -print0 | cpio --quiet -o -0 -H newc -R 0:0) >"$1"
}
