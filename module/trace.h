/* SPDX-License-Identifier: GPL-2.0-only */
/* Tracepoints. They carry sizes and numbers, never a key, its hash or a value. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kshelf

#if !defined(KSHELF_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KSHELF_TRACE_H

#include <linux/tracepoint.h>

#include "object/object.h"

DECLARE_EVENT_CLASS(kshelf_queue_entry,
		    TP_PROTO(const struct kshelf_object *object, u64 id, s64 priority, u32 tenant,
			     u32 len),
		    TP_ARGS(object, id, priority, tenant, len),
		    TP_STRUCT__entry(__field(uid_t, owner)
				     __array(char, name, KSHELF_MAX_NAME + 1)
				     __field(u64, id)
				     __field(s64, priority)
				     __field(u32, tenant)
				     __field(u32, len)),
		    TP_fast_assign(__entry->owner = __kuid_val(object->owner);
				   memcpy(__entry->name, object->name, sizeof(__entry->name));
				   __entry->id = id;
				   __entry->priority = priority;
				   __entry->tenant = tenant;
				   __entry->len = len;),
		    TP_printk("object=%u/%s id=%llu priority=%lld tenant=%u len=%u", __entry->owner,
			      __entry->name, __entry->id, __entry->priority, __entry->tenant,
			      __entry->len));

#define QUEUE_EVENT(name)								\
	DEFINE_EVENT(kshelf_queue_entry, name,						\
		     TP_PROTO(const struct kshelf_object *object, u64 id, s64 priority,	\
			      u32 tenant, u32 len),					\
		     TP_ARGS(object, id, priority, tenant, len))

QUEUE_EVENT(kshelf_push);
QUEUE_EVENT(kshelf_displace);
QUEUE_EVENT(kshelf_pop);
QUEUE_EVENT(kshelf_redeliver);

/* The id is a queue entry's id, a cache entry's version, or 0 for a miss. */
DECLARE_EVENT_CLASS(kshelf_entry,
		    TP_PROTO(const struct kshelf_object *object, u64 id, u32 len),
		    TP_ARGS(object, id, len),
		    TP_STRUCT__entry(__field(uid_t, owner)
				     __array(char, name, KSHELF_MAX_NAME + 1)
				     __field(u64, id)
				     __field(u32, len)),
		    TP_fast_assign(__entry->owner = __kuid_val(object->owner);
				   memcpy(__entry->name, object->name, sizeof(__entry->name));
				   __entry->id = id;
				   __entry->len = len;),
		    TP_printk("object=%u/%s id=%llu len=%u", __entry->owner, __entry->name,
			      __entry->id, __entry->len));

#define ENTRY_EVENT(name)								\
	DEFINE_EVENT(kshelf_entry, name,						\
		     TP_PROTO(const struct kshelf_object *object, u64 id, u32 len),	\
		     TP_ARGS(object, id, len))

ENTRY_EVENT(kshelf_hit);
ENTRY_EVENT(kshelf_miss);
ENTRY_EVENT(kshelf_set);
ENTRY_EVENT(kshelf_expire);
ENTRY_EVENT(kshelf_evict);

TRACE_EVENT(kshelf_refuse,
	    TP_PROTO(const struct kshelf_object *object, int error, u32 limit),
	    TP_ARGS(object, error, limit),
	    TP_STRUCT__entry(__field(uid_t, owner)
			     __array(char, name, KSHELF_MAX_NAME + 1)
			     __field(int, error)
			     __field(u32, limit)),
	    TP_fast_assign(__entry->owner = __kuid_val(object->owner);
			   memcpy(__entry->name, object->name, sizeof(__entry->name));
			   __entry->error = error;
			   __entry->limit = limit;),
	    TP_printk("object=%u/%s error=%d limit=%u", __entry->owner, __entry->name,
		      __entry->error, __entry->limit));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
