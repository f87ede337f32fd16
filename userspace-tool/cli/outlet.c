// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "orders.h"
#include "outlet.h"

#define PATIENCE_NS	(2 * KSHELF_SEC)
#define ERASE_LINE	"\033[K"

static struct outlet outlets[NR_OUTLETS] = { { .fd = STDOUT_FILENO }, { .fd = STDERR_FILENO } };
static bool same_file;
static const char *message_subject;
/* Each outlet has a byte of this file. The kernel unlocks it for a process that dies. */
static int lock_fd;

void buffer_add(struct buffer *buffer, struct bytes bytes)
{
	if (!bytes.len)
		return;
	if (buffer->len + bytes.len > buffer->size) {
		buffer->size = 2 * buffer->len + bytes.len;
		buffer->data = must(realloc(buffer->data, buffer->size));
	}
	memcpy(buffer->data + buffer->len, bytes.data, bytes.len);
	buffer->len += bytes.len;
}

void buffer_clear(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

static bool is_writable(int fd)
{
	return (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

void open_outlets(const char *subject)
{
	struct stat out, err;

	message_subject = subject;
	same_file = !fstat(STDOUT_FILENO, &out) && !fstat(STDERR_FILENO, &err) &&
		    out.st_dev == err.st_dev && out.st_ino == err.st_ino &&
		    is_writable(STDERR_FILENO);
	lock_fd = memfd_create("kshelf-output", MFD_CLOEXEC);
	if (lock_fd < 0)
		die("cannot make a lock for the output: %m");
}

int outlet_lock_fd(void)
{
	return lock_fd;
}

static void drop_pending(struct outlet *outlet)
{
	buffer_clear(&outlet->pending);
	outlet->sent = 0;
}

void forget_outlets(void)
{
	for (size_t i = 0; i < NR_OUTLETS; i++) {
		drop_pending(&outlets[i]);
		outlets[i].writer = NULL;
		outlets[i].locked = false;
	}
}

struct outlet *outlet_of(int fd)
{
	return &outlets[fd == STDERR_FILENO && !same_file];
}

static void record_error(int fd, int error)
{
	int none = 0;

	/* Whoever starts a program with 2>&- wants silence. */
	if (fd == STDERR_FILENO && error == EBADF)
		return;
	atomic_compare_exchange_strong(&orders->write_errors[fd], &none, error);
	order_abort();
}

void abort_if_closed(int fd)
{
	struct pollfd state = { .fd = fd };

	if (poll(&state, 1, 0) > 0)
		record_error(fd, EPIPE);
	else if (!is_writable(fd))
		record_error(fd, EBADF);
}

static int set_lock(const struct outlet *outlet, short type)
{
	struct flock byte = { .l_type = type, .l_start = outlet->fd, .l_len = 1 };

	return fcntl(lock_fd, F_SETLKW, &byte);
}

static void unlock_if_idle(struct outlet *outlet)
{
	if (!outlet->locked || outlet->pending.len || outlet->writer)
		return;
	set_lock(outlet, F_UNLCK);
	outlet->locked = false;
}

void outlet_add(struct outlet *outlet, const void *writer, struct bytes bytes)
{
	if (!bytes.len)
		return;
	if (outlet->writer != writer)
		outlet_end_line(outlet);
	if (outlet->has_progress && !outlet->writer && !outlet->pending.len)
		buffer_add(&outlet->pending, bytes_of(ERASE_LINE));
	buffer_add(&outlet->pending, bytes);
	outlet->writer = bytes.data[bytes.len - 1] == '\n' ? NULL : writer;
}

void outlet_end_line(struct outlet *outlet)
{
	if (outlet->writer)
		buffer_add(&outlet->pending, bytes_of("\n"));
	outlet->writer = NULL;
}

void outlet_leave_line(struct outlet *outlet)
{
	outlet->writer = NULL;
	unlock_if_idle(outlet);
}

void tell(const char *format, ...)
{
	char *news, *line;
	va_list list;

	va_start(list, format);
	if (vasprintf(&news, format, list) < 0)
		must(NULL);
	va_end(list);
	line = text_of("kshelf: %s: %s\n", message_subject, news);
	outlet_add(outlet_of(STDERR_FILENO), &message_subject, bytes_of(line));
	free(line);
	free(news);
}

static void give_up(struct outlet *outlet, int error)
{
	record_error(outlet->fd, error);
	drop_pending(outlet);
	outlet_leave_line(outlet);
}

/* O_NONBLOCK would change the file for all who share it, so a timer ends the waits. */
static void send_some(struct outlet *outlet)
{
	struct buffer *pending = &outlet->pending;
	ssize_t ret = -1;

	interrupt_soon();
	outlet->locked = outlet->locked || !set_lock(outlet, F_WRLCK);
	if (outlet->locked)
		ret = write(outlet->fd, pending->data + outlet->sent, pending->len - outlet->sent);

	if (ret >= 0)
		outlet->sent += ret;
	else if (errno == EDEADLK)
		outlet_end_line(&outlets[outlet == outlets]);
	else if (errno != EINTR && errno != EAGAIN)
		give_up(outlet, errno);
	if (outlet->sent == pending->len)
		drop_pending(outlet);
	unlock_if_idle(outlet);
}

void watch_outlets(struct pollfd *fds)
{
	for (size_t i = 0; i < NR_OUTLETS; i++) {
		fds[i] = (struct pollfd){
			.fd = outlets[i].pending.len ? outlets[i].fd : -1, .events = POLLOUT,
		};
	}
}

void serve_outlets(const struct pollfd *fds)
{
	for (size_t i = 0; i < NR_OUTLETS; i++) {
		if (fds[i].revents)
			send_some(&outlets[i]);
	}
}

static size_t unsent(const struct outlet *outlet)
{
	return outlet->pending.len - outlet->sent;
}

static bool in_a_hurry(void)
{
	return orders->signal || orders->aborting ||
	       (getpid() != orders->supervisor && supervisor_is_gone());
}

void flush_outlets(void)
{
	uint64_t deadline = KSHELF_FOREVER;
	struct pollfd fds[NR_OUTLETS];
	size_t left, before = 0;

	while ((left = unsent(&outlets[0]) + unsent(&outlets[1]))) {
		heed_signals();
		if (in_a_hurry() && (left < before || deadline == KSHELF_FOREVER))
			deadline = boot_time() + PATIENCE_NS;
		before = left;
		watch_outlets(fds);
		poll_until(fds, NR_OUTLETS, deadline);
		serve_outlets(fds);

		for (size_t i = 0; i < NR_OUTLETS; i++) {
			if (unsent(&outlets[i]) && boot_time() >= deadline)
				give_up(&outlets[i], ETIMEDOUT);
		}
	}
}
