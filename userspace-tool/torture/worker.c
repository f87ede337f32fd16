// SPDX-License-Identifier: GPL-2.0-only
/* One of the racing processes: it keeps a few handles, and does anything to them. */
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "torture.h"

#define HANDLES		4
#define ROOMY_BYTES	2500000

static struct handle handles[HANDLES];
static int device, epoll;
static bool forked;

static const struct field open_fields[] = {
	FIELD(open, size, SIZE),	FIELD(open, flags, FLAGS),
	FIELD(open, kind, FLAGS),	FIELD(open, rights, FLAGS),
	FIELD(open, pad, FLAGS),	FIELD(open, name, FLAGS),
	FIELD(open, config.pad, FLAGS), {}
};

int open_device(void)
{
	return open("/dev/kshelf", O_RDWR | O_CLOEXEC);
}

static void do_nothing(int number)
{
}

void catch_signal(int number, int flags)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = flags };

	require(!sigaction(number, &action, NULL));
}

void become(uid_t uid)
{
	const gid_t group = KSHELF_GROUP;

	require(!setgroups(1, &group) && !setgid(uid) && !setuid(uid));
	require(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	catch_signal(SIGALRM, 0);
}

/* The handle stays closed if its object is removed before it can be described. */
int open_handle(int from, struct kshelf_open *request, struct handle *handle)
{
	int fd = judge("open", VALID, issue(from, KSHELF_IOC_OPEN, request));
	int ret;

	*handle = (struct handle){ .fd = -1, .is.size = sizeof(handle->is) };
	if (fd < 0)
		return fd;
	ret = judge("describe", VALID, issue(fd, KSHELF_IOC_DESCRIBE, &handle->is));
	if (ret) {
		close(fd);
		return ret;
	}
	require(handle->is.rights == request->rights);
	require(!(request->rights & KSHELF_ADMIN) || !getuid() || handle->is.owner == getuid());
	handle->fd = fd;
	return 0;
}

static struct kshelf_open draw_unnamed(void)
{
	struct kshelf_open request = {
		.size = sizeof(request),
		.flags = KSHELF_OPEN_CREATE,
		.kind = one_in(2) ? KSHELF_QUEUE : KSHELF_CACHE,
		.rights = ALL_RIGHTS,
		.owner = KSHELF_SELF,
	};

	draw_config(&request.config, request.kind);
	return request;
}

/* Only in an object of some size do entries have to be moved. */
static void make_roomy(struct kshelf_open *request)
{
	request->name[2] = 'r';
	request->config.fields |= KSHELF_SET_CAPACITY | KSHELF_SET_MAX_BYTES;
	request->config.capacity = KSHELF_UNLIMITED;
	request->config.max_bytes = ROOMY_BYTES;
}

/* There are few names, and most handles are to Alice's, so that workers meet. */
static void draw_name(struct kshelf_open *request)
{
	static const uid_t owners[] = { ALICE, ALICE, ALICE, ALICE, ALICE, BOB, 0 };
	bool as_queue = (request->kind == KSHELF_QUEUE) != one_in(50);

	request->name[0] = one_in(2) ? FIXED : 'v';
	request->name[1] = as_queue ? 'q' : 'c';
	if (one_in(30))
		memset(request->name + 2, '-', KSHELF_MAX_NAME - 2);
	else if (request->name[0] == FIXED && one_in(2))
		make_roomy(request);
	request->owner = owners[below(ARRAY_SIZE(owners))];
	if (getuid() && getuid() != request->owner) {
		request->rights &= ~KSHELF_ADMIN;
		request->flags = one_in(10) ? KSHELF_OPEN_CREATE : 0;
	} else if (one_in(10)) {
		request->flags |= KSHELF_OPEN_EXCLUSIVE;
	}
	if (one_in(8))
		request->rights = random() & ALL_RIGHTS;
}

int close_handle(struct handle *handle)
{
	if (handle->in_library)
		kshelf_close(handle->in_library);
	else
		require(!close(handle->fd));
	handle->fd = -1;
	return 0;
}

static int reopen(struct handle *handle)
{
	struct kshelf_open request = draw_unnamed();
	struct epoll_event event = { .events = EPOLLIN | EPOLLOUT | (one_in(2) ? EPOLLET : 0) };
	enum validity validity;
	int ret;

	if (handle->fd >= 0)
		close_handle(handle);
	if (!one_in(10))
		draw_name(&request);
	validity = maybe_spoil(&request, open_fields);
	if (validity)
		return judge("open", validity, issue(device, KSHELF_IOC_OPEN, &request));

	ret = open_handle(device, &request, handle);
	/* A relative may have added another file under this number, which does no harm. */
	if (!ret && one_in(2))
		epoll_ctl(epoll, EPOLL_CTL_ADD, handle->fd, &event);
	return ret;
}

/* As a restore does: the object is filled before anyone can find it. */
static int build_and_link(struct handle *handle)
{
	struct kshelf_open request = draw_unnamed();
	int ret;

	close_handle(handle);
	draw_name(&request);
	request.flags = KSHELF_OPEN_CREATE | KSHELF_OPEN_UNLINKED;
	request.owner = KSHELF_SELF;
	ret = open_handle(device, &request, handle);
	if (ret)
		return ret;
	load(handle);
	run_batch(handle);
	return act(handle, KSHELF_IOC_LINK, 0, VALID);
}

static int control(struct handle *handle)
{
	const struct activity *activity = draw_activity(control_activities);
	int ret = activity->run(handle);

	judge_success(activity, handle, ret);
	return ret;
}

static int poll_handle(struct handle *handle)
{
	struct pollfd watch = { .fd = handle->fd, .events = one_in(2) ? POLLIN : POLLOUT };
	struct timespec wait = { .tv_nsec = (long)below(2 * KSHELF_MSEC) };
	int ready = ppoll(&watch, 1, &wait, NULL);

	require(ready >= 0 || errno == EINTR);
	require(!(watch.revents & POLLNVAL));
	require(ready < 0 || !handle->removed || watch.revents & POLLHUP);
	return ready > 0 ? 0 : -1;
}

static int epoll_handles(struct handle *handle)
{
	struct epoll_event events[HANDLES];

	return epoll_wait(epoll, events, HANDLES, one_in(4)) > 0 ? 0 : -1;
}

static int read_info(struct handle *handle)
{
	struct kshelf_info info = { .size = sizeof(info) };

	require(!issue(device, KSHELF_IOC_INFO, &info));
	require(info.max_value == KSHELF_MAX_VALUE);
	return 0;
}

static int enumerate(struct handle *handle)
{
	struct kshelf_description next = { .size = sizeof(next) };
	int ret;

	while (!(ret = issue(device, KSHELF_IOC_ENUMERATE, &next)))
		require(next.name[0] && next.rights);
	require(ret == -ENOENT);
	return 0;
}

/* Any command's number, on either sort of file, with no argument to read. */
static int refuse_stray_command(struct handle *handle)
{
	unsigned long command = _IO(KSHELF_IOCTL_TYPE, below(0x40));

	judge("stray command", MALFORMED, issue(one_in(4) ? device : handle->fd, command, NULL));
	return 0;
}

static void step(void)
{
	struct handle *handle = &handles[below(HANDLES)];
	const struct activity *activity = worker_activities;
	int ret;

	if (handle->fd >= 0 && !(handle->removed && one_in(4)))
		activity = draw_activity(worker_activities);
	ret = activity->run(handle);
	if (ret == -EIDRM)
		handle->removed = true;
	tally(activity->name, ret >= 0);
}

static void reap_children(void)
{
	int status;

	while (waitpid(-1, &status, WNOHANG) > 0)
		require(!status || WTERMSIG(status) == SIGKILL);
}

/* The child shares the handles, and so the deliveries and claims, for a while. */
static int fork_child(struct handle *handle)
{
	unsigned int seed = random();
	pid_t child;

	reap_children();
	if (forked)
		return -1;
	child = fork();
	if (child)
		return child;

	forked = true;
	srandom(seed);
	for (uint64_t left = below(100); left; left--)
		step();
	_exit(0);
}

/* The first is what a closed handle gets. */
const struct activity worker_activities[] = {
	{ "open",		15, 0, reopen },
	{ "close",		3, 0, close_handle },
	{ "build and link",	3, 0, build_and_link },
	{ "single call",	500, 0, run_single },
	{ "plain call",		150, 0, run_plain },
	{ "batch",		120, 0, run_batch },
	{ "control call",	160, 0, control },
	{ "poll",		20, 0, poll_handle },
	{ "epoll",		15, 0, epoll_handles },
	{ "info",		4, 0, read_info },
	{ "enumerate",		4, 0, enumerate },
	{ "stray command refused", 8, 0, refuse_stray_command },
	{ "fork",		2, 0, fork_child },
	{}
};

void work(uid_t uid, unsigned int seed)
{
	become(uid);
	srandom(seed);
	device = open_device();
	epoll = epoll_create1(0);
	require(device >= 0 && epoll >= 0);
	for (int i = 0; i < HANDLES; i++)
		handles[i].fd = -1;
	for (;;)
		step();
}

/* Leaves timers, work and RCU callbacks behind, again and again, for the unload to meet. */
void visit_until_unloaded(unsigned int seed)
{
	become(ALICE);
	srandom(seed);
	while ((device = open_device()) >= 0) {
		struct kshelf_open request = draw_unnamed();
		int ret = open_handle(device, &request, handles);

		close(device);
		if (!ret) {
			for (int i = 0; i < 5; i++)
				run_batch(handles);
			close_handle(handles);
		}
		usleep(below(20000));
	}
	_exit(0);
}
