// SPDX-License-Identifier: GPL-2.0-only
#include <sys/mman.h>

#include "orders.h"
#include "process.h"

/* A hangup and timeout(1) each send one signal by two ways. */
#define ECHO_NS		(250 * KSHELF_MSEC)

#define FROM_TERMINAL	(SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGTSTP) | \
			 SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

static const int ending_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
static const int user_signals[] = { SIGUSR1, SIGUSR2 };

struct orders *orders;

/* The ending signals that this process has had itself. */
static struct {
	unsigned int count;
	uint64_t echoes_until;
} received[NR_SIGNALS];

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return must(memory == MAP_FAILED ? NULL : memory);
}

void open_orders(size_t nr_slots, unsigned int flags)
{
	struct process self = read_self();

	orders = shared_memory(sizeof(*orders) + nr_slots * sizeof(*orders->slots));
	orders->supervisor = self.pid;
	orders->has_terminal = self.foreground >= 0;
	orders->patient = flags & ORDERS_PATIENT;
	orders->nr_slots = nr_slots;
	if ((flags & ORDERS_SHARE_TERMINAL) && self.foreground == self.group)
		orders->shared_group = self.group;
	/* What nohup or a shell ignores for a command's sake must stay so where it could arrive. */
	catch_signals(SIGNAL_BIT(SIGHUP) | (orders->shared_group ? FROM_TERMINAL : 0));
}

static bool is_supervisor(void)
{
	return getpid() == orders->supervisor;
}

/* A keeper's pid cannot be reused before the supervisor has reaped it. */
static void wake_keepers(void)
{
	static unsigned int announced;
	unsigned int changes = orders->changes;

	if (changes == announced)
		return;
	announced = changes;
	for (size_t i = 0; i < orders->nr_slots; i++) {
		if (orders->slots[i].keeper)
			kill(orders->slots[i].keeper, SIGWAKE);
	}
}

void announce(void)
{
	orders->changes++;
	if (is_supervisor())
		wake_keepers();
	else if (!supervisor_is_gone())
		kill(orders->supervisor, SIGWAKE);
}

void order_stop(void)
{
	if (!atomic_exchange(&orders->stopping, true))
		announce();
}

void order_abort(void)
{
	orders->stopping = true;
	if (!atomic_exchange(&orders->aborting, true))
		announce();
}

/* Each process counts for itself, so that a signal which pkill or systemd sends to all is one. */
static void heed_ending_signal(int number)
{
	unsigned int passes;

	if (boot_time() < received[number].echoes_until)
		return;
	received[number].echoes_until = boot_time() + ECHO_NS;
	passes = ++received[number].count - (number == SIGTERM && orders->patient);

	orders->signal = number;
	orders->stopping = true;
	if (passes > orders->passed[number]) {
		orders->interrupt = number;
		orders->passed[number] = passes;
	}
	announce();
}

static void suspend(void)
{
	orders->suspended = true;
	announce();
	stop_self();
	orders->suspended = false;
}

static void heed_as_supervisor(uint32_t signals)
{
	for (size_t i = 0; i < ARRAY_SIZE(user_signals); i++) {
		if (signals & SIGNAL_BIT(user_signals[i])) {
			orders->passed[user_signals[i]]++;
			orders->changes++;
		}
	}
	if (signals & SIGNAL_BIT(SIGTSTP))
		suspend();
	if (signals & (SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGCONT)))
		orders->changes++;
	wake_keepers();
}

uint32_t heed_signals(void)
{
	uint32_t signals = take_signals();

	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++) {
		if (signals & SIGNAL_BIT(ending_signals[i]))
			heed_ending_signal(ending_signals[i]);
	}
	if (signals && is_supervisor())
		heed_as_supervisor(signals);
	return signals;
}

/* No terminal sends SIGTERM, and only SIGKILL follows it, so it must not be left out on a guess. */
bool reached_shared_group(int number)
{
	return orders->shared_group && received[number].count && number != SIGTERM;
}

bool supervisor_is_gone(void)
{
	return getppid() != orders->supervisor;
}

bool supervisor_is_stopped(void)
{
	struct process supervisor;

	if (supervisor_is_gone())
		return false;
	return orders->suspended ||
	       (read_process(orders->supervisor, &supervisor) && supervisor.state == 'T');
}
