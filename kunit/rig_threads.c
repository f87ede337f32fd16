// SPDX-License-Identifier: GPL-2.0-only
/* Other contexts for a test to run in: threads and softirq. */
#include <linux/completion.h>
#include <linux/kthread.h>
#include <linux/sched/task.h>
#include <linux/timer.h>

#include "rig.h"

#define STEPS_PER_SOFTIRQ	4

struct rig_thread {
	struct task_struct *task;
	void (*run)(void *data);
	void *data;
	struct completion started;
	struct completion ended;
};

static int thread_main(void *data)
{
	struct rig_thread *thread = data;

	complete(&thread->started);
	thread->run(thread->data);
	complete(&thread->ended);
	return 0;
}

/* Stopping a thread interrupts its waits, as a signal would. */
static void stop_thread(void *data)
{
	struct rig_thread *thread = data;

	kthread_stop(thread->task);
	put_task_struct(thread->task);
}

/* @run may use KUNIT_EXPECT_* but not KUNIT_ASSERT_*, and must end once it is told to stop. */
struct rig_thread *rig_spawn(struct kunit *test, void (*run)(void *data), void *data)
{
	struct rig_thread *thread = rig_alloc(test, sizeof(*thread));

	thread->run = run;
	thread->data = data;
	init_completion(&thread->started);
	init_completion(&thread->ended);
	thread->task = kthread_create(thread_main, thread, "kshelf-kunit");
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, thread->task);
	get_task_struct(thread->task);
	wake_up_process(thread->task);
	wait_for_completion(&thread->started);
	rig_defer(test, stop_thread, thread);
	return thread;
}

/* A task sets its state before it looks whether it needs to sleep at all. */
bool rig_asleep(struct rig_thread *thread)
{
	return READ_ONCE(thread->task->__state) == TASK_INTERRUPTIBLE &&
	       !data_race(task_is_runnable(thread->task));	/* the callers look again */
}

bool rig_ended(struct rig_thread *thread)
{
	return completion_done(&thread->ended);
}

/* Tells a thread to stop, and waits until it has. */
void rig_join(struct kunit *test, struct rig_thread *thread)
{
	kunit_release_action(test, stop_thread, thread);
}

static void take_step(struct rig_racer *racer)
{
	racer->fault = racer->fault ?: racer->step(racer);
	WRITE_ONCE(racer->steps, racer->steps + 1);
}

static void race_in_thread(void *racer)
{
	while (!kthread_should_stop()) {
		take_step(racer);
		cond_resched();
	}
}

static void race_in_timer(struct timer_list *timer)
{
	struct rig_racer *racer = container_of(timer, struct rig_racer, timer);
	int i;

	if (!in_serving_softirq())
		racer->fault = "not in softirq context";
	for (i = 0; i < STEPS_PER_SOFTIRQ; i++)
		take_step(racer);
	mod_timer(timer, jiffies + 1);
}

static void stop_timer(void *timer)
{
	timer_shutdown_sync(timer);
}

static void start_racer(struct kunit *test, struct rig_racer *racer)
{
	racer->gfp = racer->in_softirq ? GFP_ATOMIC : GFP_KERNEL;
	if (racer->in_softirq) {
		timer_setup(&racer->timer, race_in_timer, 0);
		rig_defer(test, stop_timer, &racer->timer);
		mod_timer(&racer->timer, jiffies);
	} else {
		racer->thread = rig_spawn(test, race_in_thread, racer);
	}
}

/* Runs copies of the @count racers at once, until each has taken its least steps. */
void rig_race(struct kunit *test, const struct rig_racer *field, unsigned int count, void *shared)
{
	struct rig_racer *racers = rig_alloc(test, count * sizeof(*racers));
	unsigned int i;

	for (i = 0; i < count; i++) {
		racers[i] = field[i];
		racers[i].index = i;
		racers[i].shared = shared;
		start_racer(test, &racers[i]);
	}
	for (i = 0; i < count; i++)
		RIG_AWAIT(test, READ_ONCE(racers[i].steps) >= racers[i].least_steps);

	for (i = 0; i < count; i++) {
		if (racers[i].in_softirq)
			kunit_release_action(test, stop_timer, &racers[i].timer);
		else
			rig_join(test, racers[i].thread);
		if (racers[i].fault)
			KUNIT_FAIL(test, "racer %u: %s", i, racers[i].fault);
	}
}
