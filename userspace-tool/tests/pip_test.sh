#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# pip builds a wheel from a git URL and installs it. Nothing here opens /dev/kshelf.
# vm-kernels: host
top=$(realpath "$(dirname "$0")/../..")

pip() {
	CFLAGS=-O0 /usr/bin/python3 -m pip --isolated --no-cache-dir "$@" --no-index 2>&1
}

# The repository holds the tree as it is now, which need not be a checkout.
commit_the_tree() {
	local git=(git --git-dir "$PWD/repository" --work-tree "$top" -c user.name=test
		-c user.email=test@example.org -c commit.gpgsign=false)
	git init --quiet --bare repository && "${git[@]}" add --all &&
		"${git[@]}" commit --quiet --no-verify --message tree
}

test_a_wheel_from_a_git_url_installs_and_imports() {
	local output
	"$top/vm/packages" python
	commit_the_tree || fail 'there is no repository'
	output=$(pip wheel --no-build-isolation "git+file://$PWD/repository") || fail "$output"
	output=$(pip install --target site kshelf-*.whl) || fail "$output"
	assertEquals "$(<"$top/VERSION")" \
		"$(PYTHONPATH=site /usr/bin/python3 -S -c 'import kshelf; print(kshelf.__version__)')"
	assertTrue 'the types are missing' '[ -e site/kshelf/py.typed -a -e site/kshelf/_kshelf.pyi ]'
}

# shellcheck source=/dev/null
. shunit2
