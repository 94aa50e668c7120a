"""The lesson through Snakemake, beside the lesson's own script.

    python benchmarks/lesson.py LESSON

LESSON is that script, or the lesson as Markdown, whose Python blocks are then joined. kapi does not
ship it; the README says where it is published.
"""

import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from timing import BIN, ROOT, timed

SNAKEMAKE = [BIN / "snakemake", "-j8", "--snakefile", ROOT / "Snakefile"]


def main(lesson: Path) -> None:
    text = lesson.read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.S | re.M)) or text
    study = (ROOT / "config" / "config.yaml").read_text().replace("twins: 3", "twins: 0")
    times: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "lesson.py").write_text(code, encoding="utf-8")
        (folder / "many.yaml").write_text(re.sub("seeds: .*", "seeds: 100", study))

        def measure(label: str, command: list[object], afresh: bool = True) -> None:
            if afresh:
                shutil.rmtree(folder / "results", ignore_errors=True)
            times.setdefault(label, []).append(
                timed(command, folder, KAPI_CACHE=f"{name}/cache")[0]
            )

        measure("First run, compiling every kernel", SNAKEMAKE)
        for _ in range(3):
            measure("The lesson's script", [sys.executable, "lesson.py"])
            measure("Tables, from empty results/", [*SNAKEMAKE, "results/lesson/tables/scores.md"])
            measure("Tables and report, from empty results/", SNAKEMAKE)
            measure("Nothing to do", SNAKEMAKE, afresh=False)
        many = [*SNAKEMAKE, "--configfile", "many.yaml"]
        measure("100 seeds, no twins, with the report", many)
        shutil.rmtree(folder / "results" / "lesson" / "tables")
        measure("Its tables and report alone", many, afresh=False)
    medians = {label: statistics.median(each) for label, each in times.items()}
    script = medians["The lesson's script"]
    print("| Run | Seconds | Of the script's time |\n|---|--:|--:|")
    for label, seconds in medians.items():
        print(f"| {label} | {seconds:.1f} | {seconds / script:.0%} |")
    sooner = 50 * script / medians["100 seeds, no twins, with the report"]
    print(f"\n100 seeds finish {sooner:.0f}x sooner than 50 runs of the script.")


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
