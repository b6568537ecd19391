"""Measures coverage in the process that imports it, if COVERAGE_FOLDER is set. Import it before the source.

`python -m tests.harness.covered` reports what the folder holds, and `python -m tests.harness.covered MODULE …` runs
a module. SlipCover's probes remove themselves once hit, where coverage.py's tracing would double the tests' CPU.
"""

import atexit
import json
import os
import runpy
import sys
import uuid
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE = [ROOT / name for name in ("adapters", "bot", "manifest", "sandbox", "sayso", "storage")]
FOLDER = os.environ.get("COVERAGE_FOLDER")


def _measure():
    import slipcover

    probes, exit_now = slipcover.Slipcover(immediate=True, exclude_lines=[]), os._exit
    slipcover.ImportManager(probes, slipcover.FileMatcher(SOURCE)).__enter__()

    def save():
        # Files are named from here. The rename keeps a process that is killed meanwhile from leaving half of one.
        os.chdir(ROOT)
        draft = Path(FOLDER, uuid.uuid4().hex)
        draft.write_text(json.dumps(probes.get_coverage()))
        draft.rename(draft.with_suffix(".json"))

    def save_and_exit(status):
        try:
            save()
        finally:
            exit_now(status)

    atexit.register(save)
    # The service and every fork end this way.
    os._exit = save_and_exit


def _report():
    import slipcover

    # Alembic loads the migrations past the import system, so they get no probes.
    total = slipcover.Slipcover(source=SOURCE, omit=["*/migrations/*"], exclude_lines=[]).get_coverage()
    for file in Path(FOLDER).glob("*.json"):
        slipcover.merge_coverage(total, json.loads(file.read_text()))
    with Path(FOLDER, "report.txt").open("w") as report:
        slipcover.print_coverage(total, outfile=report, missing_width=200, skip_covered=True)
    least = sorted(total["files"].items(), key=lambda each: -each[1]["summary"]["missing_lines"])[:10]
    for name, file in [*least, ("in all", total)]:
        print(
            "{percent_covered:5.1f}% covered, {missing_lines:4} lines missed:".format(**file["summary"]), name
        )
    print(f"Every missed line is in {report.name}")


if __name__ == "__main__" and not sys.argv[1:]:
    _report()
elif FOLDER:
    _measure()
if __name__ == "__main__" and sys.argv[1:]:
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
