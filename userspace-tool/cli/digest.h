/* SPDX-License-Identifier: GPL-2.0-only */
/* The end of a SHA-256, whose call differs between the versions of Nettle. */
#ifndef CLI_DIGEST_H
#define CLI_DIGEST_H

#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <nettle/version.h>

#define DIGEST_TEXT_SIZE	(BASE16_ENCODE_LENGTH(SHA256_DIGEST_SIZE) + 1)

/* Puts the digest in @text, in hexadecimal, and starts @hash afresh. */
static inline void spell_digest(struct sha256_ctx *hash, char *text)
{
	uint8_t digest[SHA256_DIGEST_SIZE];

#if NETTLE_VERSION_MAJOR >= 4
	sha256_digest(hash, digest);
#else
	sha256_digest(hash, sizeof(digest), digest);
#endif
	base16_encode_update(text, sizeof(digest), digest);
	text[DIGEST_TEXT_SIZE - 1] = '\0';
}

#endif
