#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: decide.sh TTL [ADDRESS...]
#
# Answers verdict.ko: drops each ADDRESS, passes the rest, and is asked again
# after TTL. A real policy would look the address up somewhere slow.
set -eu
ttl=${1:?usage: decide.sh TTL [ADDRESS...]}
shift

while source=$(kshelf queue pop sources --wait forever); do
	case " $* " in
	*" $source "*) verdict=drop ;;
	*) verdict=pass ;;
	esac
	kshelf cache set verdicts "$source" $verdict --ttl "$ttl"
	echo "$source $verdict"
done
