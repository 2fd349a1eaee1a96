"""Time a call in this process, or a command in a new one."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")


class Usage(NamedTuple):
    """What a process printed and what it cost, start-up included."""

    output: str
    wall: float  # seconds
    cpu: float  # seconds
    megabytes: float  # peak resident memory


def timed(call: Callable[..., Result], *args: object, **options: object) -> tuple[Result, float]:
    """Return the call's result and its CPU seconds."""
    start = time.process_time()
    result = call(*args, **options)
    return result, time.process_time() - start


def run_process(*command: object, env: Mapping[str, str] | None = None) -> Usage:
    """Run a command to its end, and raise with its messages if it fails."""
    # A child inherits its parent's peak memory, so this file goes between them as a small parent.
    words = [str(word) for word in command]
    done = subprocess.run(
        [sys.executable, "-I", "-S", __file__, *words], env=env, capture_output=True, text=True
    )
    if done.returncode:
        raise ChildProcessError(f"{' '.join(words)} failed:\n{done.stderr.strip()}")
    output, _, usage = done.stdout.rpartition("\n")
    return Usage(output.strip(), *map(float, usage.split()))


if __name__ == "__main__":
    began = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    wall = time.perf_counter() - began
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    unit = 1 if sys.platform == "darwin" else 1024
    print(f"\n{wall} {used.ru_utime + used.ru_stime} {used.ru_maxrss * unit / 1e6}", end="")
    sys.exit(status)
