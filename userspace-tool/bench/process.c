// SPDX-License-Identifier: GPL-2.0-only
/* Child processes, and the peers' servers among them. */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

pid_t fork_child(void)
{
	pid_t child;

	fflush(NULL);
	child = (pid_t)must_sys(fork());
	if (!child)
		must_sys(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return child;
}

pid_t start_program(const char *const *argv, int input, int output)
{
	pid_t child = fork_child();

	if (!child) {
		must_sys(dup2(input, STDIN_FILENO));
		must_sys(dup2(output, STDOUT_FILENO));
		execvp(argv[0], (char *const *)argv);
		err(1, "cannot run %s", argv[0]);
	}
	return child;
}

void wait_for_success(pid_t child)
{
	int status;

	must_sys(waitpid(child, &status, 0));
	if (status)
		errx(1, "a child process failed");
}

void run_program(const char *const *argv, const char *input, const char *output)
{
	int in = (int)must_sys(open(input, O_RDONLY | O_CLOEXEC));
	int out = (int)must_sys(open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));

	wait_for_success(start_program(argv, in, out));
	close(in);
	close(out);
}

int start_server(const char *const *argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = SOCKET_PATH };
	int fd = (int)must_sys(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
	int nothing = (int)must_sys(open("/dev/null", O_RDWR | O_CLOEXEC));
	pid_t server = start_program(argv, nothing, nothing);

	while (connect(fd, (struct sockaddr *)&address, sizeof(address))) {
		if (waitpid(server, NULL, WNOHANG))
			errx(1, "%s did not start", argv[0]);
		usleep(10000);
	}
	return fd;
}
