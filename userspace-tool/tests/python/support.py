# SPDX-License-Identifier: GPL-2.0-only
"""Processes, threads and waiting, for a guest that may be very slow."""
import os
import pwd
import signal
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

#: In seconds. Only a failing test waits this long.
PATIENCE = 60
#: In seconds. No test outlasts this lease or TTL.
LONG = 3600
KSHELF_GROUP = 900

_children = set()


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def in_thread(function, *args, **kwargs):
    """Return the future of the call's result."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(function, *args, **kwargs)
    pool.shutdown(wait=False)
    return future


def become(user):
    entry = pwd.getpwnam(user)
    os.setgroups([] if user == "outsider" else [KSHELF_GROUP])
    os.setgid(entry.pw_gid)
    os.setuid(entry.pw_uid)


class Child:
    """Calls a function in a forked process."""

    def __init__(self, function, *args, user=None):
        self.pid = os.fork()
        if self.pid:
            _children.add(self)
            return
        try:
            if user:
                become(user)
            function(*args)
            os._exit(0)
        except BaseException:
            os.write(2, traceback.format_exc().encode())
        finally:
            os._exit(1)

    def wait(self):
        eventually(lambda: os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))
        _children.remove(self)
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])

    def succeeds(self):
        assert self.wait() == 0, "the child failed"

    def kill(self):
        os.kill(self.pid, signal.SIGKILL)
        return self.wait()


def kill_children():
    for child in list(_children):
        child.kill()


def sleeps_in_ioctl(task):
    with open(f"/proc/{task}/syscall") as file:
        return file.read().startswith("16 ")


def hang():
    time.sleep(LONG)
