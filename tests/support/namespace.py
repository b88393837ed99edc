"""One network namespace with nothing but a loopback. Its processes reach the test's ecology through `PEIS_HOME`."""

import ctypes
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor

from lab import missing, need_program

CLONE_NEWNET = 0x40000000


def entrance(lab, name):
    """Return a way to call a function inside a namespace. The sockets that it opens stay there, whoever uses them."""

    def enter():
        with open(f"/run/netns/{name}") as file:
            assert ctypes.CDLL(None).setns(file.fileno(), CLONE_NEWNET) == 0

    thread = lab.cleanups.enter_context(ThreadPoolExecutor(1, initializer=enter))
    return lambda function, *arguments, **options: thread.submit(function, *arguments, **options).result()


class Namespace:
    def __init__(self, lab, mtu=65536):
        need_program("ip")
        self.lab, self.name = lab, f"peis{secrets.token_hex(4)}"
        if subprocess.run(["ip", "netns", "add", self.name], capture_output=True).returncode:
            missing("the right to make network namespaces")
        lab.cleanups.callback(subprocess.run, ["ip", "netns", "delete", self.name], check=True)
        self.inside = ["ip", "netns", "exec", self.name]
        self.run("ip", "link", "set", "lo", "up", "mtu", str(mtu))
        self.call = entrance(lab, self.name)

    def run(self, *command, **options):
        options = {"check": True, "cwd": self.lab.folder, "timeout": 120} | options
        return subprocess.run([*self.inside, *map(str, command)], capture_output=True, text=True, **options)

    def start(self, *command, **options):
        return self.lab.start(*self.inside, *map(str, command), **options)

    def cut(self, *ports, longer_than=0):
        """Drop the packets to and from these ports, in place of earlier ones. `longer_than` is in bytes."""
        need_program("nft")
        ends = [f"{end} {port}" for port in ports for end in ("sport", "dport")]
        rules = "".join(f"tcp {each} meta length > {longer_than} drop\n" for each in ends)
        chain = f"chain in {{\ntype filter hook input priority 0\n{rules}}}"
        self.run("nft", "-f", "-", input=f"flush ruleset\ntable ip test {{\n{chain}\n}}\n")
