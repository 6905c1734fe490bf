"""The two programs of a worker's pod. Like the supervisor, they keep to the standard library of Python 3.9.

What a pod's first process prints is kept in the node's logs, where no result belongs. So the first process only keeps
the pod, and the worker enters it by `pods/exec`.
"""

import contextlib
import ctypes
import errno
import os
import platform
import resource
import signal
import socket
import struct
import sys
import time
from pathlib import Path

CONFIRMED = b"no network\n"
LIFELINE = Path("/tmp/.lifeline")
UNCLAIMED_SECONDS = 180
PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 4, 22, 38
MACHINES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
"""The kernel's number for each, and for its `socket` call."""
IO_URING_SETUP, X32_CALLS = 425, 0x40000000


def keep() -> None:
    """Ends the pod when its one worker has gone, or if none comes."""
    prctl(PR_SET_DUMPABLE, 0)  # The job shares this user, and must not borrow a process that has no filter.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, lambda *_: os._exit(0))
    signal.alarm(UNCLAIMED_SECONDS)
    lifeline = open_lifeline(os.O_RDONLY)
    LIFELINE.unlink()
    signal.alarm(0)
    os.read(lifeline, 1)
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    time.sleep(30)  # The end of the worker's answer may still be on its way.


def enter(arguments: "list[str]") -> None:
    """Gives up the network for good, confirms that, and becomes the worker."""
    forbid_sockets()
    for family in (socket.AF_INET, socket.AF_INET6, socket.AF_PACKET):
        with contextlib.suppress(PermissionError), socket.socket(family, socket.SOCK_DGRAM):
            raise SystemExit("the pod can still open a network socket")
    if Path("/var/run/secrets/kubernetes.io").exists():
        raise SystemExit("the pod was given a service account's token")
    # The pod's termination log is writable, and lies on the node's disk.
    disk = os.statvfs("/tmp")
    resource.setrlimit(resource.RLIMIT_FSIZE, (2 * disk.f_blocks * disk.f_frsize,) * 2)
    os.set_inheritable(open_lifeline(os.O_WRONLY), True)
    os.write(1, CONFIRMED)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KUBERNETES_")}
    os.execve(sys.executable, [sys.executable, *arguments], environment)


def forbid_sockets() -> None:
    """A NetworkPolicy may be enforced late or never, and always lets a pod reach its node. A seccomp filter holds."""
    if platform.machine() not in MACHINES:
        raise SystemExit(f"the node is {platform.machine()}, and workers need {' or '.join(MACHINES)}")
    machine, socket_call = MACHINES[platform.machine()]
    load, equal, at_least, answer = 0x20, 0x15, 0x35, 0x06
    # Each step: an operation, how many steps to skip if it holds and if it does not, and its operand.
    steps = [
        (load, 0, 0, 4),  # The machine.
        (equal, 0, 7, machine),
        (load, 0, 0, 0),  # The call.
        (at_least, 5, 0, X32_CALLS),
        (equal, 4, 0, IO_URING_SETUP),  # A ring can open sockets too.
        (equal, 0, 2, socket_call),
        (load, 0, 0, 16),  # The socket's family.
        (equal, 0, 1, socket.AF_UNIX),
        (answer, 0, 0, 0x7FFF0000),  # Allowed.
        (answer, 0, 0, 0x00050000 | errno.EACCES),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, 2, ctypes.addressof(program))


def open_lifeline(mode: int) -> int:
    with contextlib.suppress(FileExistsError):
        os.mkfifo(LIFELINE)
    return os.open(LIFELINE, mode)


def prctl(option: int, value: int, address: int = 0) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, *map(ctypes.c_ulong, (value, address, 0, 0))):
        raise SystemExit(f"the pod's runtime refused prctl {option}: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    if os.getpid() == 1:
        keep()
    elif sys.argv[1:] == ["isaes-keeper"]:
        raise SystemExit("The keeper ends every process that it can see, so it runs only as a pod's first.")
    else:
        enter(sys.argv[1:])
