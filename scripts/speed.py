"""Times featbench's grid against plain.py, one after the other. Run it on an idle machine."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from featbench.run.runner import default_jobs
from featbench.store import results


def time_grid(*options: str) -> tuple[float, float]:
    """Run the grid, and return the wall time and the time spent inside the models, in seconds.

    It raises an error unless every score is in its band.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        started = time.perf_counter()
        command = [sys.executable, "-m", "featbench", "run", f"--json={path}", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        wall = time.perf_counter() - started
        cases = results.read(path).cases
        return wall, sum(case.fit_seconds + case.predict_seconds for case in cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "plain", type=Path, help="the plain pass's times; reused if the file exists"
    )
    path = parser.parse_args().plain
    if not path.exists():
        script = Path(__file__).with_name("plain.py")
        path.write_bytes(subprocess.check_output([sys.executable, script]))
    cells = [json.loads(line) for line in path.read_text().splitlines()]
    plain = dict.fromkeys((cell["model"] for cell in cells), 0.0)
    for cell in cells:
        plain[cell["model"]] += cell["seconds"]
    print("plain:", ", ".join(f"{model} {seconds:.0f} s" for model, seconds in plain.items()))

    features = ",".join({cell["feature"] for cell in cells})
    wall, _ = time_grid(f"--featbench-feature={features}", f"--featbench-model={','.join(plain)}")
    print(f"64 cells: {wall:.1f} s, {sum(plain.values()) / wall:.1f}× faster (target 14)")
    wall, _ = time_grid("-k", "svr")
    print(f"-k svr, 20 cells against 16: {wall:.1f} s, {plain['svr'] / wall:.1f}× (target 12)")
    jobs = default_jobs()
    wall, in_models = time_grid()
    overhead = wall / (in_models / jobs)
    print(f"full grid, {jobs} workers: {wall:.1f} s, {overhead:.3f}× the models' (1.1)")
    two = wall if jobs == 2 else time_grid("--featbench-jobs=2")[0]
    one, _ = time_grid("--featbench-jobs=1")
    print(f"one worker: {one:.1f} s, so two are {one / two:.2f}× as fast (target 1.8)")


if __name__ == "__main__":
    main()
