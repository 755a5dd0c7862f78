"""How long the command takes to answer --help, and what a first run pays for compiling."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from sets import timed

SAMPLE = Path(__file__).parents[1] / "examples" / "tickets.csv"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:

        def run(*arguments):
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            command = [sys.executable, "-m", "labelwise", *arguments]
            return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

        print(f"--help: {timed(lambda: run('--help'), repeats=5)[1]:.2f} s")
        for which in ("first", "second"):
            done, seconds = timed(lambda: run("fit", SAMPLE, "--labels", "tags"))
            print(f"{which} fit: {seconds:.1f} s; says that it compiles: {'Compiling' in done.stderr}")
