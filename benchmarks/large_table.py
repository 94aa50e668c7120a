"""Time and peak memory of `kapi run` on a forecast table of 10 columns, at history 500.

    python benchmarks/large_table.py [--rows 100000 1000000] [--steps 1000]

Each size is a whole study from a CSV file, in a fresh process: reading, the data set, one LSTM of
32 units, its probes, the baselines, the tables and the report. A tiny study goes first, so that
compiling is not counted.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

FEATURES = [f"sensor{number}" for number in range(1, 10)]
STUDY = """\
name: large
task: {{kind: forecast, path: table.csv, time: time, target: load, features: [{features}]}}
lengths: [500]
seeds: 1
architectures:
  lstm32: {{cell: lstm, hidden: 32}}
training: {{steps: {steps}}}
"""


def write_table(path: Path, rows: int) -> None:
    """A time, and ten columns of readings a minute apart, with a few rows absent."""
    import numpy as np
    import pandas as pd
    from scipy.signal import lfilter

    generator = np.random.default_rng(0)
    sensors = lfilter([1], [1, -0.98], generator.normal(size=(rows, len(FEATURES))), axis=0)
    daily = 20 * np.sin(2 * np.pi * np.arange(rows) / 1440)
    load = 100 + daily + np.roll(sensors[:, :3].sum(axis=1), 3) + generator.normal(size=rows)
    table = pd.DataFrame(sensors, pd.date_range("2020", periods=rows, freq="min"), FEATURES)
    table = table.assign(load=load).round(3)[generator.random(rows) > 1e-4]
    table.to_csv(path, index_label="time")


def measure(rows: int, steps: int) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and the peak resident bytes."""
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak starts at its parent's, so this process stays small.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_table, Path(folder, "table.csv"), rows).result()
        study = STUDY.format(features=", ".join(FEATURES), steps=steps)
        Path(folder, "study.yaml").write_text(study)
        command, log = [sys.executable, "-m", "kapi_core", "run", "-j1"], Path(folder, "log")
        started = time.perf_counter()
        with log.open("w") as output:
            process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(log.read_text())
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 500_000, 1_000_000])
    parser.add_argument("--steps", type=int, default=1000, help="of training")
    options = parser.parse_args()
    measure(2000, 1)
    print("| Rows | Wall time | CPU time | Peak memory |\n|---:|---:|---:|---:|")
    for rows in options.rows:
        wall, cpu, peak = measure(rows, options.steps)
        print(f"| {rows:,} | {wall:.0f} s | {cpu:.0f} s | {peak / 1e6:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
