// SPDX-License-Identifier: GPL-2.0-only
/* Pushes and pops, whole jobs, and hand-overs, each checked against a model of the order. */
#include <sched.h>

#include "../peers/peer.h"

/* Enough low bits to tell apart priorities whose high bits are equal. */
#define SERIAL_BITS	25

/* The model: a binary heap on (priority, serial). A serial also names the entry's value. */
struct entry {
	int64_t priority;
	size_t serial;
};

static struct entry *heap;
static size_t heap_len, pushed;

static const struct row *row;
static const struct queue_peer *peer;
static void *queue, *return_queue;
static take_fn *take;
static size_t length, calls_per_entry;
static struct item *items;
static const char **expected;
static char *values, *out;

static bool before(struct entry a, struct entry b)
{
	return a.priority != b.priority ? a.priority < b.priority : a.serial < b.serial;
}

static void model_push(struct entry entry)
{
	size_t at = heap_len++;

	for (; at && before(entry, heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = entry;
}

static size_t model_pop(void)
{
	struct entry best = heap[0], last = heap[--heap_len];
	size_t at = 0;

	for (size_t child = 1; child < heap_len; at = child, child = 2 * at + 1) {
		if (child + 1 < heap_len && before(heap[child + 1], heap[child]))
			child++;
		if (!before(heap[child], last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return best.serial;
}

/* Distinct priorities drift upwards, as deadlines do, so pushes land all over the queue. */
static int64_t next_priority(void)
{
	if (row->priorities)
		return (int64_t)random_below(row->priorities);
	return (int64_t)((pushed + random_below(2 * row->entries + 1)) << SERIAL_BITS |
			 pushed % (1 << SERIAL_BITS));
}

static void make_items(struct item *made, size_t count)
{
	for (size_t i = 0; i < count; i++, pushed++) {
		made[i] = (struct item){ .value = value_of(pushed), .priority = next_priority() };
		model_push((struct entry){ made[i].priority, pushed });
	}
}

static void prepare_bursts(void)
{
	for (size_t start = 0; start < length; start += row->burst) {
		make_items(items + start, row->burst);
		for (size_t i = 0; i < row->burst; i++)
			expected[start + i] = value_of(model_pop());
	}
	/* Each in a buffer of its own, and not overlapping as value_of()'s do. */
	for (size_t i = 0; i < length; i++)
		items[i].value = memcpy(values + i * (row->value + GAP), items[i].value, row->value);
}

static size_t run_bursts(void)
{
	const size_t batch = row->batch, burst = row->burst, value = row->value;

	for (size_t start = 0; start < length; start += burst) {
		for (size_t i = start; i < start + burst; i += batch)
			peer->push(queue, items + i, batch);
		for (size_t i = start; i < start + burst; i += batch)
			take(queue, out + i * value, batch);
	}
	return length * calls_per_entry;
}

static void check_values(void)
{
	for (size_t i = 0; i < length; i++)
		require(!memcmp(out + i * row->value, expected[i], row->value));
}

static void measure_bursts(void)
{
	struct item fill[FILL_BATCH];

	while (pushed < row->entries) {
		size_t count = MIN(FILL_BATCH, row->entries - pushed);

		make_items(fill, count);
		peer->push(queue, fill, count);
	}
	measure(row, &(struct round){
		.prepare = prepare_bursts, .run = run_bursts, .check = check_values,
		.warm_ops = take == peer->pop ? 0 : peer->settles_after,
	});
}

static size_t run_handovers(void)
{
	for (size_t i = 0; i < length; i++) {
		peer->push(queue, items + i, 1);
		take(return_queue, out + i * row->value, 1);
	}
	return 2 * length;
}

/* Two processes pass an entry to and fro. */
static void measure_handovers(void)
{
	require(row->burst == 1);
	return_queue = peer->open(row);
	/* No wake-up preempts under this policy, so each is blocked when the other pushes. */
	must_sys(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }));
	if (!fork_child()) {
		move_to_cpu(row->cpus - 1);
		for (;;) {
			take(queue, out, 1);
			peer->push(return_queue, &(struct item){ .value = out }, 1);
		}
	}
	measure(row, &(struct round){
		.prepare = prepare_bursts, .run = run_handovers, .check = check_values,
	});
}

static take_fn *way_to_take(void)
{
	if (!strcmp(row->load, "push+pop"))
		return peer->pop;
	if (!strcmp(row->load, "job"))
		return peer->work;
	if (!strcmp(row->load, "job-piped"))
		return peer->work_piped;
	return !strcmp(row->load, "handover") ? peer->wait : NULL;
}

bool queue_load(const struct row *wanted)
{
	row = wanted;
	peer = find_queue_peer(row);
	take = peer ? way_to_take() : NULL;
	if (!take)
		return false;

	calls_per_entry = strcmp(row->load, "push+pop") ? 1 : 2;
	length = round_length(row);
	heap = allocate(row->entries + row->burst, sizeof(*heap));
	items = allocate(length, sizeof(*items));
	expected = allocate(length, sizeof(*expected));
	values = allocate(length, row->value + GAP);
	out = allocate(length, row->value);
	queue = peer->open(row);
	if (!strcmp(row->load, "handover"))
		measure_handovers();
	else if (row->cpus == 1)
		measure_bursts();
	else
		errx(1, "of the loads on a queue, only handover takes several CPUs");
	return true;
}
