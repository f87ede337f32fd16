// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <net/ethernet.h>
#include <sys/mman.h>
#include <sys/mount.h>

#include "program.h"

#define PROGRAMS	"/work/tests/bpf/calls.bpf.o"
#define PINS		"/sys/fs/bpf"

struct call *call;

void load_programs(void)
{
	struct bpf_object *object = bpf_object__open(PROGRAMS);
	struct bpf_program *program;

	expect_true(object);
	expect(bpf_object__load(object), 0);
	call = mmap(NULL, sizeof(*call), PROT_READ | PROT_WRITE, MAP_SHARED,
		    bpf_object__find_map_fd_by_name(object, "calls"), 0);
	expect_true(call != MAP_FAILED);

	expect(result_of(mount("bpf", PINS, "bpf", 0, NULL)), 0);
	bpf_object__for_each_program(program, object) {
		char path[64];

		snprintf(path, sizeof(path), PINS "/%s", bpf_program__name(program));
		if (bpf_program__autoload(program))
			expect(bpf_program__pin(program, path), 0);
	}
	bpf_object__close(object);
}

void unload_programs(void)
{
	expect(result_of(umount(PINS)), 0);
}

int open_program(const char *name)
{
	char path[64];
	int program;

	snprintf(path, sizeof(path), PINS "/%s", name);
	program = bpf_obj_get(path);
	expect_true(program >= 0);
	return program;
}

int run_program(int program, int repeat)
{
	char packet[ETH_ZLEN] = { 0 };
	struct bpf_test_run_opts run = {
		.sz = sizeof(run), .data_in = packet, .data_size_in = sizeof(packet), .repeat = repeat,
	};

	call->result = INT32_MIN;
	expect(bpf_prog_test_run_opts(program, &run), 0);
	return call->result;
}

void expect_refused(const char *name, const char *reason)
{
	static char log[1 << 16];
	struct bpf_object *object = bpf_object__open(PROGRAMS);
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct bpf_program *program;
	int ret;

	expect_true(object);
	log[0] = '\0';
	bpf_object__for_each_program(program, object) {
		bpf_program__set_autoload(program, strcmp(bpf_program__name(program), name) == 0);
		bpf_program__set_log_buf(program, log, sizeof(log));
	}
	ret = bpf_object__load(object);
	bpf_object__close(object);
	libbpf_set_print(print);
	if (!ret || !strstr(log, reason))
		fail_at(HERE(name), "was not refused for '%s': %d\n%s", reason, ret, log);
}
