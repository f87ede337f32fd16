/* SPDX-License-Identifier: MIT */
/* Tables that name a struct's members, and by which arguments fill it and dicts report it. */
#ifndef KSHELF_PYTHON_FIELDS_H
#define KSHELF_PYTHON_FIELDS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>

#include "kshelf.h"

enum field_type {
	FIELD_U16,
	FIELD_U32,
	FIELD_U64,
	FIELD_S32,
	FIELD_S64,
	FIELD_BOOL,		/* a u32 */
	FIELD_DURATION,		/* nanoseconds for seconds or a timedelta; None is for ever */
	/* Input only */
	FIELD_BYTES,		/* a pointer, with its length at @len_offset */
	FIELD_SWITCH,		/* no member: the flag is set if the argument is true */
	FIELD_OBJECT,		/* a borrowed reference */
	/* Output only */
	FIELD_STRING,
	FIELD_STRUCT,		/* described by @members */
	FIELD_REFUSALS,		/* counts by enum kshelf_limit */
};

/* A table ends with an entry that has no name. A field with a @flag is optional: None skips it. */
struct field {
	const char *name;
	enum field_type type;
	uint32_t flag;
	size_t offset;
	size_t len_offset;
	const struct field *members;
};

/* These describe members of the type that the table's file has defined as STRUCT. */
#define MEMBER(label, kind, member) \
	.name = (label), .type = (kind), .offset = offsetof(STRUCT, member)
#define NUMBER_AS(label, member) MEMBER(label, _Generic(((STRUCT *)0)->member,		\
	__u16 : FIELD_U16, __u32 : FIELD_U32, __u64 : FIELD_U64, __s32 : FIELD_S32,	\
	__s64 : FIELD_S64), member)
#define NUMBER(member)		NUMBER_AS(#member, member)
#define BOOLEAN(member)		MEMBER(#member, FIELD_BOOL, member)
#define DURATION(stem)		MEMBER(#stem, FIELD_DURATION, stem##_ns)
#define BYTES(label, member, len) \
	MEMBER(label, FIELD_BYTES, member), .len_offset = offsetof(STRUCT, len)
#define SWITCH(label, bit)	.name = (label), .type = FIELD_SWITCH, .flag = (bit)
#define NESTED(member, table)	MEMBER(#member, FIELD_STRUCT, member), .members = (table)

/* A function takes the first @known of @fields, the first @positional of them also by position. */
struct signature {
	const char *function;
	const struct field *fields;
	int required;
	int positional;
	int known;
};

#define ALL_FIELDS	INT_MAX

/* The arguments of a METH_FASTCALL | METH_KEYWORDS function. */
struct arguments {
	PyObject *const *values;
	Py_ssize_t count;
	PyObject *keywords;
};

/* A struct that is being filled. It points into the arguments, and into @copies unless NULL. */
struct input {
	void *target;
	uint32_t flags;
	PyObject *copies;
};

int input_init(void);

/* These return 0, or -1 with an exception set. The caller drops @input's copies in either case. */
int input_parse(struct input *input, const struct signature *signature,
		const struct arguments *arguments);
int input_set(struct input *input, const struct signature *signature, PyObject *name,
	      PyObject *value);

PyObject *output_dict(const struct field *fields, const void *source);

extern const struct field config_fields[], description_fields[], info_fields[];
extern const struct field quota_fields[], tenant_fields[], walk_fields[];
extern const struct field queue_item_fields[], queue_stats_fields[];
extern const struct field cache_item_fields[], cache_stats_fields[];

#endif
