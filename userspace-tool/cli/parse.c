// SPDX-License-Identifier: GPL-2.0-only
#include <grp.h>
#include <pwd.h>

#include "parse.h"

#define DIGITS		"0123456789"
#define OUT_OF_RANGE	"is out of range"

struct unit {
	const char *name;
	uint64_t worth;
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us", 1000 },
	{ "ms", KSHELF_MSEC },
	{ "s", KSHELF_SEC },
	{ "m", 60 * KSHELF_SEC },
	{ "min", 60 * KSHELF_SEC },
	{ "h", 3600 * KSHELF_SEC },
	{ "d", 86400 * KSHELF_SEC },
	{ NULL, 0 },
};

static const struct unit size_units[] = {
	{ "", 1 }, { "B", 1 },
	{ "K", 1ULL << 10 }, { "KiB", 1ULL << 10 }, { "k", 1ULL << 10 },
	{ "M", 1ULL << 20 }, { "MiB", 1ULL << 20 },
	{ "G", 1ULL << 30 }, { "GiB", 1ULL << 30 },
	{ "T", 1ULL << 40 }, { "TiB", 1ULL << 40 },
	{ NULL, 0 },
};

static const char *const state_names[] = {
	[KSHELF_READY] = "ready",
	[KSHELF_DELAYED] = "delayed",
	[KSHELF_RESERVED] = "reserved",
	[KSHELF_DEAD] = "dead",
	[KSHELF_DONE] = "done",
	[KSHELF_EXPIRED] = "expired",
	[KSHELF_DISPLACED] = "displaced",
	[KSHELF_CANCELLED] = "cancelled",
	[KSHELF_FLUSHED] = "flushed",
};

static const char *const failure_names[] = {
	[KSHELF_NO_FAILURE] = "none",
	[KSHELF_RELEASED] = "released",
	[KSHELF_LEASE_LOST] = "lease-lost",
	[KSHELF_WORKER_DIED] = "worker-died",
};

static bool is_word(const char *text, size_t len, const char *word)
{
	return strlen(word) == len && !memcmp(text, word, len);
}

static bool is_number(const char *text)
{
	return *text && !text[strspn(text, DIGITS)];
}

static const char *parse_up_to(const char *text, uint64_t max, uint64_t *result)
{
	if (!is_number(text))
		return "is not a whole number of 0 or more";
	errno = 0;
	*result = strtoull(text, NULL, 10);
	return errno || *result > max ? OUT_OF_RANGE : NULL;
}

const char *parse_u64(const char *text, uint64_t *result)
{
	return parse_up_to(text, UINT64_MAX, result);
}

const char *parse_u32(const char *text, uint64_t *result)
{
	return parse_up_to(text, UINT32_MAX, result);
}

static const char *parse_signed(const char *text, int64_t max, uint64_t *result)
{
	int64_t number;

	if (!is_number(text + (*text == '-' || *text == '+')))
		return "is not a whole number";
	errno = 0;
	number = strtoll(text, NULL, 10);
	*result = number;
	return errno || number > max || number < -max - 1 ? OUT_OF_RANGE : NULL;
}

const char *parse_s64(const char *text, uint64_t *result)
{
	return parse_signed(text, INT64_MAX, result);
}

const char *parse_s32(const char *text, uint64_t *result)
{
	return parse_signed(text, INT32_MAX, result);
}

const char *parse_count(const char *text, uint64_t *result)
{
	return parse_u64(text, result) || !*result ? "is not a whole number of 1 or more" : NULL;
}

const char *parse_limit(const char *text, uint64_t *result)
{
	*result = KSHELF_UNLIMITED;
	return strcmp(text, "unlimited") ? parse_up_to(text, INT64_MAX, result) : NULL;
}

/* Reads "12.5" and a unit from *@text. Returns false if malformed; an overflow saturates. */
static bool take_quantity(const char **text, const struct unit *unit, uint64_t *amount)
{
	const char *whole = *text;
	size_t whole_len = strspn(whole, DIGITS);
	const char *fraction = whole + whole_len + (whole[whole_len] == '.');
	size_t fraction_len = strspn(fraction, DIGITS);
	const char *name = fraction + fraction_len;
	size_t name_len = strcspn(name, DIGITS ".");
	uint64_t part = 0;

	while (unit->name && !is_word(name, name_len, unit->name))
		unit++;
	if (!unit->name || !(whole_len + fraction_len) || (!name_len && *name))
		return false;

	/* From the last digit to the first, which keeps the result exact. */
	while (fraction_len--)
		part = (part + (fraction[fraction_len] - '0') * unit->worth) / 10;
	if (__builtin_mul_overflow(strtoull(whole, NULL, 10), unit->worth, amount) ||
	    __builtin_add_overflow(*amount, part, amount))
		*amount = UINT64_MAX;
	*text = name + name_len;
	return true;
}

const char *parse_size(const char *text, uint64_t *result)
{
	*result = KSHELF_UNLIMITED;
	if (!strcmp(text, "unlimited"))
		return NULL;
	if (!take_quantity(&text, size_units, result) || *text)
		return "is not a size such as 4096, 64K or 64MiB";
	return *result > INT64_MAX ? OUT_OF_RANGE : NULL;
}

const char *parse_duration(const char *text, uint64_t *result)
{
	static const struct unit seconds[] = { { "", KSHELF_SEC }, { NULL, 0 } };
	const struct unit *units = text[strspn(text, DIGITS ".")] ? time_units : seconds;
	uint64_t amount;

	*result = KSHELF_FOREVER;
	if (!strcmp(text, "forever"))
		return NULL;
	*result = 0;
	do {
		if (!take_quantity(&text, units, &amount))
			return "is not a duration such as 30, 250ms, 1.5s, 10m, 1h30m or 2d";
		*result = time_after(*result, amount);
	} while (*text);
	return *result > INT64_MAX ? "is too long for the clock" : NULL;
}

const char *parse_finite(const char *text, uint64_t *result)
{
	return parse_duration(text, result) ?: *result == KSHELF_FOREVER ? "must be finite" : NULL;
}

const char *parse_lease(const char *text, uint64_t *result)
{
	return parse_finite(text, result) ?: !*result ? "must be longer than 0" : NULL;
}

const char *parse_mode(const char *text, uint64_t *result)
{
	*result = strtoull(text, NULL, 8);
	if (!*text || text[strspn(text, "01234567")] || (*result & ~0666ULL))
		return "is not an octal mode within 0666, such as 660";
	return NULL;
}

const char *parse_user(const char *text, uint64_t *result)
{
	const struct passwd *user;

	if (is_number(text))
		return parse_u32(text, result);
	user = getpwnam(text);
	if (!user)
		return "is neither a number nor a user";
	*result = user->pw_uid;
	return NULL;
}

const char *parse_group(const char *text, uint64_t *result)
{
	const struct group *group;

	if (is_number(text))
		return parse_u32(text, result);
	group = getgrnam(text);
	if (!group)
		return "is neither a number nor a group";
	*result = group->gr_gid;
	return NULL;
}

static bool find_name(const char *const *names, size_t count, struct bytes text, uint64_t *index)
{
	for (*index = 0; *index < count; ++*index) {
		if (is_word(text.data, text.len, names[*index]))
			return true;
	}
	return false;
}

static const char *find_state(const char *text, size_t len, uint64_t *state)
{
	if (find_name(state_names, ARRAY_SIZE(state_names), (struct bytes){ text, len }, state))
		return NULL;
	return "is not one of ready, delayed, reserved, dead, done, expired, displaced, cancelled and flushed";
}

const char *parse_state(const char *text, uint64_t *result)
{
	return find_state(text, strlen(text), result);
}

const char *parse_states(const char *text, uint64_t *result)
{
	*result = (1U << ARRAY_SIZE(state_names)) - 1;
	if (!strcmp(text, "all"))
		return NULL;
	*result = 0;
	do {
		size_t len = strcspn(text, ",");
		uint64_t state;
		const char *fault = find_state(text, len, &state);

		if (fault)
			return fault;
		*result |= 1U << state;
		text += len;
	} while (*text++);
	return NULL;
}

const char *state_name(unsigned int state)
{
	return state < ARRAY_SIZE(state_names) ? state_names[state] : "unknown";
}

const char *parse_failure(const char *text, uint64_t *result)
{
	if (find_name(failure_names, ARRAY_SIZE(failure_names), bytes_of(text), result))
		return NULL;
	return "is not one of released, lease-lost and worker-died";
}

const char *failure_name(unsigned int failure)
{
	return failure < ARRAY_SIZE(failure_names) ? failure_names[failure] : "unknown";
}

const char *kind_name(unsigned int kind)
{
	return kind == KSHELF_QUEUE ? "queue" : kind == KSHELF_CACHE ? "cache" : "object";
}

const char *policy_name(unsigned int kind, unsigned int when_full)
{
	if (when_full == KSHELF_REJECT)
		return "reject";
	if (kind != KSHELF_QUEUE)
		return "evict";
	return when_full == KSHELF_KEEP_BEST ? "keep-best" : "replace";
}

const char *parse_policy(const char *text, unsigned int kind, uint32_t *when_full)
{
	for (*when_full = KSHELF_MAKE_ROOM; *when_full <= KSHELF_KEEP_BEST; ++*when_full) {
		if (!strcmp(text, policy_name(kind, *when_full)))
			return NULL;
	}
	return kind == KSHELF_QUEUE ? "is not one of keep-best, replace and reject" :
				      "is neither evict nor reject";
}
