"""A LAN of network namespaces, joined by a bridge that is in one too. Nothing here touches the real network."""

import json
import os
import secrets
import shutil
import subprocess
import sys

from lab import missing, need_program, wait_for
from puppet import Puppet


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


class Lan:
    def __init__(self, lab):
        for program in ("ip", "nft"):
            need_program(program)
        self.lab, self.hosts, self._prefix = lab, [], f"peis{secrets.token_hex(3)}"
        if subprocess.run(["ip", "netns", "add", self._prefix], capture_output=True).returncode:
            missing("the right to make network namespaces")
        lab.cleanups.callback(ip, "netns", "delete", self._prefix)
        ip("-n", self._prefix, "link", "add", "switch", "up", "type", "bridge", "mcast_snooping", "0")
        lab.peis("key", "new", "--ecology", "default")
        self.key = lab.folder.parent / "home" / "keys" / "default.key"

    def host(self, key=True, has=("ipv4", "link-local"), **network):
        """Add a host, by default with a copy of the key. `network` stands for its file's section.

        It `has` addresses of these kinds, or "ipv6" too. With only "ipv4", IPv6 is switched off."""
        number = len(self.hosts) + 1
        namespace = f"{self._prefix}-{number}"
        ip("netns", "add", namespace)
        self.lab.cleanups.callback(ip, "netns", "delete", namespace)
        ip("-n", self._prefix, "link", "add", f"p{number}", "type", "veth", "peer", "eth0", "netns", namespace)
        ip("-n", self._prefix, "link", "set", f"p{number}", "master", "switch", "up")
        host = Host(self.lab, namespace, f"10.77.0.{number}", network)
        if "link-local" not in has:
            host.run("sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/all/disable_ipv6")
        if "ipv4" in has:
            host.run("ip", "address", "add", f"{host.address}/24", "dev", "eth0")
        if "ipv6" in has:
            host.run("ip", "address", "add", f"fd77::{number}/64", "dev", "eth0")
        host.run("ip", "link", "set", "eth0", "address", f"02:00:00:00:00:{number:02}")  # so it is fe80::ff:fe00:N
        for interface in ("lo", "eth0"):
            host.run("ip", "link", "set", interface, "up")
        if key:
            shutil.copytree(self.key.parent, host.home / "keys")
        self.hosts.append(host)
        return host


class Host:
    def __init__(self, lab, namespace, address, network):
        self.lab, self.address, self.home = lab, address, lab.folder.parent / namespace
        self.inside = ["ip", "netns", "exec", namespace]
        self.environment = os.environ | {"PEIS_HOME": str(self.home)}
        if network:
            self.environment["PEIS_NETWORK"] = json.dumps(network)

    def run(self, *command, **options):
        options = {"check": True, "env": self.environment, "cwd": self.lab.folder, "timeout": 60} | options
        return subprocess.run([*self.inside, *command], capture_output=True, text=True, **options)

    def start(self, *command):
        return self.lab.start(*self.inside, *command, env=self.environment)

    def up(self, *arguments):
        process = self.start("peis", "up", *arguments)
        wait_for(lambda: "are up" in process.output())
        self.peis("task", "ls")  # which waits for the configurator
        return process

    def peis(self, *arguments):
        done = self.run(sys.executable, "-m", "peis", *arguments, check=False)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def member(self, name, **environment):
        puppet = Puppet(self.lab, name, self.inside, self.environment | environment)
        puppet.do("None")  # it has joined
        return puppet

    def drop(self, *matches):
        """Drop what arrives and fits any of these nftables matches, in place of earlier ones."""
        rules = "".join(f"{match} drop\n" for match in matches)
        chain = f"chain in {{\ntype filter hook input priority 0\n{rules}}}"
        self.run("nft", "-f", "-", input=f"flush ruleset\ntable inet test {{\n{chain}\n}}\n")

    def knows(self, name, *addresses):
        """Give it a name to look up, in a hosts file that only its own processes see."""
        hosts = self.lab.folder / f"{self.home.name}.hosts"
        if not hosts.exists():
            self.inside += ["sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', str(hosts)]
        with hosts.open("a") as file:
            file.writelines(f"{address} {name}\n" for address in addresses)

    def connections(self):
        return self.run("ss", "-Htn", "state", "established").stdout.splitlines()


def all_exchange(members):
    """Each gets every other's state and event, and calls its action."""
    for member in members:
        member.do("""
            me.put("here", True)
            me.serve("ring", lambda by: me.emit("rung", by))
            seen = await follow("*/rung")
        """)
    names = [member.do("me.name") for member in members]
    for step in ("me.get(name + '/here')", "me.call(name + '/ring', me.name)"):
        for member in members:
            member.do(f"[await {step} for name in {names}]")
    for member in members:
        member.do(f"await until(lambda: len(seen) >= {len(names) ** 2})")
        assert member.do("sorted([t.owner, t.value] for t in seen)") == sorted([a, b] for a in names for b in names)
