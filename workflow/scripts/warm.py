"""A process that has loaded torch once, and runs short jobs in copies of itself.

Loading torch takes longer than most solves. So a short job on this machine hands its script to this
process, and waits for the exit status. Each copy loads the package anew, and ends with its job.
"""

import json
import os
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NoReturn

#: The variable that tells jobs where the process listens. If it is set but empty, none is started.
ADDRESS = "FEATURE_TRANSFER_WARM"
#: The libraries read these as they load. Only jobs of one thread come here.
SETTINGS = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "THP_MEM_ALLOC_ENABLE"), "1"
)
LONGEST_ADDRESS = 100


def start(python: str) -> subprocess.Popen[bytes] | None:
    """Start the process for this run's jobs. It ends when the caller does, or drops the result."""
    if sys.platform != "linux" or os.environ.get(ADDRESS) == "":
        return None
    address = Path(tempfile.mkdtemp(prefix="feature-transfer-"), "warm")  # for this user alone
    if len(bytes(address)) > LONGEST_ADDRESS:
        address.parent.rmdir()
        return None
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen(socket.SOMAXCONN)  # early jobs wait here while torch loads
        process = subprocess.Popen(
            [python, __file__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=os.environ | SETTINGS,
            start_new_session=True,  # it outlives a signal to the run, and so can clean up
        )
    os.environ[ADDRESS] = str(address)
    return process


def hand_over() -> None:
    """Run this job's script in the warm process and exit, or return if there is none."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(os.environ.pop(ADDRESS, ""))
        socket.send_fds(connection, [b"!"], [0, 1, 2])
        job = {"script": sys.argv[0], "folder": str(Path.cwd()), "environment": dict(os.environ)}
        connection.sendall(json.dumps(job).encode() + b"\n")
        if not connection.recv(1):  # it has not taken the job
            return
    except OSError:
        return
    status = connection.recv(1)
    os._exit(status[0] if status else 1)


def _serve(listener: socket.socket) -> None:
    try:
        import torch  # noqa: F401

        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # no copy is waited for here
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            connection, _ = listener.accept()
            if os.fork() == 0:
                listener.close()
                _watch_over(connection)
            connection.close()
    finally:
        shutil.rmtree(Path(listener.getsockname()).parent)


def _watch_over(connection: socket.socket) -> NoReturn:
    """Run one job in a further copy. Report its status, or kill it if the waiting job dies."""
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        _, streams, _, _ = socket.recv_fds(connection, 1, 3)
        job = json.loads(connection.makefile("rb").readline())
        connection.sendall(b"!")
        ended, running = os.pipe()  # the copy holds `running` open for as long as it lives
        worker = os.fork()
        if worker == 0:
            _run(job["script"], job["folder"], job["environment"], streams)
        os.close(running)
        if connection in select.select([connection, ended], [], [])[0]:
            os.kill(worker, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        connection.sendall(bytes([code if code >= 0 else 128 - code]))
    finally:
        os._exit(0)


def _run(script: str, folder: str, environment: dict[str, str], streams: list[int]) -> NoReturn:
    try:
        for place, stream in enumerate(streams):
            os.dup2(stream, place)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        runpy.run_path(script, run_name="__main__")  # a script ends its own process
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
