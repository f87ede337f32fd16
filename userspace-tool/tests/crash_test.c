// SPDX-License-Identifier: GPL-2.0-only
/*
 * Workers that are killed and stopped lose no job, and finish none twice.
 *
 * vm-kernels: 6.12 custom
 */
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "support/queues.h"

#define SEED		1
#define WORKERS		8
#define JOBS		100000
#define JOBS_A_PUSH	500
#define ATTEMPTS	3
#define LEASE		(50 * KSHELF_MSEC)

/* What a job does to its worker, by its number modulo TROUBLE_EVERY. */
#define TROUBLE_EVERY	5000
enum { KILLS = 1, FAILS = 2, STOPS_ONCE = 3 };

static struct ledger {
	atomic_uchar acks[JOBS];
	/* The job that each worker is acking: a kill can come before it notes the outcome. */
	_Atomic uint32_t acking[WORKERS];
	atomic_uint stale_acks;
} *ledger;

static struct worker {
	pid_t pid;
	uint64_t stopped_at;
} workers[WORKERS];

static bool in_doubt[JOBS];
static unsigned int kills, stops;

/* Acks @job. Odd workers reserve the next in the same call: returns whether there is one. */
static bool finish(struct kshelf_queue *queue, int self, struct kshelf_queue_reply *job,
		   uint32_t *number)
{
	uint32_t finished = *number;
	bool acked;
	ssize_t ret;

	ledger->acking[self] = finished;
	if (self % 2) {
		ret = kshelf_queue_ack_reserve(queue, number, sizeof(*number), LEASE, 0, job);
		acked = job->flags & KSHELF_REPLY_ACKED;
	} else {
		ret = kshelf_queue_ack(queue, job);
		acked = !ret;
	}
	if (acked) {
		ledger->acks[finished]++;
	} else {
		expect(ret, -ESTALE);
		ledger->stale_acks++;
	}
	ledger->acking[self] = JOBS;
	return ret > 0;
}

static bool do_job(struct kshelf_queue *queue, int self, struct kshelf_queue_reply *job,
		   uint32_t *number)
{
	unsigned int trouble = *number % TROUBLE_EVERY;

	expect_within(*number, 0, JOBS - 1);
	expect_within(job->attempts, 1, ATTEMPTS);
	if (trouble == FAILS) {
		int ret = kshelf_queue_release(queue, job, 0, 1);

		expect_true(!ret || ret == -ESTALE);
		return false;
	}
	if (trouble == KILLS)
		raise(SIGKILL);
	if (trouble == STOPS_ONCE && job->attempts == 1)
		raise(SIGSTOP);
	return finish(queue, self, job, number);
}

static void work(int self)
{
	struct kshelf_queue *queue = open_queue("jobs", KSHELF_READ);
	struct kshelf_queue_reply job;
	uint32_t number;

	for (;;) {
		expect(kshelf_queue_reserve(queue, &number, sizeof(number), LEASE, KSHELF_FOREVER,
					    &job), sizeof(number));
		while (do_job(queue, self, &job, &number))
			;
	}
}

static void start_worker(int self)
{
	pid_t pid;

	ledger->acking[self] = JOBS;
	in_child(pid)
		work(self);
	workers[self] = (struct worker){ .pid = pid };
}

static void bury(int self)
{
	kill_child(workers[self].pid);
	if (ledger->acking[self] < JOBS)
		in_doubt[ledger->acking[self]] = true;
}

/* Replaces the worker if it was killed, and lets it go on once its lease has long ended. */
static void tend(int self)
{
	struct worker *worker = &workers[self];
	siginfo_t child = { 0 };

	expect(waitid(P_PID, worker->pid, &child, WEXITED | WSTOPPED | WNOHANG | WNOWAIT), 0);
	if (!child.si_pid)
		return;
	if (child.si_code != CLD_STOPPED) {
		expect(child.si_code, CLD_KILLED);
		expect(child.si_status, SIGKILL);
		bury(self);
		start_worker(self);
		kills++;
	} else if (!worker->stopped_at) {
		worker->stopped_at = now_ns();
		stops++;
	} else if (now_ns() > worker->stopped_at + 2 * LEASE) {
		worker->stopped_at = 0;
		expect(kill(worker->pid, SIGCONT), 0);
	}
}

static uint64_t tend_and_count_unfinished(struct kshelf_queue *queue)
{
	struct kshelf_queue_stats stats = queue_stats(queue);

	for (int i = 0; i < WORKERS; i++)
		tend(i);
	return stats.entries - stats.dead;
}

static void push_jobs(struct kshelf_queue *queue, uint32_t first)
{
	static struct kshelf_queue_reply replies[JOBS_A_PUSH];
	static struct kshelf_queue_op ops[JOBS_A_PUSH];
	static uint32_t numbers[JOBS_A_PUSH];

	for (int i = 0; i < JOBS_A_PUSH; i++) {
		numbers[i] = first + i;
		ops[i] = QUEUE_OP(PUSH, .value = KSHELF_PTR(&numbers[i]), .len = sizeof(*numbers));
	}
	expect(kshelf_queue_op_batch(queue, ops, replies, JOBS_A_PUSH, NULL), JOBS_A_PUSH);
}

static void list_dead(struct kshelf_queue *queue, unsigned char *dead)
{
	struct kshelf_queue_item item;
	uint32_t number;
	struct kshelf_list walk = {
		.flags = KSHELF_LIST_VALUES, .states = 1U << KSHELF_DEAD,
		.buffer = KSHELF_PTR(&number), .buffer_size = sizeof(number),
	};

	while (!walk.done) {
		int count = kshelf_queue_list(queue, &walk, &item, 1);

		expect_within(count, 0, 1);
		if (count) {
			expect(item.attempts, ATTEMPTS);
			expect_within(number, 0, JOBS - 1);
			dead[number]++;
		}
	}
}

static void check_ledger(struct kshelf_queue *queue)
{
	struct kshelf_queue_stats stats = queue_stats(queue);
	unsigned int noted = 0, unnoted = 0;
	static unsigned char dead[JOBS];

	list_dead(queue, dead);
	for (int i = 0; i < JOBS; i++) {
		unsigned int ends = ledger->acks[i] + dead[i];

		if (ends > 1 || (!ends && !in_doubt[i]))
			fail_at(HERE("job"), "%d: acked %u times and dead %u times", i,
				ledger->acks[i], dead[i]);
		if (i % TROUBLE_EVERY == KILLS || i % TROUBLE_EVERY == FAILS)
			expect(dead[i], 1);
		noted += ledger->acks[i];
		unnoted += !ends;
	}
	expect(stats.pushed, JOBS);
	expect(stats.acked, noted + unnoted);
	expect(stats.acked + stats.dead, JOBS);
	print_message("%llu acked (%u during a kill), %llu dead, %llu redelivered\n",
		      stats.acked, unnoted, stats.dead, stats.redelivered);
	print_message("%u kills, %u stops, %u stale acks\n", kills, stops, ledger->stale_acks);
}

static void every_job_is_acked_once_or_dead(void **state)
{
	struct kshelf_queue *queue = new_queue("jobs");

	srandom(SEED);
	set_max_attempts(queue, ATTEMPTS);
	ledger = new_pages(sizeof(*ledger));
	for (int i = 0; i < WORKERS; i++)
		start_worker(i);

	for (uint32_t first = 0; first < JOBS; first += JOBS_A_PUSH) {
		push_jobs(queue, first);
		expect(kill(workers[random() % WORKERS].pid, random() % 3 ? SIGKILL : SIGSTOP), 0);
		await(tend_and_count_unfinished(queue) < JOBS_A_PUSH);
	}
	await(!tend_and_count_unfinished(queue));

	for (int i = 0; i < WORKERS; i++)
		bury(i);
	check_ledger(queue);
}

/* What follows runs as a preloading server does: the workers are forks that share one handle. */

#define AWAITED_JOBS	10000

static void answer(struct kshelf_queue *queue)
{
	struct kshelf_queue_reply job;
	uint32_t number;
	char note[32];

	for (;;) {
		unsigned int trouble;
		int len;

		/* No lease ends, so a job that is not returned by a death is never answered. */
		expect(kshelf_queue_reserve(queue, &number, sizeof(number), HOUR, KSHELF_FOREVER,
					    &job), sizeof(number));
		trouble = number % (TROUBLE_EVERY / 10);
		if (trouble == KILLS)
			raise(SIGKILL);
		len = sprintf(note, "%s of %u", trouble == FAILS ? "reason" : "result", number);
		sched_yield();
		expect(trouble == FAILS ? kshelf_queue_fail(queue, &job, 0, 1, note, len) :
					  kshelf_queue_complete(queue, &job, note, len), 0);
	}
}

static void replace_answerer(struct kshelf_queue *queue, pid_t *pid)
{
	siginfo_t child = { 0 };

	if (*pid) {
		expect(waitid(P_PID, *pid, &child, WEXITED | WNOHANG | WNOWAIT), 0);
		if (!child.si_pid)
			return;
		expect(child.si_code, CLD_KILLED);
		kill_child(*pid);
		kills++;
	}
	in_child(*pid)
		answer(queue);
}

/* Returns whether the job is done. Otherwise it is dead, and must say why. */
static bool check_answer(uint32_t number, const struct kshelf_queue_reply *reply, const char *note)
{
	unsigned int trouble = number % (TROUBLE_EVERY / 10);
	bool done = reply->state == KSHELF_DONE;
	char wanted[32];

	set_case("job %u", number);
	sprintf(wanted, "%s of %u", done ? "result" : "reason", number);
	if (done) {
		expect_true(trouble != KILLS && trouble != FAILS);
	} else {
		expect(reply->state, KSHELF_DEAD);
		expect(reply->attempts, ATTEMPTS);
		if (reply->failure == KSHELF_WORKER_DIED)
			return false;
		expect(reply->failure, KSHELF_RELEASED);
		expect(trouble, FAILS);
	}
	expect_text(note, wanted);
	return done;
}

static void every_awaited_job_gives_its_result_or_its_reason(void **state)
{
	struct kshelf_queue *queue = new_queue(NULL);
	static uint64_t ids[AWAITED_JOBS];
	pid_t pids[WORKERS] = { 0 };
	unsigned int done = 0;

	kills = 0;
	srandom(SEED);
	set_max_attempts(queue, ATTEMPTS);
	for (uint32_t i = 0; i < AWAITED_JOBS; i++)
		expect(kshelf_queue_push(queue, 0, &i, sizeof(i), &ids[i]), 0);

	for (uint32_t i = 0; i < AWAITED_JOBS; i++) {
		struct kshelf_queue_reply reply;
		const char *note = wait_for(queue, ids[i], 0, &reply);

		while (reply.outcome.error == -EAGAIN || reply.outcome.error == -ETIMEDOUT) {
			for (int n = 0; n < WORKERS; n++)
				replace_answerer(queue, &pids[n]);
			expect(kill(pids[random() % WORKERS], SIGKILL), 0);
			note = wait_for(queue, ids[i], MOMENT, &reply);
		}
		expect(reply.outcome.error, 0);
		done += check_answer(i, &reply, note);
	}
	expect(queue_stats(queue).acked, done);
	expect(queue_stats(queue).dead, AWAITED_JOBS - done);
	print_message("%u results, %u reasons, %llu redelivered, %u kills\n", done,
		      AWAITED_JOBS - done, queue_stats(queue).redelivered, kills);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_job_is_acked_once_or_dead),
		TEST(every_awaited_job_gives_its_result_or_its_reason),
	};

	return RUN_SUITE(tests);
}
