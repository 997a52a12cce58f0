"""A real one-node Slurm in a scratch folder, with a dummy GPU. It needs root."""

import os
import shutil
import socket
import stat
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
ReturnToService=2
EnforcePartLimits=ALL
MinJobAge=3600
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000 Gres=gpu:fake:1
PartitionName=cpu Nodes=ALL Default=YES State=UP
PartitionName=gpu Nodes=ALL State=UP
"""


@contextmanager
def cluster():
    """Yields the environment in which Slurm's commands reach it."""
    assert shutil.which("slurmctld"), "this test needs Slurm"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        folder.chmod(0o755)
        with (
            socket.create_server(("127.0.0.1", 0)) as a,
            socket.create_server(("127.0.0.1", 0)) as b,
        ):
            ports = [it.getsockname()[1] for it in (a, b)]
        host, config = socket.gethostname().split(".")[0], folder / "slurm.conf"
        config.write_text(CONFIG.format(folder=folder, host=host, ports=ports))
        os.mknod(folder / "gpu0", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        (folder / "gres.conf").write_text(f"Name=gpu Type=fake File={folder}/gpu0\n")
        # The executor clears Slurm's variables before its inner srun.
        (folder / "srun").write_text(
            f'#!/bin/sh\nSLURM_CONF={config} exec {shutil.which("srun")} "$@"\n'
        )
        (folder / "srun").chmod(0o755)
        environment = os.environ | {
            "SLURM_CONF": str(config),
            "PATH": f"{folder}:{os.environ['PATH']}",
        }

        def start(*command):
            process = subprocess.Popen(command, env=environment)
            stack.callback(process.wait)
            stack.callback(process.terminate)

        def idle():
            command = ["sinfo", "--noheader", "--format=%t"]
            return b"idle" in subprocess.run(command, env=environment, capture_output=True).stdout

        subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key"], check=True)
        files = [f"--{it}-file={folder}/munge.{it}" for it in ("key", "pid", "log", "seed")]
        start("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        _wait_for((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        _wait_for(idle)
        yield environment


def _wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "Slurm did not start"
        time.sleep(0.3)
