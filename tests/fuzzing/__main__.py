"""./run fuzz TARGET [libFuzzer's options, such as -max_total_time=60]

An input that makes a target fail is saved in regressions/TARGET, where the tests replay it.
"""

import os
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nearfield"]):
    from .targets import REGRESSIONS, TARGETS

if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
    sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
name, *options = sys.argv[1:]
(REGRESSIONS / name).mkdir(parents=True, exist_ok=True)
os.chdir(tempfile.mkdtemp(prefix="nearfield-fuzz-"))
Path("corpus").mkdir()
for index, seed in enumerate(TARGETS[name].make_seeds()):
    Path("corpus", str(index)).write_bytes(seed)
limits = ["-timeout=20", "-malloc_limit_mb=512", "-max_len=8192"]
atheris.Setup(
    [sys.argv[0], "corpus", f"-artifact_prefix={REGRESSIONS / name}/", *limits, *options],
    TARGETS[name].check_input,
)
atheris.Fuzz()
