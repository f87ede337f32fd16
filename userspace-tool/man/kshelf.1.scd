kshelf(1)

; SPDX-License-Identifier: GPL-2.0-only

# NAME

kshelf - use priority queues and TTL caches that live in the kernel

# SYNOPSIS

*kshelf* *queue*|*cache* _COMMAND_ _NAME_ [_ARGUMENT_...]

*kshelf* *memo*|*ls*|*stat*|*top*|*metrics*|*config*|*rm* [_ARGUMENT_...]

*kshelf* *dump*|*restore*|*service*|*upgrade*|*version* [_ARGUMENT_...]

# DESCRIPTION

The kshelf module keeps queues and caches for the processes of one host. They
last until they are removed or the host goes down; *kshelf.service* carries them
over an orderly reboot. Using them takes membership of group *kshelf*.

_NAME_ is one of your own objects, and _USER_/_NAME_ another user's. A name is 1
to 63 bytes of A-Z, a-z, 0-9, dot, underscore and hyphen, and does not start with
a hyphen or a dot. A key has 1 to 1024 bytes, and a value at most 1 MiB.

Options can come before or after operands. A negative number is an operand, and
*--* ends the options. Every command takes *--help*, which shows an example.

A duration _D_ is a number of seconds, *forever*, or numbers with the units ns,
us, ms, s, m (or min), h and d, as in *250ms*, *1.5s* or *1h30m*. A _SIZE_ is a
number of bytes, *unlimited*, or a number with K, M, G or T (or KiB and so on),
which are powers of 1024.

# QUEUES

Lower priority leaves first, and equal priorities leave in the order pushed. An
entry is *ready*, *delayed*, *reserved* or *dead*. Unless it is popped, its end
leaves a record: *done*, *expired*, *displaced*, *cancelled* or *flushed*.

*queue create* _NAME_ [_OPTION_...]
	Create a queue. See *QUEUE OPTIONS* and *OBJECT OPTIONS*.

*queue push* _NAME_ _VALUE_|*--stdin*|*--lines*|*--jsonl* [_OPTION_...]
	Add entries and print their ids, unless *--quiet*. What they displace is
	always reported on stderr. See *INPUT*.

	*--priority* _P_ is a signed 64-bit number, by default 0. The entry is not
	delivered before *--delay* _D_ or after *--ttl* _D_, which must be the longer;
	both count from the push. Each entry waits up to *--wait* _D_ for room or
	quota. With *--tenant* _T_, a number or a login name, the owner and root push
	for another tenant.

	*--key* _K_ gives the entry a key, and *--unique* makes its value the key.
	While an entry with that key is ready or delayed in the tenant, a push adds
	none. It prints that entry's id, stores the new value, keeps the better
	priority, and restarts the delay if it has one. Delivery frees the key.

*queue pop* _NAME_ [*--wait* _D_] [*--count* _N_|*--all*]
	Remove the best ready entries and print their values. *--wait* is the time
	for all of them together, and ends early if the queue is drained. An entry
	is removed only once it is written whole, so the stats count it as acked.
	It leaves no record.

*queue peek* _NAME_ [*--wait* _D_]
	Print the value that pop would, and leave it.

*queue work* _NAME_ [_OPTION_...] *--* _COMMAND_...
	Run _COMMAND_ on each entry. See *WORKERS*.

*queue status* _NAME_ _ID_
	Print the state of an entry or of its record. The status is 1 if there is
	neither. The right to push is enough to ask about your own tenant's entries.

*queue wait* _NAME_ [_ID_...] [*--timeout* _D_]
	Wait until each entry has ended or is dead, in the order given. Print the
	result of one that is done; of any other, say what happened, with status 1.
	The status is 3 for a result that had no room. With no _ID_, wait until
	nothing is ready, delayed or reserved. *--timeout* is the time for all
	together, and gives status 1.

*queue list* _NAME_ [*--state* _S_,...|*all*] [*--tenant* _T_]
	List the ready, delayed, reserved and dead entries, each in the order of
	delivery. Records are listed only when *--state* names them. Whatever ended
	undone keeps its value, and *queue push --jsonl* takes what *--json* prints.

*queue cancel* _NAME_ _ID_...
	Remove entries. The status is 1 if any is gone or reserved.

*queue reprioritize* _NAME_ _ID_ _P_
	Put an entry last among those of priority _P_. The status is as for cancel.

*queue retry* _NAME_ _ID_...|*--all*
	Make dead entries ready, with no attempts. *--all* says how many.

*queue quota* _NAME_ _TENANT_|*default* [_OPTION_...]
	Limit a tenant to *--entries* _N_, to *--bytes* _SIZE_, and to priorities no
	lower than *--best-priority* _P_. *--reset* first forgets what was set. What
	a tenant's quota does not set comes from the default quota. Without either,
	users other than the owner and root may use priority 0 or worse.

*queue pause* _NAME_, *queue resume* _NAME_
	Stop deliveries, or restart them. Pushes and running jobs go on.

*queue seal* _NAME_, *queue unseal* _NAME_
	Refuse pushes, or accept them again. A sealed queue with nothing ready,
	delayed or reserved is drained, and its consumers end.

*queue flush* _NAME_ [*--dead*]
	Drop all entries but the reserved, or only the dead.

# CACHES

*cache create* _NAME_ [*--persist*] [_OBJECT OPTIONS_]
	Create a cache. When it is full, expired entries go first. Then
	*--when-full evict*, the default, drops live ones, and *--when-full reject*
	refuses the write. With *--persist*, *kshelf.service* saves it at shutdown.

*cache set* _NAME_ _KEY_ _VALUE_|*--stdin* *--ttl* _D_ [_OPTION_...]
	Store a value, or with *--if-absent*, *--if-present* or *--if-version* _V_
	only on that condition. With *--keep-ttl* a present key keeps its deadline.
	*--json* prints the new version.

*cache get* _NAME_ _KEY_... [*--ttl* _D_]
	Print values. *--ttl* also gives the keys a new TTL. The status is 1 if any
	key is absent; of several, those are named on stderr.

*cache delete* _NAME_ _KEY_... [*--if-version* _V_]
	Remove keys. The status is 1 if any was absent or had another version.

*cache delete* _NAME_ *--prefix* _P_
	Remove the keys that start with _P_. The status is 1 if there was none.

*cache ttl* _NAME_ _KEY_
	Print the seconds left, rounded up, or *forever*.

*cache touch* _NAME_ _KEY_ *--ttl* _D_ [*--if-version* _V_]
	Give a key a new TTL.

*cache incr* _NAME_ _KEY_ *--ttl* _D_ [*--by* _N_]
	Add _N_, by default 1, to a decimal value and print the sum. An absent key
	starts at 0 and takes the TTL; a present one keeps its deadline.

*cache memo* _NAME_ _KEY_ *--ttl* _D_ [_OPTION_...] *--* _COMMAND_...
	Print the key's value, or run _COMMAND_ and cache its output. See *MEMO*.

*memo* *--ttl* _D_ [*--env* _NAME_]... [_OPTION_...] *--* _COMMAND_...
	The same in your cache *memo*, which is made if it is missing. The key is
	the words of _COMMAND_, the working directory, and each variable _NAME_.

*cache load* _NAME_ [*--ttl* _D_]
	Store the JSON Lines of standard input. See *INPUT*.

*cache list* _NAME_ [*--prefix* _P_]
	List entries, sorted by key.

*cache flush* _NAME_
	Drop all entries.

# EITHER KIND

*ls* [*--all*]
	List your objects, or all that you may open. *-o* takes the fields of *stat*.

*stat* _NAME_
	Show settings and counters, and a queue's tenants. *bytes* counts towards
	*--max-bytes*, and *memory* is the RAM that the object really takes.
	*waiting_consumers* is the idle workers. *refused_cgroup* and the like count
	refusals by the limit that they met, and are shown once they are not 0.

*top* [*--interval* _DURATION_] [*--count* _N_]
	Show the objects that you may open, the busiest first, with their backlog,
	their rates a second and their hit ratio. *-o* takes the fields of *stat* too.

*metrics*
	Print the counters of those objects in the text format of Prometheus.

*config* _NAME_ _OPTION_...
	Change *--capacity*, *--max-bytes*, *--when-full*, *--mode* or *--group*; a
	queue's *--max-attempts* or *--keep*; or a cache's *--persist* or
	*--no-persist*. Lowering a queue's limits drops nothing. Lowering a cache's
	evicts, or fails if its policy is reject.

*rm* _NAME_ [*--force*]
	Remove an object. A queue that holds entries takes *--force*.

*version*
	Show the versions of this tool and of the loaded module.

# SAVING OBJECTS

*dump* _NAME_|*--all* [*--file* _FILE_ [*--remove*]]
	Write objects with their settings, quotas, entries and records as JSON Lines.
	*--all* is your own objects, or for root everyone's. _FILE_ must not exist; it
	appears, private, once it is whole and synced. Until then calls that would
	change the objects wait, and they go on if the dump fails or is killed.
	*--remove* then removes the objects. Without *--file* the dump goes to
	standard output, and may miss what changes meanwhile.

*restore* [_FILE_] [*--skip-existing*]
	Create the objects of a dump, by default that on standard input. They appear
	only once the whole dump has proved good. If a name is taken, nothing is
	restored; *--skip-existing* names that object and restores the rest. Time
	since the dump counts against delays and TTLs. Reserved entries come back
	ready. Entries keep their ids, and no id or version is given again.

*service* *save*|*restore*
	What *kshelf.service* runs, as root. *save* moves every queue, and each cache
	that has *--persist*, to _/var/lib/kshelf/saved_. *restore* brings each file
	back once, or else moves it to _/var/lib/kshelf/failed_.

*upgrade*
	As root, replace the loaded module with the installed one, and keep every
	object. If a process holds a handle, name it and change nothing.

# QUEUE OPTIONS

*--when-full* *keep-best*|*replace*|*reject*
	With *keep-best*, the default, a queue at its *--capacity* displaces its worst
	entry for a better one, and a queue at its *--max-bytes* refuses the push.
	*replace* displaces at both limits, and *reject* at neither.

*--max-attempts* _N_
	The deliveries after which an entry is dead; by default 5, and 0 is unlimited.

*--keep* _D_
	How long the record of an entry lasts; by default 1h, and 0 keeps none.
	Records take at most an eighth of *--max-bytes*, and give way to pushes.

*--fair*
	Within a priority, tenants take turns. A full queue displaces from the tenant
	that has the most. Fixed at creation.

*--ageing* _D_
	Each _D_ of waiting counts as one better priority. Fixed at creation.

# OBJECT OPTIONS

Creating an object that exists changes nothing.

*--capacity* _N_
	The most entries; by default *unlimited*.

*--max-bytes* _SIZE_
	The most bytes of keys, values and their overhead. The default is the least
	of 64MiB, half the owner's budget, and half the memory limit of the creator's
	cgroup, which pays for the object.

*--mode* _OCTAL_, *--group* _GROUP_
	Who may read and write; by default 600 and the creator's group. Reading a
	queue consumes it.

*--owner* _USER_
	Create it for another user. Only root may.

*--exclusive*
	Fail if it exists.

# WORKERS

*queue work* gives each value to _COMMAND_ on standard input, or in place of each
argument that is exactly *{}*, never through a shell. *KSHELF_ID*, *KSHELF_TENANT*
and *KSHELF_ATTEMPT* are in the environment. Exit status 0 ends the entry. Any
other gives it back with that status, and with the end of the job's stderr as the
reason; death by a signal is 128 plus its number. If _COMMAND_ cannot be started,
the entry goes back untried and the worker stops. The worker ends once the queue
is drained, with status 1 if a job died. See also *SUPERVISION*.

*-j*, *--jobs* _N_
	Run up to _N_ jobs at a time; by default 1, and at most 4096. Their lines of
	output never mix.

*--drain*
	End once nothing is ready, delayed or reserved, even if the queue is not
	sealed, and print a summary. The status is 1 if any job died, expired or was
	displaced meanwhile, or if SIGTERM left some.

*--arg*
	Pass the value as the last argument. If values can start with a hyphen, put
	a *--* before it. A value that holds a NUL or is too long for an argument is
	dead at once, with status 126.

*--retry-delay* _D_
	The delay after the first failure; by default 1s. It doubles with each
	attempt, up to a day.

*--fatal* _STATUS_,...
	A job that fails with one of these is dead at once.

*--result*
	Keep a job's standard output as its result, for *queue wait*. That of a
	failure, and one that does not fit, is printed instead.

*--tag*
	Start each line of output with the job's id and value, and a tab after each.

# MEMO

If the key is absent, one caller runs _COMMAND_ and caches its standard output, and
the others wait for that. The command's stderr and status pass through. The output
of a failure, and output that does not fit, is printed and not cached. Those who
were waiting for a failure exit with its status. If the caller is interrupted or
killed, one of them takes over. A command that asks for its own key gets an error.
See also *SUPERVISION*.

*--wait* _D_
	Wait no longer for another caller's run; by default for ever.

*-f*, *--force*
	Run _COMMAND_ even if the key is present. Others get the old value until it
	succeeds.

# SUPERVISION

For *queue work* and both forms of *memo*, a command is its whole tree of
processes, which is gone before the entry or the claim passes to anyone else. Exit
status 0 is always a success, and the helpers that it leaves may live.

*--timeout* _D_
	End a command that has run for _D_. Its status is 124. 0, the default, is no
	timeout.

*--grace* _D_
	Ending a tree means SIGTERM for every process, and SIGKILL after _D_; by
	default 5s.

*--lease* _D_
	Ctrl-Z stops the command too. After _D_, by default 30s, it is killed
	without resuming, and another takes over. A command that runs has its lease
	renewed, even while its output is stalled.

SIGINT, SIGQUIT, SIGHUP and SIGTERM go on to the tree, which is ended if it
outlasts the grace period; a job's entry goes back untried. The exception is a
worker's first SIGTERM, on which it finishes the running jobs and takes no more.
SIGUSR1 and SIGUSR2 go on to the command's main process. If *kshelf* is killed, or
its output is closed, the tree is ended.

A command that stops for the terminal fails with status 149. Only *memo* in the
foreground lets its command use the terminal.

# INPUT

*--stdin*, *-*
	All of standard input is one value. After *--*, a hyphen is only a hyphen.

*--lines*
	Each line, ended by LF or CRLF, is a value. Blank lines and byte-order marks
	are skipped, and a NUL or a CR within a line is an error. With *-z* (*--null*),
	values end with NUL and are taken exactly.

*--jsonl*, *cache load*
	Each line is a JSON object with the fields that *--json* prints. A queue takes
	*value*, *priority*, *tenant*, *delay*, *ttl*, *key* and *unique*, and a cache *key*,
	*value* and *ttl*. Options give the defaults. A key or value that is not a string
	stands for its JSON text, as it was written. A field that *--json* never prints
	is an error.

A bad or refused record stops the input. The message gives its line, and how many
records went in before it. A record that a full queue refuses only as no better
than its own does not: the best remain, and the status is 3. If any entry was
displaced or refused, *queue push* ends with the counts.

# OUTPUT

One value is printed as its exact bytes, with a newline only on a terminal.
Several end with a newline each. Tables show control bytes as \\xNN.

*-z*, *--null*
	End each value with NUL. A list then prints a cache's keys or a queue's values
	exactly, or else the columns of *-o*.

*-o*, *--output* _LIST_
	Print these columns or JSON fields, or with a leading + add them. *--help*
	lists them.

*-n*, *--noheadings*
	Leave out the headings.

*--json*
	Print one JSON object a line. Numbers are exact and durations are in seconds.
	A key or value that is not UTF-8 goes in *key_base64* or *value_base64*.

# EXIT STATUS

*0*
	Yes.

*1*
	A plain no: the queue is empty, the key is absent, a condition is not met, a
	job is not done.

*2*
	An error, which includes a missing object.

*3*
	No room: the object is full, or a quota, a budget or memory is used up. The
	message names the limit.

*memo* and *cache memo* exit with the status of _COMMAND_, or with 124 after
*--timeout*, 125 for an error of their own, 126 if _COMMAND_ cannot be run and 127 if it is not found.

# EXAMPLES

Compress files, four at a time, and see which failed:

```
kshelf queue create jobs
find . -type f -print0 | kshelf queue push jobs --lines -z
kshelf queue work jobs --jobs 4 --drain --arg -- gzip
kshelf queue list jobs --state dead
```

Have a worker compute something, and wait for its answer:

```
kshelf queue create sums
kshelf queue work sums --result -- sha256sum &
kshelf queue wait sums "$(kshelf queue push sums - </etc/hosts)"
```

Measure a directory at most once in five minutes, however many ask:

```
kshelf cache create results
kshelf cache memo results usage --ttl 5m -- du -s /srv
```

# SEE ALSO

*libkshelf*(3), *kshelf*(4)
