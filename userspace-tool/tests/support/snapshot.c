// SPDX-License-Identifier: GPL-2.0-only
/* A scene's state as text, so that a failed comparison shows what changed. */
#include "catalog.h"
#include "queues.h"

static char bytes[MAX_ITEMS * MAX_SCENE_VALUE];

/* A scene's keys and values are one letter repeated, or a short number. */
static void print_bytes(FILE *out, uint32_t offset, uint32_t len)
{
	const char *start = bytes + offset;

	if (len && !memcmp(start, start + 1, len - 1))
		fprintf(out, " %c*%u", *start, len);
	else
		fprintf(out, " '%.*s'", (int)len, start);
}

static struct kshelf_list new_walk(void)
{
	return (struct kshelf_list){
		.flags = KSHELF_LIST_VALUES, .buffer = KSHELF_PTR(bytes),
		.buffer_size = sizeof(bytes),
	};
}

static void print_entries(FILE *out, struct kshelf_queue *queue, bool numbers)
{
	struct kshelf_queue_item items[MAX_ITEMS];
	struct kshelf_list walk = new_walk();

	walk.states = ALL_STATES;
	while (!walk.done) {
		int count = kshelf_queue_list(queue, &walk, items, MAX_ITEMS);

		expect_within(count, 0, MAX_ITEMS);
		for (const struct kshelf_queue_item *item = items; item < items + count; item++) {
			fprintf(out, "\nstate %u priority %lld tenant %u attempts %u status %d",
				item->state, item->priority, item->tenant, item->attempts,
				item->status);
			fprintf(out, " due %llu ttl %llu failure %u flags %#x", item->due_ns / HOUR,
				item->ttl_ns / HOUR, item->failure, item->flags);
			print_bytes(out, item->offset, item->len);
			print_bytes(out, item->key_offset, item->key_len);
			print_bytes(out, item->note_offset, item->note_len);
			if (numbers)
				fprintf(out, " id %llu sequence %llu", item->id, item->sequence);
		}
	}
}

static void print_tenants(FILE *out, struct kshelf_queue *queue)
{
	struct kshelf_tenant_item items[MAX_ITEMS];
	struct kshelf_list walk = { 0 };

	while (!walk.done) {
		int count = kshelf_queue_tenants(queue, &walk, items, MAX_ITEMS);

		expect_within(count, 0, MAX_ITEMS);
		for (const struct kshelf_tenant_item *item = items; item < items + count; item++) {
			/* The others hold nothing but counters. */
			if (item->entries || item->bytes || item->quota.fields)
				fprintf(out, "\ntenant %u entries %llu bytes %llu quota %u",
					item->tenant, item->entries, item->bytes,
					item->quota.fields);
		}
	}
}

static void print_queue(FILE *out, struct kshelf_queue *queue, bool numbers)
{
	struct kshelf_queue_stats stats = queue_stats(queue);

	fprintf(out, "\nsealed %u entries %llu ready %llu bytes %llu pushed %llu quota %u",
		stats.sealed, stats.entries, stats.ready, stats.bytes, stats.pushed,
		stats.default_quota.fields);
	fprintf(out, " frozen %u advanced %d", stats.frozen, stats.last_id >= ADVANCED);
	fprintf(out, " paused %u records %llu", stats.paused, stats.records);
	print_entries(out, queue, numbers);
	print_tenants(out, queue);
}

static int compare_keys(const void *a, const void *b)
{
	const struct kshelf_cache_item *first = a, *second = b;

	return bytes[first->key_offset] - bytes[second->key_offset];
}

static void print_cache(FILE *out, struct kshelf_cache *cache, bool numbers)
{
	struct kshelf_cache_stats stats = cache_stats(cache);
	struct kshelf_cache_item items[MAX_ITEMS];
	struct kshelf_list walk = new_walk();
	int count = kshelf_cache_list(cache, &walk, items, MAX_ITEMS);

	/* So small a cache takes one step. */
	expect(count, stats.entries);
	fprintf(out, "\nbytes %llu claims %llu sets %llu", stats.bytes, stats.claims, stats.sets);
	fprintf(out, " frozen %u advanced %d", stats.frozen, stats.last_version >= ADVANCED);
	qsort(items, count, sizeof(*items), compare_keys);
	for (const struct kshelf_cache_item *item = items; item < items + count; item++) {
		fprintf(out, "\nttl %llu", item->ttl_ns / HOUR);
		print_bytes(out, item->key_offset, item->key_len);
		print_bytes(out, item->offset, item->len);
		if (numbers)
			fprintf(out, " version %llu", item->version);
	}
}

struct snapshot take_snapshot(struct scene *scene, bool numbers)
{
	struct kshelf_description about;
	struct snapshot snapshot;
	FILE *out = fmemopen(snapshot.text, sizeof(snapshot.text), "w");
	int ret = kshelf_describe(scene->admin, &about);

	fprintf(out, "describe %d", ret);
	if (scene->op->command == KSHELF_IOC_LINK)
		fprintf(out, " names %s", visible_names());
	if (scene->op->target == ON_DEVICE || scene->op->command == KSHELF_IOC_QUEUE_WATCH) {
		int free_fd = dup(scene->device);

		close(free_fd);
		fprintf(out, " names %s free fd %d", visible_names(), free_fd);
	}
	if (!ret) {
		fprintf(out, " capacity %llu bytes %llu policy %u attempts %u mode %o group %u",
			about.config.capacity, about.config.max_bytes, about.config.when_full,
			about.config.max_attempts, about.config.mode, about.config.group);
		if (about.kind == KSHELF_QUEUE)
			print_queue(out, kshelf_as_queue(scene->admin), numbers);
		else
			print_cache(out, kshelf_as_cache(scene->admin), numbers);
	}
	expect(fclose(out), 0);
	return snapshot;
}
