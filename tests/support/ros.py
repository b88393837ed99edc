"""Real rclpy nodes. DDS multicasts, so they run in a network namespace; peis reaches them by its local socket."""

import os
import sys
import textwrap
from pathlib import Path

from lab import missing
from namespace import Namespace

STAND_INS = Path(__file__).parent / "ros_nodes"


class Ros(Namespace):
    def __init__(self, lab):
        prefix = Path(sys.prefix, "ros")
        wheels = next(prefix.glob("lib/*/site-packages"), None)
        if not (wheels and (wheels / "nav2_msgs").exists()):
            missing("ROS 2, which `make test` installs")
        super().__init__(lab)
        self.run("ip", "link", "set", "lo", "multicast", "on")
        self.run("ip", "route", "add", "224.0.0.0/4", "dev", "lo")
        self._environment = {
            "PYTHONPATH": os.pathsep.join(map(str, [wheels, lab.folder])),
            "AMENT_PREFIX_PATH": str(prefix),
            "LD_LIBRARY_PATH": os.pathsep.join(map(str, [*wheels.glob("ros_*.libs"), prefix / "lib"])),
            "ROS_LOG_DIR": str(lab.folder / "ros"),
            "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4",  # its shared memory would reach outside the namespace
        }

    def python(self, *arguments, **environment):
        return self.start(sys.executable, *arguments, env=os.environ | self._environment | environment)

    def stand_in(self, name, *arguments, **environment):
        return self.python(STAND_INS / f"{name}.py", *arguments, **environment)

    def node(self, body):
        """Start a node that runs some lines, which know it as `node`, and then spins."""
        lines = (
            f"import rclpy\nrclpy.init()\nnode = rclpy.create_node('test')\n{textwrap.dedent(body)}\nrclpy.spin(node)"
        )
        return self.python("-u", "-c", lines)

    def up(self, text):
        return self.python("-m", "peis", "up", self.lab.write("robot.yaml", text))

    def link(self, state):
        self.run("ip", "link", "set", "lo", state)


def whole_lines(process):
    """`print` may write a line in pieces."""
    return process.output().split("\n")[:-1]


def said(process, word):
    """Return the rest of each line that a stand-in has printed after a word."""
    return [line.removeprefix(word).strip() for line in whole_lines(process) if line.startswith(word)]
