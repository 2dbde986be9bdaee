"""nightbench with one more suite, which does as NIGHTBENCH_TEST_SCRIPT says: `a=1.5` measures, and so on."""

import os
import subprocess
import sys
import time
from pathlib import Path

from nightbench.model.measurement import TIME, Measurement
from nightbench.suites import registry
from nightbench.suites.contract import Artifact, Suite, SuiteSettings


class Scripted(Suite):
    settings_type = SuiteSettings
    description = "Does as it is told"

    def measure(self, job):
        for step in os.environ["NIGHTBENCH_TEST_SCRIPT"].split():
            match step.split("="):
                case ["hang"]:
                    with job.workspace.start(["sleep", "600"]) as child:
                        Path("hanging").write_text(str(child.process.pid))
                        child.wait(job.deadline)
                case ["pause"]:
                    Path("paused").touch()
                    while Path("paused").exists():
                        time.sleep(0.05)
                case ["sh", script]:
                    subprocess.run(["sh", script], check=False)
                case ["leak"]:
                    raise RuntimeError(f"the server said {os.environ['SOME_TOKEN']}")
                case ["attach"]:
                    yield Artifact("notes.txt", "Notes", b"kept" * 5000)
                case [name, value]:
                    yield Measurement(benchmark=name, metric=TIME, samples=[float(value)])


COMMAND = [sys.executable, __file__]

if __name__ == "__main__":
    from nightbench.cli import main

    registry.BUILT_IN["scripted"] = Scripted
    main()
