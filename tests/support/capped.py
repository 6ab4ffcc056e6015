"""Running the `keepwell` command under a cap on memory and on processor time."""

import math
import os
import re
import subprocess
import sys
from typing import NamedTuple

# The peak comes from /proc, since the one that `wait4` reports starts at the size of the parent.
_CAPPED = """
import atexit, resource, runpy
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
atexit.register(lambda: print(open("/proc/self/status").read()))
runpy.run_module("keepwell", run_name="__main__")
"""


class Cost(NamedTuple):
    code: int
    output: str
    seconds: float
    megabytes: float

    def is_close_to(self, plain):
        return self.seconds < plain.seconds + 1 and self.megabytes < plain.megabytes + 200


def capped(*arguments):
    command = [sys.executable, "-c", _CAPPED, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        output = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    peak = int(found[1]) / 1024 if (found := re.search(r"VmHWM:\s*(\d+)", output)) else math.inf
    return Cost(os.waitstatus_to_exitcode(status), output, used.ru_utime + used.ru_stime, peak)
