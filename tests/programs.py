"""Outside programs that tests need, and the ports that they listen on."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def unavailable(reason):
    """A user's machine may lack a program; CI may not."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def require(program, *also_in):
    path = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *map(str, also_in)]))
    return path or unavailable(f"{program} is not installed")


def without_root():
    """The start of a command that has no more rights than an ordinary user, though it can still read this Python."""
    return [require("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def free_ports(count):
    """Below the ephemeral range, from which an outgoing connection could take one meanwhile."""
    ports = set()
    while len(ports) < count:
        port = 10000 + int.from_bytes(os.urandom(2), "big") % 20000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        ports.add(port)
    return sorted(ports)


def wait_until(condition, what, seconds=120, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(pause)
    return outcome


def another_python():
    """The path and the version, such as "3.12", of an interpreter other than this one."""
    places = [
        *os.environ["PATH"].split(os.pathsep),
        *Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser().glob("versions/*/bin"),
    ]
    for version in sorted({"3.11", "3.12", "3.13"} - {"{}.{}".format(*sys.version_info)}):
        for path in (Path(place, f"python{version}") for place in places):
            if path.exists() and not subprocess.run([path, "-V"], capture_output=True).returncode:
                return path, version
    return unavailable("There is no second Python of 3.11 to 3.13")
