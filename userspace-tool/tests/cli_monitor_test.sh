#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# stat, ls, metrics and top. make deb-test has promtool judge the metrics.
# vm-kernels: 6.12 custom
# vm-run: --program script --add examples/prometheus/kshelf.rules.yml
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

make_traffic() {
	ok kshelf queue create alice/jobs --capacity 3 --when-full reject
	ok kshelf queue push alice/jobs --lines --tenant 7 <<<$'a\nb'
	ok kshelf queue push alice/jobs c --tenant 7 --delay 1h
	run 3 kshelf queue push alice/jobs d --tenant 7
	ok kshelf queue pop alice/jobs
	ok kshelf cache create pages --persist
	ok kshelf cache set pages k v --ttl 1h
	ok kshelf cache get pages k
	run 1 kshelf cache get pages other
}

test_ls_takes_the_columns_of_stat() {
	local columns sizes name
	make_traffic
	shows 'pages - 1 true 0 jobs 1 - - 1' \
		kshelf ls --all -n -o name,delayed,hits,persist,refused_capacity
	ok kshelf stat alice/jobs -n -o memory,bytes
	read -r -a sizes <<<"$out"
	assertTrue "memory and bytes: $out" "((${sizes[0]} >= ${sizes[1]} / 2 && ${sizes[0]} > 0))"

	# -o can choose every field that is shown.
	for name in pages alice/jobs; do
		ok kshelf stat $name
		columns=$(sed '/^$/,$d; s/ .*//' <<<"$out")
		ok kshelf ls -o "${columns//$'\n'/,}"
	done
	assertContains "$columns" refused_capacity
	assertNotContains "$columns" refused_cgroup
}

test_metrics_have_the_counters() {
	local line jobs='owner="alice",name="jobs"' pages='owner="root",name="pages"'
	make_traffic
	ok kshelf metrics
	while read -r line; do
		[[ $out == *$'\n'"$line"$'\n'* ]] || fail "no line '$line'"
	done <<-END
		# TYPE kshelf_queue_entries gauge
		kshelf_queue_entries{$jobs,state="ready"} 1
		kshelf_queue_entries{$jobs,state="delayed"} 1
		# TYPE kshelf_queue_outcomes_total counter
		kshelf_queue_outcomes_total{$jobs,outcome="done"} 1
		kshelf_refusals_total{$jobs,cause="capacity"} 1
		kshelf_queue_tenant_refusals_total{$jobs,cause="full",tenant="7"} 1
		kshelf_queue_tenant_entries{$jobs,tenant="7"} 2
		kshelf_queue_paused{$jobs} 0
		kshelf_max_entries{$jobs} 3
		kshelf_max_entries{$pages} +Inf
		kshelf_cache_hits_total{$pages} 1
		kshelf_cache_misses_total{$pages} 1
		kshelf_user_budget_bytes $(</sys/module/kshelf/parameters/user_bytes)
	END
	[[ $out =~ oldest_age_seconds\{$jobs\}\ [0-9]{1,3}\.[0-9]{3} ]] || fail "no age: $out"
	ok as alice kshelf metrics
	assertNotContains "$out" pages
}

test_the_alerts_name_metrics_that_exist() {
	local name
	make_traffic
	mkdir -p /var/lib/kshelf
	ok kshelf metrics
	while read -r name; do
		assertContains "$name" "$out" "# TYPE $name "
	done < <(grep -o 'kshelf_[a-z_]*' /work/kshelf.rules.yml)
	rmdir /var/lib/kshelf
}

has_lines() {
	[ -s "$1" ]
}

test_top_shows_rates_since_the_last_update() {
	local top
	make_traffic
	shows 'jobs 1 0.0 - pages - 0.0 -' kshelf top --count 1 --interval 10ms -n -o name,ready,in_rate,hit_pct
	kshelf top --interval 200ms --json -o name,out_rate,hit_pct >frames &
	top=$!
	eventually has_lines frames
	ok kshelf cache get pages k
	eventually grep -qE '"pages","out_rate":[0-9.]*[1-9][0-9.]*,"hit_pct":100.0' frames
	run 1 kshelf cache get pages other
	eventually grep -q '"hit_pct":0.0' frames
	kill $top
	ends_with 143 $top
	refuses 2 'longer than 0' kshelf top --interval 0
}

test_top_fits_its_terminal() {
	make_traffic
	ok env SHELL=/bin/sh script -qec 'stty rows 4 cols 120; kshelf top --count 1 --interval 10ms' \
		/dev/null </dev/null
	assertContains "$out" 'Objects: 2'
	assertContains "$out" jobs
	assertNotContains "$out" pages
}

run_tests
