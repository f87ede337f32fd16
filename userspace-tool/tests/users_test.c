// SPDX-License-Identifier: GPL-2.0-only
/* Who may open what: owners, groups, modes, passed handles and user namespaces. */
#include <sys/socket.h>

#include "support/namespace.h"
#include "support/objects.h"

#define set_group(handle, gid)	configure(handle, .fields = KSHELF_SET_GROUP, .group = (gid))

static struct kshelf_queue *alices_queue(unsigned int mode)
{
	struct kshelf_queue *queue;

	become(ALICE);
	queue = new_queue("jobs");
	set_mode(queue, mode);
	return queue;
}

static void the_device_is_for_its_group(void **state)
{
	alices_queue(0666);
	become(OUTSIDER);
	expect(try_open("alice/jobs", KSHELF_READ), -ENOEXEC);
}

static void a_private_object_is_out_of_reach(void **state)
{
	struct kshelf_queue *queue;

	push(alices_queue(KSHELF_DEFAULT_MODE), 0, "hers");
	new_cache("memo");
	become(BOB);
	expect_text(visible_names(), "");
	for (unsigned int rights = 0; rights <= ALL_RIGHTS; rights++) {
		set_case("rights %u", rights);
		expect(try_open("alice/jobs", rights), -EACCES);
		expect(try_open("alice/memo", rights), -EACCES);
	}
	/* The wrong kind must not tell what the right one is. */
	expect(kshelf_queue_open("alice/memo", KSHELF_READ, &queue), -EACCES);
	expect_text(drain(new_queue("jobs")), "");
	become(ROOT);
	expect_text(visible_names(), "1001/jobs 1001/memo 1002/jobs");
	expect_text(drain(open_queue("alice/jobs", ALL_RIGHTS)), "hers");
}

static void only_root_creates_for_another_user(void **state)
{
	struct kshelf_queue *queue;

	become(BOB);
	expect(kshelf_queue_create("alice/jobs", NULL, &queue), -EPERM);
	expect(kshelf_queue_create("root/jobs", NULL, &queue), -EPERM);
	become(ROOT);
	expect_text(visible_names(), "");
	new_queue("alice/jobs");
	become(ALICE);
	expect(try_open("jobs", ALL_RIGHTS), 0);
	expect(module_info().used_objects, 1);
}

/* @bits are the three of the mode that apply to the caller. */
static void expect_access(unsigned int bits)
{
	unsigned int granted = (bits & 04 ? KSHELF_READ : 0) | (bits & 02 ? KSHELF_WRITE : 0);
	struct kshelf_description next = { 0 };

	for (unsigned int rights = 0; rights <= ALL_RIGHTS; rights++)
		expect(try_open("alice/jobs", rights),
		       granted && !(rights & ~granted) ? 0 : -EACCES);
	expect(kshelf_enumerate(&next), granted ? 0 : -ENOENT);
	if (granted)
		expect(next.rights, granted);
}

static void the_group_and_the_mode_decide(void **state)
{
	struct kshelf_queue *queue = alices_queue(0600);

	for (unsigned int others = 0; others < 8; others += 2) {
		for (unsigned int group = 0; group < 8; group += 2) {
			set_case("mode 06%u%u", group, others);
			become(ALICE);
			set_mode(queue, 0600 | group << 3 | others);
			expect(set_group(queue, KSHELF_GROUP), 0);
			become(BOB);
			expect_access(group);
			become(ALICE);
			expect(set_group(queue, ALICE), 0);
			become(BOB);
			expect_access(others);
		}
	}
}

static void the_owner_cannot_be_locked_out(void **state)
{
	alices_queue(0066);
	expect(try_open("jobs", KSHELF_READ), -EACCES);
	set_mode(open_queue("jobs", KSHELF_ADMIN), 0600);
	expect(try_open("jobs", ALL_RIGHTS), 0);
}

static void rights_and_tenant_are_fixed_at_open(void **state)
{
	struct kshelf_queue *queue = alices_queue(0602), *bobs;

	become(BOB);
	bobs = open_queue("alice/jobs", KSHELF_WRITE);
	set_mode(queue, 0600);
	become(ROOT);
	expect(queue_item(queue, push(bobs, 0, "a")).tenant, BOB);
	expect(try_push(bobs, -1, "a"), -EPERM);
	expect_text(pop(bobs, 0), "EACCES");
}

static void a_guest_cannot_displace_or_touch_the_owners_entries(void **state)
{
	struct kshelf_queue *queue = alices_queue(0666), *bobs;
	uint64_t hers = push(queue, 0, "hers"), his;

	push(queue, INT64_MIN, "urgent");
	become(BOB);
	bobs = open_queue("alice/jobs", READ_WRITE);
	his = push(bobs, 1, "his");
	set_capacity(queue, 3);
	expect(try_push(bobs, -1, "x"), -EPERM);
	expect(kshelf_queue_reprioritize(bobs, his, -1), -EPERM);
	expect(kshelf_queue_reprioritize(bobs, his, 0), 0);
	expect(try_push(bobs, 0, "x"), -ENOSPC);
	expect(kshelf_queue_cancel(bobs, hers), -EACCES);
	expect(kshelf_queue_reprioritize(bobs, hers, 9), -EACCES);

	set_quota(queue, .tenant = BOB,
		  .quota = { .fields = KSHELF_QUOTA_BEST_PRIORITY, .best_priority = -5 });
	expect(kshelf_queue_reprioritize(bobs, his, -6), -EPERM);
	expect(kshelf_queue_reprioritize(bobs, his, -5), 0);
	expect_text(drain(queue), "urgent his hers");
}

/* Sends @fd over @socket, or with an @fd of -1 receives one. */
static int pass_fd(int socket, int fd)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	expect(result_of(fd < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0)), 0);
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

static void a_passed_handle_carries_its_rights_and_no_more(void **state)
{
	struct kshelf_queue *queue;
	struct kshelf_object *passed;
	pid_t receiver;
	int sockets[2];

	expect(socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets), 0);
	in_child(receiver) {
		become(OUTSIDER);
		expect(kshelf_from_fd(pass_fd(sockets[1], -1), &passed), 0);
		push(kshelf_as_queue(passed), 0, "passed");
		expect_text(pop(kshelf_as_queue(passed), 0), "EACCES");
		expect(kshelf_remove(passed, 0), -EACCES);
	}
	queue = alices_queue(0600);
	pass_fd(sockets[0], kshelf_queue_fd(open_queue("jobs", KSHELF_WRITE)));
	join(receiver);
	expect(tenant_item(queue, ALICE).entries, 1);
	expect_text(drain(queue), "passed");
}

static void root_of_a_namespace_is_only_its_maker(void **state)
{
	struct kshelf_queue *queue = alices_queue(0600);
	pid_t inside;

	become(ROOT);
	new_queue("roots");
	in_namespace(inside, BOB, 0) {
		expect_text(visible_names(), "");
		expect(try_open("0/roots", KSHELF_READ), -ENOENT);
		expect_true(try_open("1001/jobs", KSHELF_READ) < 0);
		expect_true(kshelf_queue_create("1001/squat", NULL, &queue) < 0);
		expect_true(kshelf_queue_create("1/squat", NULL, &queue) < 0);
		queue = new_queue("mine");
		expect(describe(object_of(queue)).owner, 0);
		expect(describe(object_of(queue)).config.group, 0);
		expect(set_group(queue, ALICE), -EINVAL);
		expect(try_open("0/mine", ALL_RIGHTS), 0);
		push(queue, 0, "a");
	}
	join(inside);
	expect_text(visible_names(), "0/roots 1001/jobs 1002/mine");
	expect(tenant_item(open_queue("bob/mine", 0), BOB).entries, 1);
}

static void a_subordinate_uid_has_names_of_its_own(void **state)
{
	pid_t inside;

	in_namespace(inside, BOB, 1)
		expect(describe(object_of(new_queue("jobs"))).owner, 1);
	join(inside);
	expect_text(visible_names(), "200001/jobs");
	/* Every capability in the namespace is none over an object. */
	in_namespace(inside, BOB, 0)
		expect(try_open("1/jobs", KSHELF_READ), -EACCES);
	join(inside);
}

static void an_owner_that_a_namespace_cannot_name_is_nobody(void **state)
{
	struct kshelf_description next = { 0 };
	pid_t inside;

	alices_queue(0666);
	become(ROOT);
	in_namespace(inside, BOB, 0) {
		int ret = kshelf_enumerate(&next);

		expect_true(ret == -ENOENT || (!ret && next.owner == 65534));
	}
	join(inside);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_device_is_for_its_group),
		TEST(a_private_object_is_out_of_reach),
		TEST(only_root_creates_for_another_user),
		TEST(the_group_and_the_mode_decide),
		TEST(the_owner_cannot_be_locked_out),
		TEST(rights_and_tenant_are_fixed_at_open),
		TEST(a_guest_cannot_displace_or_touch_the_owners_entries),
		TEST(a_passed_handle_carries_its_rights_and_no_more),
		TEST(root_of_a_namespace_is_only_its_maker),
		TEST(a_subordinate_uid_has_names_of_its_own),
		TEST(an_owner_that_a_namespace_cannot_name_is_nobody),
	};

	return RUN_SUITE(tests);
}
