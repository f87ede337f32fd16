# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Completion for kshelf. Commands and options come from its --help, and names from the kernel.

# _kshelf_commands [GROUP]
_kshelf_commands() {
	"$tool" --help | sed -n "/^Commands:/,/^\$/s/^  ${1:+$1 }\([a-z]*\) .*/\1/p" | uniq
}

# _kshelf_names [KIND]: the caller's own by their names, and the others as USER/NAME.
_kshelf_names() {
	local uid owner name kind
	"$tool" ls --all -n -o UID,OWNER,NAME,KIND | while read -r uid owner name kind; do
		[[ -z $1 || $1 == "$kind" ]] || continue
		[[ $uid != "$EUID" ]] || echo "$name"
		[[ $uid == "$EUID" && $current != */* ]] || echo "$owner/$name"
	done
}

# _kshelf_list_items ITEM...: each after what the current word has up to its last comma or plus.
_kshelf_list_items() {
	printf '%s\n' "${@/#/"${current%"${current##*[,+]}"}"}"
}

# _kshelf_option_values OPTION GROUP
_kshelf_option_values() {
	local columns
	case $1 in
	--when-full)
		[[ $2 == cache ]] || printf '%s\n' keep-best replace
		[[ $2 == queue ]] || echo evict
		echo reject
		;;
	--state)
		_kshelf_list_items ready delayed reserved dead 'done' expired displaced cancelled flushed
		echo all
		;;
	--file) compgen -f -- "$current" ;;
	--env) compgen -e ;;
	--owner | --tenant) compgen -u ;;
	--group) compgen -g ;;
	--ttl | --wait | --keep) echo forever ;;
	-o | --output)
		read -r -d '' -a columns < <(sed -n '/^Columns:/,/^$/s/^  //p' <<<"$help")
		_kshelf_list_items "${columns[@]}"
		;;
	esac
}

_kshelf_takes_value() {
	[[ $1 =~ ^--?[a-z-]+$ && $help =~ \ $1(,\ --[a-z-]+)?\ [A-Z] ]]
}

_kshelf_candidates() {
	local group='' at=1 help command word option='' operands=0
	if ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} == queue || ${COMP_WORDS[1]} == cache ]]; then
		group=${COMP_WORDS[at++]}
	fi
	if ((COMP_CWORD == at)); then
		_kshelf_commands "$group"
		return
	fi
	command=${COMP_WORDS[at]}
	help=$("$tool" help ${group:+"$group"} "$command") || return

	for ((at++; at < COMP_CWORD; at++)); do
		word=${COMP_WORDS[at]}
		if [[ $option ]]; then
			[[ $word == = ]] || option=''
		elif [[ $word == -- ]]; then
			[[ $help != *'-- COMMAND'* ]] || ((at + 1 < COMP_CWORD)) || compgen -c -- "$current"
			return
		elif _kshelf_takes_value "$word"; then
			option=$word
		elif [[ $word != -* ]]; then
			operands=$((operands + 1))
		fi
	done

	if [[ $option ]]; then
		_kshelf_option_values "$option" "$group"
	elif [[ $current == -* ]]; then
		sed -n '/^Options:/,/^$/s/^ *\(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p' <<<"$help"
	elif ((operands == 0)) && [[ $command != create && ${help%%$'\n'*} == *NAME* ]]; then
		_kshelf_names "$group"
	elif ((operands == 0)) && [[ ${help%%$'\n'*} == *FILE* ]]; then
		compgen -f -- "$current"
	fi
}

_kshelf() {
	local tool=$1 current=$2 candidate
	COMPREPLY=()
	# Not compgen -W, which would expand what it is given.
	while read -r candidate; do
		[[ $candidate != "$current"* ]] || COMPREPLY+=("$candidate")
	done < <(_kshelf_candidates 2>/dev/null)
	# The shell then quotes the names of files, and ends those of directories with a slash.
	[[ $3 != --file && $3 != restore ]] || compopt -o filenames 2>/dev/null
}

complete -F _kshelf kshelf
