"""PyFlink has no setting for how its JVM is started, so this takes the place of its `Popen`.

The jars that replace its classes must come first on the class path. Its own class path ends in an empty entry, which
would load classes from the working folder. And the JVM's output and signals need handling that it does not offer.
"""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyflink import pyflink_gateway_server

Launch = Callable[[list[str], list[str], dict[str, Any]], subprocess.Popen[bytes]]
"""Takes the command, its class path and the options for `Popen`."""


def launch_jvm_with(first_jars: list[Path], launch: Launch) -> None:
    def popen(command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        place = command.index("-cp") + 1
        class_path = [*map(str, first_jars), *filter(None, command[place].split(os.pathsep))]
        command[place] = os.pathsep.join(class_path)
        return launch(command, class_path, options)

    pyflink_gateway_server.Popen = popen
