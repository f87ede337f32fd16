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

static pid_t server;

pid_t fork_child(void)
{
	pid_t child;

	fflush(NULL);
	child = (pid_t)must_sys(fork());
	if (!child)
		must_sys(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return child;
}

void wait_for_success(pid_t child)
{
	int status;

	must_sys(waitpid(child, &status, 0));
	if (status)
		errx(1, "a child process failed");
}

/* Waits, so that the server's exit is not counted in the next row. */
static void stop_server(void)
{
	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
}

int start_server(const char *const *argv)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = SOCKET_PATH };
	int fd = (int)must_sys(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));

	server = fork_child();
	if (!server) {
		must_sys(dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO));
		execvp(argv[0], (char *const *)argv);
		err(1, "cannot run %s", argv[0]);
	}
	while (connect(fd, (struct sockaddr *)&address, sizeof(address))) {
		if (waitpid(server, NULL, WNOHANG))
			errx(1, "%s did not start", argv[0]);
		usleep(10000);
	}
	require(!atexit(stop_server));
	return fd;
}
