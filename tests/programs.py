"""The other programs that tests drive. A missing one skips its tests, unless all are required."""

import importlib
import os
import shutil
import socket
from pathlib import Path

import pytest


def _absent(name):
    stop = pytest.fail if os.environ.get("SYMBED_REQUIRE_ALL") else pytest.skip
    stop(f"{name} is not installed")


def program(name):
    # Debian keeps the database servers off the path.
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *map(str, Path("/usr/lib/postgresql").glob("*/bin")),
    ]
    return shutil.which(name, path=os.pathsep.join(folders)) or _absent(name)


def package(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return _absent(name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
