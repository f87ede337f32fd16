#!/bin/sh
# SPDX-License-Identifier: MIT
# Usage: rate-limit.sh KEY LIMIT WINDOW
#
# Succeeds at most LIMIT times for each KEY in a WINDOW, however many processes
# ask at once. Exits with 1 over the limit, and with 2 or 3 if it cannot count.
#
#   rate-limit.sh "$user" 5 10m && send-reset-mail "$user"
set -eu
if [ $# != 3 ]; then
	echo 'usage: rate-limit.sh KEY LIMIT WINDOW' >&2
	exit 2
fi

# Evicting a counter would forgive its key, so a full cache refuses instead.
kshelf cache create rate-limit --when-full reject
# The first call starts the window, and later ones leave its deadline alone.
count=$(kshelf cache incr --ttl "$3" -- rate-limit "$1")
[ "$count" -le "$2" ]
