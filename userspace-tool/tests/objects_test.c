// SPDX-License-Identifier: GPL-2.0-only
/* Names, creation, removal and the module's own life, and the library's plain calls. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "support/catalog.h"

static int create(const char *name, unsigned int flags, struct kshelf_open *request)
{
	struct kshelf_object *object = NULL;
	int ret;

	*request = (struct kshelf_open){
		.flags = KSHELF_OPEN_CREATE | flags, .kind = KSHELF_QUEUE,
	};
	ret = kshelf_open_ex(name, request, &object);
	kshelf_close(object);
	return ret;
}

static int unload(void)
{
	return (int)result_of(syscall(SYS_delete_module, "kshelf", O_NONBLOCK));
}

static void info_agrees_with_the_header(void **state)
{
	struct kshelf_info info = module_info();

	expect(info.features & ~KSHELF_FEATURE_BPF, KSHELF_FEATURE_QUEUE | KSHELF_FEATURE_CACHE);
	expect_text(info.version, kshelf_version());
	expect(info.max_key, KSHELF_MAX_KEY);
	expect(info.max_value, KSHELF_MAX_VALUE);
	expect(info.max_batch, KSHELF_MAX_BATCH);
	expect(info.max_claims, KSHELF_MAX_CLAIMS);
	expect(info.queue_overhead, KSHELF_QUEUE_OVERHEAD);
	expect(info.cache_overhead, KSHELF_CACHE_OVERHEAD);
	expect_within(info.user_bytes, KSHELF_DEFAULT_MAX_BYTES, info.total_bytes - 1);
	expect_within(info.user_objects, 1, info.total_objects - 1);
}

static void errors_and_limits_have_words(void **state)
{
	expect_text(kshelf_strerror(-ENOSPC), "The object is full");
	expect_text(kshelf_strerror(-EBADF), strerror(EBADF));
	expect_text(kshelf_limit_name(KSHELF_LIMIT_USER_BYTES), "user_bytes");
	for (unsigned int limit = 0; limit <= KSHELF_LIMIT_MEMORY; limit++)
		expect_true(strcmp(kshelf_limit_name(limit), "unknown") != 0);
	expect_text(kshelf_limit_name(UINT32_MAX), "unknown");
}

static void a_new_object_has_the_defaults(void **state)
{
	struct kshelf_description about;
	struct kshelf_queue *queue;

	become(ALICE);
	queue = new_queue("jobs");
	about = describe(object_of(queue));
	expect_text(about.name, "jobs");
	expect(about.kind, KSHELF_QUEUE);
	expect(about.owner, ALICE);
	expect(about.tenant, ALICE);
	expect(about.rights, ALL_RIGHTS);
	expect(about.config.capacity, KSHELF_UNLIMITED);
	expect(about.config.max_bytes, KSHELF_DEFAULT_MAX_BYTES);
	expect(about.config.when_full, KSHELF_KEEP_BEST);
	expect(about.config.keep_ns, KSHELF_DEFAULT_KEEP_NS);
	expect(about.config.ageing_ns | about.config.fair, 0);
	expect(about.config.max_attempts, KSHELF_DEFAULT_MAX_ATTEMPTS);
	expect(about.config.mode, KSHELF_DEFAULT_MODE);
	expect(about.config.group, ALICE);
	expect(fcntl(kshelf_queue_fd(queue), F_GETFD), FD_CLOEXEC);

	about = describe(object_of(new_cache(NULL)));
	expect(about.config.max_bytes, KSHELF_DEFAULT_MAX_BYTES);
	expect(about.config.when_full, KSHELF_MAKE_ROOM);
	expect(about.config.persist, 0);
}

static void names_are_checked(void **state)
{
	static const char *const wrong[] = {
		"", "-a", ".a", "..", "a b", "a\n", "a*", "caf\xc3\xa9", "\xe9", "root/",
		"root/a/b",
	};
	char longest[KSHELF_MAX_NAME + 2] = "";
	struct kshelf_open request;

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		set_case("\"%s\"", wrong[i]);
		expect(create(wrong[i], 0, &request), -EINVAL);
	}
	expect(create("nosuchuser/a", 0, &request), -ESRCH);
	expect(create("4294967295/a", 0, &request), -ESRCH);
	expect(create("_Az.0-9", 0, &request), 0);
	expect(try_open("root/_Az.0-9", 0), 0);
	expect(try_open("0/_Az.0-9", 0), 0);
	expect(try_open("_az.0-9", 0), -ENOENT);
	expect_text(visible_names(), "0/_Az.0-9");
	memset(longest, 'x', KSHELF_MAX_NAME);
	expect_text(describe(object_of(new_cache(longest))).name, longest);
	longest[KSHELF_MAX_NAME] = 'x';
	expect(create(longest, 0, &request), -EINVAL);
}

static void creating_again_opens_and_changes_nothing(void **state)
{
	struct kshelf_config config = { .fields = KSHELF_SET_CAPACITY, .capacity = 3 };
	struct kshelf_open request;
	struct kshelf_queue *queue;
	struct kshelf_cache *cache;

	expect(kshelf_queue_create("jobs", &config, &queue), 0);
	push(queue, 0, "kept");
	kshelf_queue_close(queue);
	config.capacity = 9;
	expect(kshelf_queue_create("jobs", &config, &queue), 0);
	expect(describe(object_of(queue)).config.capacity, 3);
	expect_text(drain(queue), "kept");
	expect(create("jobs", KSHELF_OPEN_EXCLUSIVE, &request), -EEXIST);
	expect(kshelf_cache_create("jobs", NULL, &cache), -EPROTOTYPE);
	expect(kshelf_cache_open("jobs", KSHELF_READ, &cache), -EPROTOTYPE);
}

static void of_racing_creators_exactly_one_creates(void **state)
{
	enum { NAMES = 30 };
	unsigned int *created = new_pages(PAGE), *ready = new_pages(PAGE);
	pid_t creators[2];

	for (size_t i = 0; i < ARRAY_SIZE(creators); i++) {
		in_child(creators[i]) {
			__atomic_add_fetch(ready, 1, __ATOMIC_RELAXED);
			await(__atomic_load_n(ready, __ATOMIC_RELAXED) == ARRAY_SIZE(creators));
			for (int n = 0; n < NAMES; n++) {
				struct kshelf_open request;
				char name[16];

				snprintf(name, sizeof(name), "q%d", n);
				expect(create(name, 0, &request), 0);
				__atomic_add_fetch(&created[n], request.created, __ATOMIC_RELAXED);
			}
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(creators); i++)
		join(creators[i]);
	for (int n = 0; n < NAMES; n++)
		expect(created[n], 1);
}

static void with_no_descriptor_left_nothing_is_created(void **state)
{
	struct kshelf_open request = {
		.size = sizeof(request), .flags = KSHELF_OPEN_CREATE, .kind = KSHELF_QUEUE,
		.owner = KSHELF_SELF, .name = "jobs",
	};
	int device = open("/dev/kshelf", O_RDWR | O_CLOEXEC);
	pid_t child;

	in_child(child) {
		expect(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 }), 0);
		expect(result_of(ioctl(device, KSHELF_IOC_OPEN, &request)), -EMFILE);
	}
	join(child);
	expect_text(visible_names(), "");
}

static void a_handle_knows_its_kind(void **state)
{
	struct kshelf_cache *cache = new_cache(NULL);
	struct kshelf_object *object;

	set(cache, "k", "v", HOUR);
	expect(kshelf_from_fd(dup(kshelf_cache_fd(cache)), &object), 0);
	kshelf_cache_close(cache);
	expect_true(!kshelf_as_queue(object));
	expect_text(get(kshelf_as_cache(object), "k"), "v");
	expect(kshelf_from_fd(STDIN_FILENO, &object), -ENOTTY);
	expect(fcntl(STDIN_FILENO, F_GETFD), 0);
	expect(kshelf_from_fd(-1, &object), -EBADF);
}

static void an_unnamed_object_dies_with_its_last_handle(void **state)
{
	struct kshelf_queue *queue;
	pid_t holder;

	become(ALICE);
	await(!module_info().used_objects);
	queue = new_queue(NULL);
	push(queue, 0, "a");
	expect_text(visible_names(), "");
	in_child(holder)
		pause();
	kshelf_queue_close(queue);
	expect(module_info().used_objects, 1);
	kill_child(holder);
	await(!module_info().used_objects && !module_info().used_bytes);
}

static void removal_frees_the_name_and_wakes_waiters(void **state)
{
	struct kshelf_queue *old = new_queue("jobs");
	pid_t consumer, pusher;

	set_capacity(old, 1);
	expect(queue_do(old, NULL, PUSH, .delay_ns = HOUR), 0);
	consumer = start_pop(old, "EIDRM");
	pusher = start_push(old, QUEUE_OP(PUSH), -EIDRM);
	expect(kshelf_remove(object_of(old), KSHELF_REMOVE_IF_EMPTY), -ENOTEMPTY);
	expect(kshelf_remove(object_of(old), 0), 0);
	join(consumer);
	join(pusher);
	expect(try_open("jobs", 0), -ENOENT);

	new_cache("jobs");
	expect(kshelf_remove(object_of(old), 0), -EIDRM);
	expect(kshelf_remove(object_of(open_cache("jobs", KSHELF_ADMIN)), KSHELF_REMOVE_IF_EMPTY),
	       0);
}

static void every_operation_on_a_removed_object_says_so(void **state)
{
	for_each_operation(op) {
		struct scene *scene;

		if (op->target == ON_DEVICE)
			continue;
		scene = open_scene(op, 0, 0);
		expect(kshelf_remove(scene->handle ?: scene->admin, 0), 0);
		for_each_form(form, op) {
			prepare(scene, form);
			expect(issue(scene), -EIDRM);
		}
		close_scene(scene);
	}
}

static void enumeration_survives_the_removal_of_its_cursor(void **state)
{
	struct kshelf_description next = { 0 };
	int seen = 0;

	new_queue("a");
	new_cache("b");
	new_queue("alice/a");
	expect_text(visible_names(), "0/a 0/b 1001/a");
	while (!kshelf_enumerate(&next)) {
		struct kshelf_open request = { .kind = next.kind, .rights = next.rights };
		struct kshelf_object *object;
		char name[128];

		snprintf(name, sizeof(name), "%u/%s", next.owner, next.name);
		expect(kshelf_open_ex(name, &request, &object), 0);
		expect(kshelf_remove(object, 0), 0);
		seen++;
	}
	expect(seen, 3);
}

static void a_name_or_a_handle_pins_the_module(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");
	struct kshelf_info info;
	pid_t loader;
	int error;

	push(queue, 0, "kept");
	kshelf_queue_close(queue);
	expect(unload(), -EWOULDBLOCK);
	queue = open_queue("jobs", ALL_RIGHTS);
	expect_text(peek(queue, 0), "kept");
	expect(kshelf_remove(object_of(queue), 0), 0);
	expect(unload(), -EWOULDBLOCK);
	kshelf_queue_close(queue);

	await(!unload());
	error = kshelf_info(&info);
	in_child(loader)
		expect(result_of(execlp("load-kshelf", "load-kshelf", NULL)), 0);
	join(loader);
	expect(error, -ENODEV);
	expect_text(visible_names(), "");
}

static void a_cache_remembers_whether_to_persist(void **state)
{
	struct kshelf_config config = { .fields = KSHELF_SET_PERSIST, .persist = 1 };
	struct kshelf_description next = { 0 };
	struct kshelf_cache *cache;

	expect(kshelf_cache_create("memo", &config, &cache), 0);
	expect(kshelf_enumerate(&next), 0);
	expect(next.config.persist, 1);
	expect(configure(cache, .fields = KSHELF_SET_PERSIST), 0);
	expect(describe(object_of(cache)).config.persist, 0);
}

static struct kshelf_object *new_unlinked(const char *name, enum kshelf_kind kind)
{
	struct kshelf_open request = {
		.flags = KSHELF_OPEN_CREATE | KSHELF_OPEN_UNLINKED, .kind = kind,
		.rights = ALL_RIGHTS,
	};
	struct kshelf_object *object;

	expect(kshelf_open_ex(name, &request, &object), 0);
	expect(request.created, 1);
	return object;
}

static void an_unlinked_object_appears_whole(void **state)
{
	struct kshelf_object *object = new_unlinked("alice/jobs", KSHELF_QUEUE);

	push(kshelf_as_queue(object), 0, "a");
	expect_text(describe(object).name, "jobs");
	expect_text(visible_names(), "");
	expect(try_open("alice/jobs", 0), -ENOENT);
	expect(kshelf_link(object), 0);
	expect(kshelf_link(object), -EEXIST);
	kshelf_close(object);
	become(ALICE);
	expect_text(drain(open_queue("jobs", KSHELF_READ)), "a");
}

static void a_link_never_replaces(void **state)
{
	struct kshelf_object *early = new_unlinked("jobs", KSHELF_QUEUE);
	struct kshelf_queue *queue = new_queue("jobs");
	struct kshelf_object *late = new_unlinked("jobs", KSHELF_CACHE);

	push(queue, 0, "kept");
	expect(kshelf_link(early), -EEXIST);
	expect(kshelf_link(late), -EEXIST);
	/* It has the same name, and must not take that from the object that holds it. */
	expect(kshelf_remove(early, 0), 0);
	expect_text(drain(open_queue("jobs", KSHELF_READ)), "kept");

	expect(kshelf_remove(object_of(queue), 0), 0);
	expect(kshelf_link(early), -EIDRM);
	expect(kshelf_link(late), 0);
	open_cache("jobs", KSHELF_READ);
}

static void an_unlinked_object_needs_a_name_and_dies_with_its_maker(void **state)
{
	struct kshelf_open request;
	pid_t maker;

	expect(create(NULL, KSHELF_OPEN_UNLINKED, &request), -EINVAL);
	expect(create("-a", KSHELF_OPEN_UNLINKED, &request), -EINVAL);
	expect(kshelf_link(object_of(new_queue(NULL))), -EINVAL);

	become(ALICE);
	await(!module_info().used_objects);
	in_child(maker) {
		push(kshelf_as_queue(new_unlinked("jobs", KSHELF_QUEUE)), 0, "a");
		pause();
	}
	await(module_info().used_objects == 1);
	kill_child(maker);
	await(!module_info().used_objects && !module_info().used_bytes);
	expect_text(visible_names(), "");
}

/* So that of several objects, none takes a change before all have their names. */
static void an_object_can_be_linked_frozen(void **state)
{
	struct kshelf_object *object = new_unlinked("memo", KSHELF_CACHE);
	struct kshelf_cache *client;
	pid_t writer;

	set(kshelf_as_cache(object), "k", "restored", HOUR);
	expect(kshelf_freeze(object), 0);
	expect(kshelf_link(object), 0);
	client = open_cache("memo", READ_WRITE);
	in_child(writer)
		set(client, "k", "new", HOUR);
	await_blocked(writer);
	expect_text(get(client, "k"), "restored");
	expect(kshelf_thaw(object), 0);
	join(writer);
	expect_text(get(client, "k"), "new");
}

static void ids_and_versions_advance_and_never_go_back(void **state)
{
	static const uint64_t marks[] = { 1000, 1ULL << 40, INT64_MAX };
	struct kshelf_queue *queue = new_queue(NULL);
	struct kshelf_cache *cache = new_cache(NULL);
	uint64_t old_id = push(queue, 0, "old"), old_version;

	set(cache, "old", "v", HOUR);
	old_version = look_up(cache, "old").version;
	for (size_t i = 0; i < 2 * ARRAY_SIZE(marks); i++) {
		uint64_t mark = marks[i / 2], wanted = mark + 1 + i % 2;

		set_case("step %zu", i);
		expect(kshelf_advance(object_of(queue), i % 2 ? 1 : mark), 0);
		expect(push(queue, 0, "new"), wanted);
		expect(queue_stats(queue).last_id, wanted);
		expect(kshelf_advance(object_of(cache), i % 2 ? 1 : mark), 0);
		set(cache, "k", "v", HOUR);
		expect(look_up(cache, "k").version, wanted);
		expect(cache_stats(cache).last_version, wanted);
	}
	expect(kshelf_queue_cancel(queue, old_id), 0);
	expect(look_up(cache, "old").version, old_version);
}

static void expect_fdinfo(struct kshelf_object *object, const char *lines)
{
	char path[64], text[512] = "";
	const char *own;
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", kshelf_fd(object));
	fd = open(path, O_RDONLY | O_CLOEXEC);
	expect_true(read(fd, text, sizeof(text) - 1) > 0);
	own = strstr(text, "kshelf-");
	expect_text(own ?: text, lines);
}

static void fdinfo_names_the_object(void **state)
{
	expect_fdinfo(object_of(new_queue("alice/jobs")),
		      "kshelf-kind:\tqueue\nkshelf-object:\t1001/jobs\nkshelf-rights:\trwa\n");
	expect_fdinfo(object_of(open_queue("alice/jobs", KSHELF_WRITE)),
		      "kshelf-kind:\tqueue\nkshelf-object:\t1001/jobs\nkshelf-rights:\t-w-\n");
	expect_fdinfo(object_of(new_cache(NULL)),
		      "kshelf-kind:\tcache\nkshelf-object:\t0/\nkshelf-rights:\trwa\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(info_agrees_with_the_header),
		TEST(errors_and_limits_have_words),
		TEST(a_new_object_has_the_defaults),
		TEST(names_are_checked),
		TEST(creating_again_opens_and_changes_nothing),
		TEST(of_racing_creators_exactly_one_creates),
		TEST(with_no_descriptor_left_nothing_is_created),
		TEST(a_handle_knows_its_kind),
		TEST(an_unnamed_object_dies_with_its_last_handle),
		TEST(removal_frees_the_name_and_wakes_waiters),
		TEST(every_operation_on_a_removed_object_says_so),
		TEST(enumeration_survives_the_removal_of_its_cursor),
		TEST(a_name_or_a_handle_pins_the_module),
		TEST(a_cache_remembers_whether_to_persist),
		TEST(an_unlinked_object_appears_whole),
		TEST(a_link_never_replaces),
		TEST(an_unlinked_object_needs_a_name_and_dies_with_its_maker),
		TEST(an_object_can_be_linked_frozen),
		TEST(ids_and_versions_advance_and_never_go_back),
		TEST(fdinfo_names_the_object),
	};

	return RUN_SUITE(tests);
}
