"""Times `record` and an unchanged `check` against another featbench. Use an idle machine."""

import argparse
import subprocess
import sys
import tempfile
import time


def seconds(python: str, command: str, folder: str) -> float:
    """Time one featbench command on baseline.json, in this folder and with this Python."""
    started = time.perf_counter()
    words = [python, "-m", "featbench", command, "baseline.json"]
    subprocess.run(words, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="of an environment with the other featbench")
    other = parser.parse_args().python
    with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
        for command in ("record", "check"):
            old, new = seconds(other, command, theirs), seconds(sys.executable, command, ours)
            print(f"{command}: {old:.0f} s → {new:.0f} s, {old / new:.1f}× faster", flush=True)


if __name__ == "__main__":
    main()
