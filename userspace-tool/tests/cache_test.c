// SPDX-License-Identifier: GPL-2.0-only
/* A cache's values, conditions, counters, capacity and listing. */
#include "support/objects.h"
#include "support/pattern.h"

#define COST(key_len, len) (KSHELF_CACHE_OVERHEAD + (key_len) + (len))

static int set_number(struct kshelf_cache *cache, unsigned int key)
{
	return kshelf_cache_set(cache, &key, sizeof(key), "v", 1, HOUR);
}

static bool has_number(struct kshelf_cache *cache, unsigned int key)
{
	char value;

	return kshelf_cache_get(cache, &key, sizeof(key), &value, 1) == 1;
}

static void set_get_and_delete_are_counted(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_cache_stats stats;

	expect_text(get(cache, "k"), "ENOENT");
	set(cache, "k", "one", HOUR);
	set(cache, "k", "two", KSHELF_FOREVER);
	expect_text(get(cache, "k"), "two");
	expect(look_up(cache, "k").ttl_ns, KSHELF_FOREVER);
	expect(kshelf_cache_delete(cache, "k", 1), 0);
	expect(kshelf_cache_delete(cache, "k", 1), -ENOENT);
	stats = cache_stats(cache);
	expect(stats.hits, 2);
	expect(stats.misses, 1);
	expect(stats.sets, 2);
	expect(stats.deletes, 1);
	expect(stats.entries + stats.bytes + stats.expired + stats.evicted, 0);
}

static void values_of_every_size_come_back_exactly(void **state)
{
	static const size_t sizes[] = { VALUE_SIZES };
	char *in = new_pages(KSHELF_MAX_VALUE + PAGE), *out = new_pages(KSHELF_MAX_VALUE);
	struct kshelf_cache *cache = new_cache(NULL);

	fill_pattern(in, KSHELF_MAX_VALUE + PAGE, 2);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i / 2], key_len = i % 2 ? KSHELF_MAX_KEY : 3;
		char *buf = out + KSHELF_MAX_VALUE - len;

		set_case("%zu bytes under a key of %zu", len, key_len);
		expect(kshelf_cache_set(cache, in, key_len, in + i, len, HOUR), 0);
		expect(cache_stats(cache).bytes, COST(key_len, len));
		expect(kshelf_cache_get(cache, in, key_len, buf, len), len);
		expect_bytes(buf, in + i, len);
		expect(kshelf_cache_delete(cache, in, key_len), 0);
	}
}

static void every_byte_of_a_key_counts(void **state)
{
	static const size_t lens[] = { 1, 2, 7, 8, 9, 15, 16, 17, 63, 64, 65, 128, 129, 255, 256,
				       257, 1023, KSHELF_MAX_KEY };
	struct kshelf_cache *cache = new_cache(NULL);
	char *end = (char *)new_pages(PAGE) + PAGE;
	size_t value;

	for (size_t i = 0; i < ARRAY_SIZE(lens); i++)
		expect(kshelf_cache_set(cache, end - lens[i], lens[i], &i, sizeof(i), HOUR), 0);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(lens); i++) {
		size_t len = lens[i / 2];

		set_case("%zu bytes", len);
		end[-1] = (char)(i % 2);
		value = SIZE_MAX;
		kshelf_cache_get(cache, end - len, len, &value, sizeof(value));
		expect(value, i % 2 ? SIZE_MAX : i / 2);
	}
}

static void a_short_buffer_is_told_the_size(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_cache_reply reply;
	char buf[4];
	struct kshelf_io io = { .buf = buf, .size = sizeof(buf) };

	set(cache, "k", "value", HOUR);
	expect(cache_io(cache, &reply, &io, GET, KEY("k")), -EMSGSIZE);
	expect(reply.outcome.len, 5);
	expect(cache_io(cache, &reply, &io, GET_TOUCH, KEY("k"), .ttl_ns = 0), -EMSGSIZE);
	expect(reply.outcome.len, 5);
	expect(look_up(cache, "k").outcome.len, 5);
}

static int set_if(struct kshelf_cache *cache, const char *value, uint16_t flags, uint64_t version)
{
	return (int)cache_do(cache, NULL, SET, KEY("k"), VALUE(value), .ttl_ns = HOUR,
			     .flags = flags, .version = version);
}

static void conditions_guard_a_write(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t old, new;

	expect(set_if(cache, "no", KSHELF_IF_PRESENT, 0), -ENOENT);
	expect(set_if(cache, "no", KSHELF_IF_VERSION, 1), -ENOENT);
	expect(set_if(cache, "a", KSHELF_IF_ABSENT, 0), 0);
	expect(set_if(cache, "no", KSHELF_IF_ABSENT, 0), -EEXIST);
	expect(set_if(cache, "b", KSHELF_IF_PRESENT, 0), 0);
	old = look_up(cache, "k").version;
	expect(set_if(cache, "c", KSHELF_IF_VERSION, old), 0);
	new = look_up(cache, "k").version;
	expect(set_if(cache, "no", KSHELF_IF_VERSION, old), -ESTALE);
	expect(cache_do(cache, NULL, TOUCH, KEY("k"), .flags = KSHELF_IF_VERSION, .version = old),
	       -ESTALE);
	expect(cache_do(cache, NULL, DELETE, KEY("k"), .flags = KSHELF_IF_VERSION, .version = old),
	       -ESTALE);
	expect_text(get(cache, "k"), "c");
	expect(cache_do(cache, NULL, DELETE, KEY("k"), .flags = KSHELF_IF_VERSION, .version = new),
	       0);
	expect_text(get(cache, "k"), "ENOENT");
}

static void versions_never_repeat(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_cache_reply replies[6];

	for (size_t i = 0; i < ARRAY_SIZE(replies); i++) {
		expect(cache_do(cache, &replies[i], SET, KEY("k"), .ttl_ns = HOUR), 0);
		expect(look_up(cache, "k").version, replies[i].version);
		expect_true(replies[i].version);
		for (size_t earlier = 0; earlier < i; earlier++)
			expect_true(replies[earlier].version != replies[i].version);
		if (i % 3 == 1)
			expect(kshelf_cache_delete(cache, "k", 1), 0);
		if (i % 3 == 2)
			expect(kshelf_flush(object_of(cache), 0, NULL), 0);
	}
}

static void incr_adds_or_changes_nothing(void **state)
{
	static const struct {
		const char *before;
		int64_t delta;
		int error;
		const char *after;
	} rows[] = {
		{ "9", 1, 0, "10" },
		{ "10", -11, 0, "-1" },
		{ "9223372036854775806", 1, 0, "9223372036854775807" },
		{ "0", INT64_MIN, 0, "-9223372036854775808" },
		{ "-9223372036854775808", INT64_MAX, 0, "-1" },
		{ "9223372036854775807", 1, -EOVERFLOW, NULL },
		{ "-9223372036854775808", -1, -EOVERFLOW, NULL },
		{ "9223372036854775808", -1, -EDOM, NULL },
		{ "", 1, -EDOM, NULL },
		{ "-", 1, -EDOM, NULL },
		{ "1x", 1, -EDOM, NULL },
		{ "0x10", 1, -EDOM, NULL },
		{ "1.5", 1, -EDOM, NULL },
	};
	struct kshelf_cache *cache = new_cache(NULL);
	int64_t sum;

	expect(kshelf_cache_incr(cache, "k", 1, -5, HOUR, &sum), 0);
	expect(sum, -5);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		set_case("\"%s\"", rows[i].before);
		set(cache, "k", rows[i].before, HOUR);
		expect(kshelf_cache_incr(cache, "k", 1, rows[i].delta, HOUR, &sum), rows[i].error);
		expect_text(get(cache, "k"), rows[i].after ?: rows[i].before);
		if (rows[i].after)
			expect(sum, strtoll(rows[i].after, NULL, 10));
	}
	expect(kshelf_cache_set(cache, "k", 1, "1\0002", 3, HOUR), 0);
	expect(kshelf_cache_incr(cache, "k", 1, 1, HOUR, NULL), -EDOM);
}

static void racing_increments_all_count(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	pid_t adders[3];

	for (size_t i = 0; i < ARRAY_SIZE(adders); i++) {
		in_child(adders[i]) {
			for (int n = 0; n < 400; n++)
				expect(kshelf_cache_incr(cache, "k", 1, 1, HOUR, NULL), 0);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(adders); i++)
		join(adders[i]);
	expect_text(get(cache, "k"), "1200");
}

static void capacity_is_exact(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	int present = 0;

	set_capacity(cache, 256);
	for (unsigned int key = 0; key < 256; key++)
		expect(set_number(cache, key), 0);
	expect(cache_stats(cache).evicted, 0);
	expect(set_number(cache, 256), 0);
	expect(cache_stats(cache).evicted, 1);
	for (unsigned int key = 0; key < 256; key++)
		present += has_number(cache, key);
	expect(present, 255);
	expect_true(has_number(cache, 256));
}

static void an_overwrite_evicts_nothing(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);

	set_capacity(cache, 2);
	set_max_bytes(cache, 2 * COST(1, 1));
	set(cache, "a", "1", HOUR);
	set(cache, "b", "1", HOUR);
	set(cache, "a", "2", HOUR);
	expect(kshelf_cache_incr(cache, "b", 1, 1, HOUR, NULL), 0);
	set_reject(cache);
	set(cache, "b", "3", HOUR);
	expect(cache_stats(cache).evicted, 0);
	expect_text(listed_keys(cache, ""), "a b");
}

static void a_failed_write_keeps_the_old_value(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	char *big = new_pages(KSHELF_MAX_VALUE + PAGE), *end = big + KSHELF_MAX_VALUE + PAGE;
	struct kshelf_cache_reply reply;

	set_max_bytes(cache, COST(1, 3 * PAGE));
	set(cache, "k", "a", HOUR);
	set(cache, "other", "b", HOUR);
	expect(kshelf_cache_set(cache, "k", 1, big, KSHELF_MAX_VALUE + 1, HOUR), -EMSGSIZE);
	expect(cache_do(cache, &reply, SET, KEY("k"), .value = KSHELF_PTR(big),
			.len = 3 * PAGE + 1, .ttl_ns = HOUR), -EMSGSIZE);
	expect(reply.outcome.limit, KSHELF_LIMIT_MAX_BYTES);
	expect(kshelf_cache_set(cache, "k", 1, end - 3 * PAGE + 1, 3 * PAGE, HOUR), -EFAULT);
	expect(cache_do(cache, NULL, SET, KEY("k"), .value = KSHELF_PTR(big), .len = 3 * PAGE,
			.ttl_ns = HOUR, .flags = KSHELF_IF_ABSENT), -EEXIST);
	expect_text(get(cache, "k"), "a");
	expect_text(get(cache, "other"), "b");
	expect(cache_stats(cache).evicted, 0);
}

static void mixed_sizes_strand_no_memory(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	char *big = new_pages(KSHELF_MAX_VALUE);

	set_max_bytes(cache, COST(1, KSHELF_MAX_VALUE));
	set_reject(cache);
	expect(kshelf_cache_set(cache, "k", 1, big, KSHELF_MAX_VALUE, HOUR), 0);
	set(cache, "k", "small", HOUR);
	expect(cache_stats(cache).bytes, COST(1, 5));
	expect(kshelf_cache_set(cache, "k", 1, big, KSHELF_MAX_VALUE, HOUR), 0);
	expect(kshelf_cache_delete(cache, "k", 1), 0);
	expect(cache_stats(cache).bytes, 0);
}

static void a_large_value_evicts_no_more_than_it_needs(void **state)
{
	const size_t each = COST(sizeof(int), 1), len = 200 * each - COST(1, 0);
	struct kshelf_cache *cache = new_cache(NULL);

	set_max_bytes(cache, 300 * each);
	for (unsigned int key = 0; key < 300; key++)
		expect(set_number(cache, key), 0);
	expect(kshelf_cache_set(cache, "k", 1, new_pages(len), len, HOUR), 0);
	expect(cache_stats(cache).evicted, 200);
	expect(cache_stats(cache).bytes, 300 * each);
}

static void lowering_a_limit_evicts_or_is_rejected(void **state)
{
	struct kshelf_config lower = { .fields = KSHELF_SET_CAPACITY, .capacity = 9 };
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_cache_reply reply;
	unsigned int limit;

	for (unsigned int key = 0; key < 200; key++)
		expect(set_number(cache, key), 0);
	set_capacity(cache, 10);
	expect(cache_stats(cache).evicted, 190);
	set_reject(cache);
	expect(kshelf_configure(object_of(cache), &lower, &limit), -ENOSPC);
	expect(limit, KSHELF_LIMIT_CAPACITY);
	expect(describe(object_of(cache)).config.capacity, 10);
	expect(cache_do(cache, &reply, SET, KEY("new"), .ttl_ns = HOUR), -ENOSPC);
	expect(reply.outcome.limit, KSHELF_LIMIT_CAPACITY);
	expect(kshelf_cache_incr(cache, "new", 3, 1, HOUR, NULL), -ENOSPC);
	expect(cache_stats(cache).refused, 2);
	expect(cache_stats(cache).refusals[KSHELF_LIMIT_CAPACITY], 2);
	expect(cache_stats(cache).entries, 10);
}

static void no_value_outlives_a_flush(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t count;

	for (unsigned int key = 0; key < 200; key++)
		expect(set_number(cache, key), 0);
	set(cache, "k", "old", KSHELF_FOREVER);
	expect(kshelf_flush(object_of(cache), 0, &count), 0);
	expect_text(get(cache, "k"), "ENOENT");
	set(cache, "k", "new", HOUR);
	expect_text(get(cache, "k"), "new");
	expect(count, 201);
	expect(cache_stats(cache).flushed, 201);
	expect_text(listed_keys(cache, ""), "k");
}

static void a_listing_filters_by_prefix_and_gives_values(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_cache_item item;
	char buf[16];
	struct kshelf_list walk = {
		.flags = KSHELF_LIST_VALUES, .buffer = KSHELF_PTR(buf), .buffer_size = 1,
		.prefix = KSHELF_PTR("b"), .prefix_len = 1,
	};
	int ret;

	set(cache, "a", "", HOUR);
	set(cache, "ab", "", HOUR);
	set(cache, "abc", "", HOUR);
	set(cache, "bab", "value", HOUR);
	expect_text(listed_keys(cache, "ab"), "ab abc");
	expect_text(listed_keys(cache, "abcd"), "");
	await((ret = kshelf_cache_list(cache, &walk, &item, 1)) != 0);
	expect(ret, -EMSGSIZE);
	expect(walk.needed, 8);
	walk.buffer_size = walk.needed;
	await((ret = kshelf_cache_list(cache, &walk, &item, 1)) != 0);
	expect(ret, 1);
	expect_bytes(buf + item.key_offset, "bab", 3);
	expect_bytes(buf + item.offset, "value", 5);
	expect(cache_stats(cache).hits, 0);
	expect(item.version, look_up(cache, "bab").version);
	expect_within(item.ttl_ns, HOUR / 2, HOUR);
}

static void a_listing_ends_while_keys_come_and_go(void **state)
{
	enum { COUNT = 200 };
	struct kshelf_cache *cache = new_cache(NULL);
	unsigned int keys[8], next = COUNT;
	struct kshelf_list walk = { .buffer = KSHELF_PTR(keys), .buffer_size = sizeof(keys) };
	struct kshelf_cache_item items[ARRAY_SIZE(keys)];
	int seen[COUNT] = { 0 };

	for (unsigned int key = 0; key < COUNT; key++)
		expect(set_number(cache, key), 0);
	for (int steps = 0; !walk.done; steps++) {
		int count = kshelf_cache_list(cache, &walk, items, ARRAY_SIZE(items));
		unsigned int key;

		expect_true(count >= 0 && steps < 10 * COUNT);
		for (int i = 0; i < count; i++) {
			memcpy(&key, (char *)keys + items[i].key_offset, sizeof(key));
			if (key < COUNT)
				seen[key]++;
		}
		if (count)
			expect(kshelf_cache_delete(cache, &key, sizeof(key)), 0);
		/* More than a step lists, and enough to make the table grow. */
		for (size_t i = 0; i < 2 * ARRAY_SIZE(items); i++)
			expect(set_number(cache, next++), 0);
	}
	for (int key = 0; key < COUNT; key++)
		expect(seen[key], 1);
}

static void get_and_touch_gets_through_beside_busy_writers(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	const int rounds = 300;
	pid_t writer;

	set(cache, "n", "0", HOUR);
	in_child(writer) {
		for (;;)
			expect(kshelf_cache_incr(cache, "n", 1, 1, HOUR, NULL), 0);
	}
	await(cache_stats(cache).sets > 1);
	for (int round = 0; round < rounds; round++) {
		uint64_t ttl = round % 2 ? HOUR : KSHELF_FOREVER;
		struct kshelf_cache_reply reply;
		char sum[32] = "";
		struct kshelf_io io = { .buf = sum, .size = sizeof(sum) };

		expect_true(cache_io(cache, &reply, &io, GET_TOUCH, KEY("n"), .ttl_ns = ttl) > 0);
		expect(strtoll(sum, NULL, 10) + 1, reply.version);
		expect(look_up(cache, "n").ttl_ns == KSHELF_FOREVER, ttl == KSHELF_FOREVER);
	}
	kill_child(writer);
	expect(cache_stats(cache).hits, 2L * rounds);
}

/* Lists one numbered key, or returns false at the end of the walk. */
static bool next_number(struct kshelf_cache *cache, struct kshelf_list *walk, unsigned int *key)
{
	struct kshelf_cache_item item;
	int count = 0;

	walk->buffer = KSHELF_PTR(key);
	walk->buffer_size = sizeof(*key);
	while (!count && !walk->done)
		count = kshelf_cache_list(cache, walk, &item, 1);
	expect_within(count, 0, 1);
	return count;
}

static void a_listing_sees_lasting_keys_once_as_the_table_grows_and_shrinks(void **state)
{
	enum { LASTING = 60, CROWD = 3000, STEPS_A_TURN = 10 };
	struct kshelf_cache *cache = new_cache(NULL);
	unsigned int key, found = 0, turns = 0;
	struct kshelf_list walk = { 0 };
	int seen[LASTING] = { 0 };
	uint64_t small;

	for (key = 0; key < LASTING; key++)
		expect(set_number(cache, key), 0);
	small = cache_stats(cache).memory;
	while (next_number(cache, &walk, &key)) {
		if (key >= LASTING)
			continue;
		seen[key]++;
		if (++found % STEPS_A_TURN)
			continue;
		for (key = LASTING; key < CROWD; key++)
			expect(turns % 2 ? kshelf_cache_delete(cache, &key, sizeof(key)) :
					   set_number(cache, key), 0);
		/* The crowd's table alone takes more than this. */
		if (turns++ % 2)
			await(cache_stats(cache).memory < small + CROWD * sizeof(void *));
	}
	for (key = 0; key < LASTING; key++)
		expect(seen[key], 1);
}

/*
 * Whoever learns the hashes of keys can choose many that fall into one bucket. A walk goes in
 * their order, so a cursor that showed them, even under a mask, would keep its top bits for long.
 */
static void cursors_reveal_nothing_of_the_hash(void **state)
{
	enum { COUNT = 400 };
	struct kshelf_cache *cache = new_cache(NULL);
	int flips[2][64] = { { 0 } };
	struct kshelf_list walk = { 0 };
	unsigned int key;

	for (key = 0; key < COUNT + 1; key++)
		expect(set_number(cache, key), 0);
	expect_true(next_number(cache, &walk, &key));
	for (int step = 0; step < COUNT; step++) {
		const struct kshelf_list before = walk;

		expect_true(next_number(cache, &walk, &key));
		for (int bit = 0; bit < 128; bit++)
			flips[bit / 64][bit % 64] +=
				(walk.cursor[bit / 64] ^ before.cursor[bit / 64]) >> bit % 64 & 1;
	}
	/* A bit is constant, or as good as random within ten standard deviations. */
	for (int bit = 0; bit < 128; bit++) {
		set_case("bit %d", bit);
		if (flips[bit / 64][bit % 64])
			expect_within(flips[bit / 64][bit % 64], COUNT / 4, COUNT * 3 / 4);
	}
}

/* Or a walk could be started at a chosen hash, to see which key comes next. */
static void a_cursor_cannot_be_made_up(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL), *other = new_cache(NULL);
	struct kshelf_list walk = { 0 }, forged;
	struct kshelf_cache_item item;
	unsigned int key;

	for (key = 0; key < 3; key++)
		expect(set_number(cache, key) ?: set_number(other, key), 0);
	expect_true(next_number(cache, &walk, &key));
	for (int bit = 0; bit < 128; bit++) {
		set_case("bit %d", bit);
		forged = walk;
		forged.cursor[bit / 64] ^= 1ULL << bit % 64;
		expect(kshelf_cache_list(cache, &forged, &item, 1), -EINVAL);
	}
	forged = walk;
	expect(kshelf_cache_list(other, &forged, &item, 1), -EINVAL);
	expect_true(next_number(cache, &walk, &key));
}

static void entries_that_move_stay_what_they_were(void **state)
{
	enum { COUNT = 1200, KEEP_ONE_IN = 5 };
	static const size_t lens[] = { 20, 300, 1500, 5000 };
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_cache_reply reply;
	char value[5000];
	struct kshelf_io io = { .buf = value, .size = sizeof(value) };
	uint64_t full, first_version = cache_stats(cache).last_version + 1;

	for (unsigned int key = 0; key < COUNT; key++) {
		size_t len = lens[key % ARRAY_SIZE(lens)];

		pattern_fill(value, len, key, key);
		expect(kshelf_cache_set(cache, &key, sizeof(key), value, len, (key + 1) * HOUR), 0);
	}
	full = cache_stats(cache).memory;
	for (unsigned int key = 0; key < COUNT; key++) {
		if (key % KEEP_ONE_IN)
			expect(kshelf_cache_delete(cache, &key, sizeof(key)), 0);
	}
	await(cache_stats(cache).memory < full / 3);

	for (unsigned int key = 0; key < COUNT; key += KEEP_ONE_IN) {
		size_t len = lens[key % ARRAY_SIZE(lens)];

		expect(cache_io(cache, &reply, &io, GET, .key = KSHELF_PTR(&key),
				.key_len = sizeof(key)), len);
		expect_true(pattern_intact(value, len, key));
		expect(reply.version, first_version + key);
		expect(reply.ttl_ns / HOUR, key);
	}
	set_capacity(cache, 0);
	expect(cache_stats(cache).evicted, COUNT / KEEP_ONE_IN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(set_get_and_delete_are_counted),
		TEST(values_of_every_size_come_back_exactly),
		TEST(every_byte_of_a_key_counts),
		TEST(a_short_buffer_is_told_the_size),
		TEST(conditions_guard_a_write),
		TEST(versions_never_repeat),
		TEST(incr_adds_or_changes_nothing),
		TEST(racing_increments_all_count),
		TEST(capacity_is_exact),
		TEST(an_overwrite_evicts_nothing),
		TEST(a_failed_write_keeps_the_old_value),
		TEST(mixed_sizes_strand_no_memory),
		TEST(a_large_value_evicts_no_more_than_it_needs),
		TEST(lowering_a_limit_evicts_or_is_rejected),
		TEST(no_value_outlives_a_flush),
		TEST(a_listing_filters_by_prefix_and_gives_values),
		TEST(a_listing_ends_while_keys_come_and_go),
		TEST(get_and_touch_gets_through_beside_busy_writers),
		TEST(a_listing_sees_lasting_keys_once_as_the_table_grows_and_shrinks),
		TEST(cursors_reveal_nothing_of_the_hash),
		TEST(a_cursor_cannot_be_made_up),
		TEST(entries_that_move_stay_what_they_were),
	};

	return RUN_SUITE(tests);
}
