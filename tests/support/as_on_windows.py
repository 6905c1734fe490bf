"""Runs the command with our own code denied what Windows lacks. Libraries keep it, as they have their own branches."""

import asyncio
import builtins
import os
import signal
import socket
import sys
from types import ModuleType

MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "readline", "resource", "syslog", "termios", "tty", "uvloop"}
NAMES = {
    os: "O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK chown fchmod fdatasync fork getegid geteuid getgid getloadavg "
    "getuid killpg mkfifo nice pread pwrite sched_getaffinity setsid statvfs sysconf uname wait4",
    signal: "SIGALRM SIGBUS SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGSTOP SIGUSR1 SIGUSR2 SIGWINCH alarm pause "
    "pthread_kill pthread_sigmask setitimer",
    socket: "AF_UNIX",
}
real_import = builtins.__import__


def ours(namespace):
    return (namespace or {}).get("__name__", "").startswith("isaes")


def deny(what):
    """At once, so that no handler can hide it."""
    print(f"{sys._getframe(2).f_code.co_filename} uses {what}, which Windows lacks", file=sys.stderr, flush=True)
    os._exit(99)


def guarded_import(name, globals=None, locals=None, fromlist=(), level=0):  # noqa: A002
    if ours(globals) and name.partition(".")[0] in MODULES:
        deny(name)
    return real_import(name, globals, locals, fromlist, level)


def guard(module, lacking):
    class Guarded(ModuleType):
        def __getattribute__(self, name):
            if name in lacking and ours(sys._getframe(1).f_globals):
                deny(name)
            return super().__getattribute__(name)

    module.__class__ = Guarded


if __name__ == "__main__":
    builtins.__import__ = guarded_import
    for module, names in NAMES.items():
        guard(module, set(names.split()))
    asyncio.SelectorEventLoop.add_signal_handler = lambda *_: deny("add_signal_handler")

    from isaes.cli.main import main

    main()
