# SPDX-License-Identifier: MIT
# Alerts on what `kshelf metrics` prints. Name this file under rule_files in prometheus.yml.
groups:
  - name: kshelf
    rules:
      - alert: KshelfQueueStalled
        expr: >
          kshelf_queue_entries{state="ready"} > 0
          unless ignoring (state)
          sum without (outcome) (rate(kshelf_queue_outcomes_total{outcome=~"done|popped"}[15m])) > 0
          unless ignoring (state) kshelf_queue_paused == 1
        for: 15m
        annotations:
          summary: "{{ $labels.owner }}/{{ $labels.name }} has jobs ready, and none is getting done"

      - alert: KshelfJobsDead
        expr: kshelf_queue_entries{state="dead"} > 0
        annotations:
          summary: "See why: kshelf queue list {{ $labels.owner }}/{{ $labels.name }} --state dead"

      - alert: KshelfJobsLost
        expr: increase(kshelf_queue_outcomes_total{outcome=~"expired|displaced"}[15m]) > 0
        annotations:
          summary: "Jobs of {{ $labels.owner }}/{{ $labels.name }} were {{ $labels.outcome }}"

      - alert: KshelfWritesRefused
        expr: increase(kshelf_refusals_total[15m]) > 0
        annotations:
          summary: "{{ $labels.owner }}/{{ $labels.name }} refuses writes at {{ $labels.cause }}"

      - alert: KshelfBudgetNearlyUsed
        expr: >
          sum without (name) (kshelf_memory_bytes{owner!="root"})
          / ignoring (owner) group_left kshelf_user_budget_bytes > 0.9
        for: 5m
        annotations:
          summary: "{{ $labels.owner }} has used {{ $value | humanizePercentage }} of user_bytes"

      - alert: KshelfNotRestored
        expr: kshelf_unrestored_files > 0
        for: 5m
        annotations:
          summary: "Saved objects wait in /var/lib/kshelf: see journalctl -u kshelf"

      - alert: KshelfMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*kshelf.prom"} > 300
        annotations:
          summary: "kshelf metrics fails or does not run: is the module loaded?"
