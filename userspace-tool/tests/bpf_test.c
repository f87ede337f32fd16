// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kfuncs and their tickets.
 *
 * vm-kernels: 6.12 custom
 * vm-run: --module userspace-tool/tests/bpf/irqs_off
 */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "bpf/program.h"

/* BPF_TCX_EGRESS, which Debian 12's headers lack. */
#define TCX_EGRESS	47
#define ATOMIC_VALUE	4096

static const unsigned int needs[KFUNC_COUNT] = {
	[GET] = KSHELF_READ,	 [SET] = KSHELF_WRITE,	[INCR] = READ_WRITE,
	[DELETE] = KSHELF_WRITE, [PUSH] = KSHELF_WRITE, [POP] = KSHELF_READ,
};

/* The program through which the test makes its calls. */
static int program;

#define for_each_kfunc(each)	\
	for (enum kfunc (each) = 0; (each) < KFUNC_COUNT && (set_case("kfunc %d", each), 1); (each)++)
#define ticket_of(handle)	issue(object_of(handle))

static uint64_t issue(struct kshelf_object *object)
{
	uint64_t ticket;

	expect(kshelf_bpf_ticket(object, &ticket), 0);
	return ticket;
}

/* Describes a call, which a test may amend before it runs. With no @value, it has a buffer. */
static void prepare(enum kfunc kfunc, uint64_t ticket, const char *key, const char *value)
{
	*call = (struct call){
		.kfunc = kfunc,
		.key_len = strlen(key),
		.len = value ? strlen(value) : VALUE_ROOM,
		.store = { .ticket = ticket, .ttl_ns = HOUR },
	};
	memcpy(call->key, key, call->key_len);
	if (value)
		memcpy(call->value, value, call->len);
}

static int run(void)
{
	return run_program(program, 1);
}

static int make(enum kfunc kfunc, uint64_t ticket, const char *key, const char *value)
{
	prepare(kfunc, ticket, key, value);
	return run();
}

/* A call that succeeds on the objects of stock(), in the order of the enum. */
static int attempt(enum kfunc kfunc, uint64_t cache, uint64_t queue)
{
	return make(kfunc, kfunc < PUSH ? cache : queue, "key", "1");
}

static void stock(struct kshelf_cache *cache, struct kshelf_queue *queue)
{
	set(cache, "key", "1", HOUR);
	push(queue, 0, "1");
}

static int begin_xdp(void **state)
{
	program = open_program("from_xdp");
	return begin_test(state);
}

static int begin_tc(void **state)
{
	program = open_program("from_tc");
	return begin_test(state);
}

static void programs_load(void **state)
{
	expect_true(module_info().features & KSHELF_FEATURE_BPF);
	load_programs();
}

static void get_and_delete(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t ticket = ticket_of(cache);

	expect(make(GET, ticket, "key", NULL), -ENOENT);
	set(cache, "key", "value", HOUR);
	expect(make(GET, ticket, "key", "0123456789abcdefgh"), 5);
	expect_text(call->value, "value56789abcdefgh");
	expect(make(GET, ticket, "key", "0123"), -EMSGSIZE);
	expect_text(call->value, "0123");

	expect(make(DELETE, ticket, "key", NULL), 0);
	expect_text(get(cache, "key"), "ENOENT");
	expect(make(DELETE, ticket, "key", NULL), -ENOENT);
}

static void set_with_a_ttl_and_conditions(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t ticket = ticket_of(cache);

	prepare(SET, ticket, "key", "first");
	call->store.flags = KSHELF_IF_PRESENT;
	expect(run(), -ENOENT);
	call->store.flags = KSHELF_IF_ABSENT;
	expect(run(), 0);
	expect(run(), -EEXIST);
	expect_text(get(cache, "key"), "first");
	expect_within(look_up(cache, "key").ttl_ns, HOUR / 2, HOUR);

	prepare(SET, ticket, "key", "second");
	call->store.ttl_ns = MOMENT;
	expect(run(), 0);
	await(make(GET, ticket, "key", NULL) == -ENOENT);
}

static void incr_counts(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);

	prepare(INCR, ticket_of(cache), "key", NULL);
	call->number = -7;
	expect(run_program(program, 3), 0);
	expect(call->sum, -21);
	expect_text(get(cache, "key"), "-21");
	expect_within(look_up(cache, "key").ttl_ns, HOUR / 2, HOUR);

	call->number = INT64_MIN;
	expect(run(), -EOVERFLOW);
	set(cache, "key", "many", HOUR);
	expect(run(), -EDOM);
	expect(call->sum, -21);
}

static void push_and_pop(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	uint64_t ticket = ticket_of(queue);

	expect(make(POP, ticket, "", NULL), -EAGAIN);
	push(queue, 1, "later");
	expect(make(PUSH, ticket, "", "sooner"), 0);
	prepare(PUSH, ticket, "", "last");
	call->number = INT64_MAX;
	expect(run(), 0);

	expect(make(POP, ticket, "", "01234"), -EMSGSIZE);
	expect(make(POP, ticket, "", "0123456789"), 6);
	expect_text(call->value, "sooner6789");
	expect_text(drain(queue), "later last");
}

static void a_push_wakes_a_waiter(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	pid_t waiter = start_pop(queue, "job");

	expect(make(PUSH, ticket_of(queue), "", "job"), 0);
	join(waiter);
}

static void full_and_sealed_objects_refuse(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_queue *queue = new_queue(NULL);

	stock(cache, queue);
	set_capacity(cache, 1);
	set_reject(cache);
	set_capacity(queue, 1);
	expect(make(SET, ticket_of(cache), "other", "1"), -ENOSPC);
	expect(make(INCR, ticket_of(cache), "other", NULL), -ENOSPC);
	expect(make(PUSH, ticket_of(queue), "", "2"), -ENOSPC);

	expect(kshelf_queue_seal(queue), 0);
	expect(make(PUSH, ticket_of(queue), "", "2"), -EPIPE);
	expect(make(POP, ticket_of(queue), "", NULL), 1);
	expect(run(), -EPIPE);
}

static void keys_have_limits(void **state)
{
	uint64_t ticket = ticket_of(new_cache(NULL));
	const enum kfunc order[] = { SET, INCR, GET, DELETE };

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		set_case("kfunc %d", order[i]);
		expect(make(order[i], ticket, "", "1"), -EINVAL);
		call->key_len = KSHELF_MAX_KEY + 1;
		expect(run(), -EMSGSIZE);
		call->key_len = KSHELF_MAX_KEY;
		expect(run(), order[i] == GET);
	}
}

/* Stores values around the limit, and reads them back. */
static void round_trip(enum kfunc store, enum kfunc fetch, uint64_t ticket)
{
	const uint32_t sizes[] = { 0, ATOMIC_VALUE };
	char wanted[ATOMIC_VALUE];

	fill_pattern(wanted, sizeof(wanted), 1);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		prepare(store, ticket, "key", "");
		memcpy(call->value, wanted, sizeof(wanted));
		call->len = ATOMIC_VALUE + 1;
		expect(run(), -EMSGSIZE);
		call->len = sizes[i];
		expect(run(), 0);
		expect(make(fetch, ticket, "key", NULL), sizes[i]);
		expect_bytes(call->value, wanted, sizes[i]);
	}
}

static void values_have_limits(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	char wanted[VALUE_ROOM];

	round_trip(SET, GET, ticket_of(cache));
	round_trip(PUSH, POP, ticket_of(new_queue(NULL)));

	/* Only the buffer bounds what a program reads. */
	fill_pattern(wanted, sizeof(wanted), 2);
	expect(kshelf_cache_set(cache, "key", 3, wanted, sizeof(wanted), HOUR), 0);
	expect(make(GET, ticket_of(cache), "key", NULL), sizeof(wanted));
	expect_bytes(call->value, wanted, sizeof(wanted));
}

static void malformed_stores_are_refused(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);

	for (enum kfunc kfunc = SET; kfunc <= INCR; kfunc++) {
		prepare(kfunc, ticket_of(cache), "key", "1");
		call->store.flags = kfunc == SET ? 1U << 16 : KSHELF_IF_ABSENT;
		expect(run(), -EINVAL);
		call->store.flags = 0;
		call->store.pad = 1;
		expect(run(), -EINVAL);
		call->store.pad = 0;
		call->store.ttl_ns = KSHELF_FOREVER - 1;
		expect(run(), -ERANGE);
	}
	expect(cache_stats(cache).entries, 0);
}

static void a_ticket_belongs_to_one_handle(void **state)
{
	struct kshelf_cache *first = new_cache("cache"), *second = open_cache("cache", READ_WRITE);
	struct kshelf_ticket request = { .size = sizeof(request), .flags = 1 };
	uint64_t ticket = ticket_of(first);
	int copy = dup(kshelf_cache_fd(first));

	expect(result_of(ioctl(copy, KSHELF_IOC_BPF_TICKET, &request)), -EINVAL);
	expect(ticket_of(first), ticket);
	expect_true(ticket_of(second) != ticket);

	kshelf_cache_close(first);
	expect(make(SET, ticket, "key", "1"), 0);
	close(copy);
	expect(run(), -EBADF);
	expect(make(GET, ticket_of(second), "key", NULL), 1);
}

static void other_numbers_reach_nothing(void **state)
{
	uint64_t cache = ticket_of(new_cache(NULL)), queue = ticket_of(new_queue(NULL));

	for_each_kfunc(kfunc) {
		expect(attempt(kfunc, 0, 0), -EBADF);
		expect(attempt(kfunc, cache ^ 1, queue ^ 1), -EBADF);
		expect(attempt(kfunc, cache ^ 1ULL << 63, queue ^ 1ULL << 63), -EBADF);
		expect(attempt(kfunc, queue, cache), -EPROTOTYPE);
	}
}

static void a_ticket_has_its_handles_rights(void **state)
{
	struct kshelf_cache *cache = new_cache("cache");
	struct kshelf_queue *queue = new_queue("queue");

	for (unsigned int rights = 0; rights <= ALL_RIGHTS; rights++) {
		uint64_t on_cache = ticket_of(open_cache("cache", rights));
		uint64_t on_queue = ticket_of(open_queue("queue", rights));

		stock(cache, queue);
		for_each_kfunc(kfunc)
			expect(attempt(kfunc, on_cache, on_queue),
			       needs[kfunc] & ~rights ? -EACCES : kfunc == GET || kfunc == POP);
	}
}

static void a_ticket_has_its_handles_tenant(void **state)
{
	struct kshelf_queue *queue = new_queue("queue");
	uint64_t ticket;

	set_mode(queue, 0666);
	set_quota(queue, .tenant = ALICE, ENTRY_QUOTA(1));
	become(ALICE);
	ticket = ticket_of(open_queue("root/queue", KSHELF_WRITE));
	become(ROOT);

	prepare(PUSH, ticket, "", "job");
	call->number = -1;
	expect(run(), -EPERM);
	call->number = 0;
	expect(run(), 0);
	expect(run(), -EDQUOT);
	expect(tenant_item(queue, ALICE).entries, 1);
}

static void a_removed_object_is_an_error(void **state)
{
	struct kshelf_cache *cache = new_cache("cache");
	struct kshelf_queue *queue = new_queue("queue");
	uint64_t on_cache = ticket_of(cache), on_queue = ticket_of(queue), none;

	stock(cache, queue);
	expect(kshelf_remove(object_of(cache), 0), 0);
	expect(kshelf_remove(object_of(queue), 0), 0);
	stock(new_cache("cache"), new_queue("queue"));
	for_each_kfunc(kfunc)
		expect(attempt(kfunc, on_cache, on_queue), -EIDRM);
	expect(kshelf_bpf_ticket(object_of(cache), &none), -EIDRM);
}

static void a_frozen_object_is_busy(void **state)
{
	struct kshelf_cache *cache = new_cache("cache");
	struct kshelf_queue *queue = new_queue("queue");
	uint64_t on_cache = ticket_of(open_cache("cache", READ_WRITE));
	uint64_t on_queue = ticket_of(open_queue("queue", READ_WRITE));

	stock(cache, queue);
	expect(kshelf_freeze(object_of(cache)), 0);
	expect(kshelf_freeze(object_of(queue)), 0);
	for_each_kfunc(kfunc)
		expect(attempt(kfunc, on_cache, on_queue), kfunc == GET ? 1 : -EBUSY);
}

/* The close frees the cache, while a program on the other CPU keeps writing to it. */
static void closing_under_a_running_program(void **state)
{
	volatile bool *done = new_pages(sizeof(*done));
	volatile struct call *shared = call;
	pid_t sender;

	prepare(INCR, 0, "key", NULL);
	in_child(sender) {
		while (!*done)
			expect_true(!run_program(program, 1000) || call->result == -EBADF);
	}
	for (int i = 0; i < 10; i++) {
		struct kshelf_cache *cache = new_cache(NULL);

		shared->store.ticket = ticket_of(cache);
		await(cache_stats(cache).sets);
		kshelf_cache_close(cache);
		await(shared->result == -EBADF);
	}
	*done = true;
	join(sender);
}

static void interrupts_must_be_on(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_queue *queue = new_queue(NULL);
	int module = open("/work/irqs_off.ko", O_RDONLY);
	char parameter[32];

	stock(cache, queue);
	snprintf(parameter, sizeof(parameter), "program=%d", program);
	for_each_kfunc(kfunc) {
		prepare(kfunc, kfunc < PUSH ? ticket_of(cache) : ticket_of(queue), "key", "2");
		expect(result_of(syscall(SYS_finit_module, module, parameter, 0)), 0);
		expect(result_of(syscall(SYS_delete_module, "irqs_off", 0)), 0);
		expect(call->result, -EDEADLK);
	}
	expect_text(get(cache, "key"), "1");
	expect_text(drain(queue), "1");
}

/* The program drops a packet when its call fails, so the key is a gate. */
static void tc_judges_packets_on_an_interface(void **state)
{
	struct sockaddr_in self = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct kshelf_cache *cache = new_cache(NULL);
	int udp = socket(AF_INET, SOCK_DGRAM, 0);
	socklen_t size = sizeof(self);
	char received[2];

	expect(bind(udp, (struct sockaddr *)&self, size), 0);
	expect(getsockname(udp, (struct sockaddr *)&self, &size), 0);
	expect(connect(udp, (struct sockaddr *)&self, size), 0);
	prepare(GET, ticket_of(cache), "open", NULL);
	expect_true(bpf_link_create(program, if_nametoindex("lo"), TCX_EGRESS, NULL) >= 0);

	set(cache, "open", "", HOUR);
	expect(write(udp, "a", 1), 1);
	expect(kshelf_cache_delete(cache, "open", 4), 0);
	expect(write(udp, "b", 1), 1);
	set(cache, "open", "", HOUR);
	expect(write(udp, "c", 1), 1);

	expect(read(udp, received, 1), 1);
	expect(read(udp, received + 1, 1), 1);
	expect_true(memchr(received, 'a', 2) && memchr(received, 'c', 2));
	expect(cache_stats(cache).misses, 1);
}

static void the_verifier_refuses_bad_calls(void **state)
{
	expect_refused("negative_length", "memory, len pair leads to invalid memory access");
	expect_refused("unchecked_length", "unbounded memory access");
	expect_refused("length_past_the_buffer", "invalid access to map value");
	expect_refused("read_only_buffer", "write into map forbidden");
	expect_refused("short_sum", "invalid access to map value");
	expect_refused("null_store", "Possibly NULL pointer");
	expect_refused("maybe_null_buffer", "Possibly NULL pointer");
	expect_refused("other_type", "is not allowed");
}

/* Programs are freed a grace period after their last reference. */
static void programs_pin_the_module(void **state)
{
	expect(result_of(syscall(SYS_delete_module, "kshelf", O_NONBLOCK)), -EWOULDBLOCK);
	unload_programs();
	await(strtol(read_file("/sys/module/kshelf/refcnt"), NULL, 10) == 0);
}

#define FROM(hook, function)	\
	{ .name = #function "_from_" #hook, .test_func = (function),	\
	  .setup_func = begin_##hook, .teardown_func = end_test }
#define FROM_BOTH(function)	FROM(xdp, function), FROM(tc, function)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(programs_load),
		FROM_BOTH(get_and_delete),
		FROM_BOTH(set_with_a_ttl_and_conditions),
		FROM_BOTH(incr_counts),
		FROM_BOTH(push_and_pop),
		FROM(xdp, a_push_wakes_a_waiter),
		FROM(xdp, full_and_sealed_objects_refuse),
		FROM(xdp, keys_have_limits),
		FROM(xdp, values_have_limits),
		FROM(xdp, malformed_stores_are_refused),
		FROM(xdp, a_ticket_belongs_to_one_handle),
		FROM(xdp, other_numbers_reach_nothing),
		FROM(xdp, a_ticket_has_its_handles_rights),
		FROM(xdp, a_ticket_has_its_handles_tenant),
		FROM(xdp, a_removed_object_is_an_error),
		FROM(xdp, a_frozen_object_is_busy),
		FROM(xdp, closing_under_a_running_program),
		FROM(tc, interrupts_must_be_on),
		FROM(tc, tc_judges_packets_on_an_interface),
		TEST(the_verifier_refuses_bad_calls),
		TEST(programs_pin_the_module),
	};

	return RUN_SUITE(tests);
}
