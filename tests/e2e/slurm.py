"""A real Slurm of one node on loopback, with its own configuration, key, ports and folders."""

import contextlib
import os
import pwd
import random
import shutil
import socket
import subprocess
import time

import harness

PATH = f"{os.environ['PATH']}:/usr/sbin"
PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch"]
CONFIGURATION = """
ClusterName=kerf
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
PlugStackConfig=/dev/null
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
MessageTimeout=60
KillWait=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def find_missing():
    return [name for name in PROGRAMS if not shutil.which(name, path=PATH)]


def find_free_ports():
    """Below those that the kernel hands out, so that no other test takes one meanwhile."""
    for port in random.SystemRandom().sample(range(12000, 32000), 100):
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            probe.close()
            yield port


class Slurm:
    """env is what a client needs to reach it."""

    def __init__(self, home, localhost_library):
        self.home = home
        self.env = {"SLURM_CONF": str(home / "slurm.conf"), "LD_PRELOAD": str(localhost_library)}
        self.daemons = []

    def run(self, *argv, **options):
        return harness.run(argv, env=self.env, cwd=self.home, **options).stdout

    def list_queue(self):
        return self.run("squeue", "--noheader", "--array", "--format=%T").split()

    def wait_until(self, is_true):
        deadline = time.monotonic() + 120
        while not is_true():
            is_alive = all(daemon.poll() is None for daemon in self.daemons)
            assert is_alive and time.monotonic() < deadline, (self.home / "log").read_text()
            time.sleep(0.05)

    def _start_daemon(self, name, *arguments):
        with open(self.home / "log", "a") as log:
            argv = ["setpriv", "--pdeathsig=KILL", shutil.which(name, path=PATH), *arguments]
            self.daemons.append(harness.start(argv, env=self.env, cwd=self.home, stdout=log,
                                              stderr=subprocess.STDOUT))

    def start(self):
        home, ports = self.home, list(find_free_ports())
        (home / "slurm.conf").write_text(
            CONFIGURATION.format(home=home, ports=ports, user=pwd.getpwuid(os.getuid())[0]))
        # Nothing uses it, and unlike the other it asks nothing of systemd when it is loaded.
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (home / "munge.key").touch(0o600)
        (home / "munge.key").write_bytes(os.urandom(128))
        for name in "state", "spool":
            (home / name).mkdir()
        self._start_daemon("munged", "--foreground", f"--socket={home}/munge.socket",
                           *(f"--{kind}-file={home}/munge.{kind}"
                             for kind in ("key", "pid", "seed", "log")))
        self.wait_until((home / "munge.socket").exists)
        self._start_daemon("slurmctld", "-D")
        self.wait_until(lambda: is_listening(ports[0]))
        self._start_daemon("slurmd", "-D")
        self.wait_until(lambda: self.run("sinfo", "--noheader", "--format=%t").strip() == "idle")

    def stop(self):
        try:
            if len(self.daemons) == 3:
                self.run("scancel", "--partition=main")
                self.wait_until(lambda: not self.list_queue())
        finally:
            for daemon in reversed(self.daemons):
                harness.stop(daemon)


def is_listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
