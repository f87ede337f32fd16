// SPDX-License-Identifier: GPL-2.0-only
/* LMDB on tmpfs, with a writable map and no sync. It has no TTL. A call is one transaction. */
#include <lmdb.h>

#include "peer.h"

struct client {
	MDB_env *env;
	MDB_dbi db;
	MDB_txn *reader;
	size_t key, value;
};

static void must_mdb(int error)
{
	if (error)
		errx(1, "LMDB: %s", mdb_strerror(error));
}

static void *open_database(const struct row *row)
{
	struct client *client = allocate(1, sizeof(*client));
	size_t bytes = (row->entries + 2 * row->batch) * (row->key + row->value + 64);

	must_mdb(mdb_env_create(&client->env));
	must_mdb(mdb_env_set_mapsize(client->env, roundup(8 * bytes, 64 << 20)));
	must_mdb(mdb_env_open(client->env, ".", MDB_NOSYNC | MDB_WRITEMAP | MDB_NOTLS, 0600));
	must_mdb(mdb_txn_begin(client->env, NULL, MDB_RDONLY, &client->reader));
	must_mdb(mdb_dbi_open(client->reader, NULL, 0, &client->db));
	mdb_txn_reset(client->reader);
	client->key = row->key;
	client->value = row->value;
	return client;
}

static void set(void *state, const struct item *items, size_t count)
{
	struct client *client = state;
	MDB_txn *writer;

	must_mdb(mdb_txn_begin(client->env, NULL, 0, &writer));
	for (size_t i = 0; i < count; i++) {
		MDB_val key = { client->key, (void *)items[i].key };
		MDB_val value = { client->value, (void *)items[i].value };

		must_mdb(mdb_put(writer, client->db, &key, &value, 0));
	}
	must_mdb(mdb_txn_commit(writer));
}

static void get(void *state, const struct item *items, char *out, size_t count)
{
	struct client *client = state;

	must_mdb(mdb_txn_renew(client->reader));
	for (size_t i = 0; i < count; i++) {
		MDB_val key = { client->key, (void *)items[i].key }, value;

		must_mdb(mdb_get(client->reader, client->db, &key, &value));
		require(value.mv_size == client->value);
		out = mempcpy(out, value.mv_data, value.mv_size);
	}
	mdb_txn_reset(client->reader);
}

const struct cache_peer lmdb_peer = {
	.name = "lmdb", .open = open_database, .set = set, .get = get,
};
