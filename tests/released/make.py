"""Has the release's own code write the folder named after it: `python -m tests.released.make`.

The files are what users of that release have on disk. Never edit them. Run this only to add a story.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "3684954"
HERE = Path(__file__).parent
STORED = HERE / RELEASE


def main():
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parents[1])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        code = os.pathsep.join([f"{folder}/service", f"{folder}/airflow_client", folder])
        subprocess.run(
            [sys.executable, HERE / "night_on_release.py", STORED],
            cwd=folder,
            env={"PYTHONPATH": code},
            check=True,
        )


if __name__ == "__main__":
    main()
