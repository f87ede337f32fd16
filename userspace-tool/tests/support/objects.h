/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Short forms of the library's calls, with text for keys and values.
 *
 * Those that return text give the value, or the error's name such as "EAGAIN". It lasts until the
 * next such call. Those that cannot return an error fail the test instead.
 */
#ifndef TESTS_OBJECTS_H
#define TESTS_OBJECTS_H

#include "harness.h"

#define READ_WRITE	(KSHELF_READ | KSHELF_WRITE)
#define ALL_RIGHTS	(READ_WRITE | KSHELF_ADMIN)

/* Fields of an operation. */
#define VALUE(text)	.value = KSHELF_PTR(text), .len = strlen(text)
#define KEY(text)	.key = KSHELF_PTR(text), .key_len = strlen(text)
#define JOB(reply)	.id = (reply).id, .token = (reply).token

/* Sizes on both sides of where allocators and copies change their ways. */
#define VALUE_SIZES										\
	0, 1, 7, 8, 9, 55, 56, 57, 63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 512, 513,	\
	1024, 2048, 3896, 3984, 4095, 4096, 4097, 8191, 8192, 8193, 12288, 16385, 65535, 65536,	\
	65537, KSHELF_MAX_VALUE - 1, KSHELF_MAX_VALUE

/* Either kind */

#define object_of(handle)						\
	_Generic(handle, struct kshelf_queue * : kshelf_queue_object,	\
		 struct kshelf_cache * : kshelf_cache_object)(handle)

#define configure(handle, ...)	\
	kshelf_configure(object_of(handle), &(struct kshelf_config){ __VA_ARGS__ }, NULL)
#define set_capacity(handle, n)	\
	expect(configure(handle, .fields = KSHELF_SET_CAPACITY, .capacity = (n)), 0)
#define set_max_bytes(handle, n)	\
	expect(configure(handle, .fields = KSHELF_SET_MAX_BYTES, .max_bytes = (n)), 0)
#define set_max_attempts(handle, n)	\
	expect(configure(handle, .fields = KSHELF_SET_MAX_ATTEMPTS, .max_attempts = (n)), 0)
#define set_mode(handle, bits)	\
	expect(configure(handle, .fields = KSHELF_SET_MODE, .mode = (bits)), 0)
#define set_reject(handle)	\
	expect(configure(handle, .fields = KSHELF_SET_WHEN_FULL, .when_full = KSHELF_REJECT), 0)

/* 0 or the error, of opening an object of any kind and closing it again. */
int try_open(const char *name, unsigned int rights);
struct kshelf_description describe(struct kshelf_object *object);
/* What the caller can enumerate, as sorted "UID/NAME" words. */
const char *visible_names(void);
struct kshelf_info module_info(void);
/* The events that hold now, of POLLIN, POLLOUT and those that are always reported. */
int poll_now(int fd);

/* Queues */

#define QUEUE_OP(name, ...)	\
	((struct kshelf_queue_op){ .code = KSHELF_QUEUE_##name, __VA_ARGS__ })
#define queue_io(queue, reply, io, ...)	\
	kshelf_queue_op_ex(queue, &QUEUE_OP(__VA_ARGS__), reply, io)
#define queue_do(queue, reply, ...)	queue_io(queue, reply, NULL, __VA_ARGS__)
#define set_quota(queue, ...)	\
	expect(kshelf_queue_set_quota(queue, &(struct kshelf_set_quota){ __VA_ARGS__ }), 0)
#define ENTRY_QUOTA(n)	.quota = { .fields = KSHELF_QUOTA_ENTRIES, .entries = (n) }

/* @name may be NULL. */
struct kshelf_queue *new_queue(const char *name);
struct kshelf_queue *open_queue(const char *name, unsigned int rights);
uint64_t push(struct kshelf_queue *queue, int64_t priority, const char *value);
int try_push(struct kshelf_queue *queue, int64_t priority, const char *value);
const char *pop(struct kshelf_queue *queue, uint64_t wait_ns);
const char *peek(struct kshelf_queue *queue, uint64_t wait_ns);
const char *reserve(struct kshelf_queue *queue, uint64_t lease_ns, uint64_t wait_ns,
		    struct kshelf_queue_reply *job);
/* Pops all that is ready, and joins the values with spaces. */
const char *drain(struct kshelf_queue *queue);
/* Also checks that every entry ever pushed is accounted for. */
struct kshelf_queue_stats queue_stats(struct kshelf_queue *queue);
struct kshelf_queue_item queue_item(struct kshelf_queue *queue, uint64_t id);
struct kshelf_tenant_item tenant_item(struct kshelf_queue *queue, uint32_t tenant);
/* Children that block, behind those that already do, and expect @result in the end. */
pid_t start_pop(struct kshelf_queue *queue, const char *result);
pid_t start_push(struct kshelf_queue *queue, struct kshelf_queue_op op, int result);

/* Caches */

#define CACHE_OP(name, ...)	\
	((struct kshelf_cache_op){ .code = KSHELF_CACHE_##name, __VA_ARGS__ })
#define cache_io(cache, reply, io, ...)	\
	kshelf_cache_op_ex(cache, &CACHE_OP(__VA_ARGS__), reply, io)
#define cache_do(cache, reply, ...)	cache_io(cache, reply, NULL, __VA_ARGS__)

struct kshelf_cache *new_cache(const char *name);
struct kshelf_cache *open_cache(const char *name, unsigned int rights);
void set(struct kshelf_cache *cache, const char *key, const char *value, uint64_t ttl_ns);
const char *get(struct kshelf_cache *cache, const char *key);
/* The version and the time left of a key that is present. */
struct kshelf_cache_reply look_up(struct kshelf_cache *cache, const char *key);
/* Returns "" with a @token when the caller is to fill the key. */
const char *claim(struct kshelf_cache *cache, const char *key, uint64_t lease_ns, uint64_t wait_ns,
		  uint64_t *token);
struct kshelf_cache_stats cache_stats(struct kshelf_cache *cache);
/* The keys that a walk finds, as sorted words. */
const char *listed_keys(struct kshelf_cache *cache, const char *prefix);

#endif
