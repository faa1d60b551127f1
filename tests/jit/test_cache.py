import os
import re
import subprocess
import sys
from pathlib import Path

import whoknows

KERNEL = """
from whoknows.jit.cache import cached_njit

from toy import (
    steps,
)

@cached_njit()
def scaled(x):
    return x * steps.FACTOR
"""
RUN = "from toy.kernel import scaled; print(scaled(2), len(scaled.stats.cache_hits))"


def test_a_constant_two_imports_away_recompiles_a_kernel_and_nothing_else_does(tmp_path):
    (toy := tmp_path / "toy").mkdir()
    (toy / "__init__.py").touch()
    (toy / "kernel.py").write_text(KERNEL)
    (toy / "steps.py").write_text("from toy.constants import FACTOR\n")

    def run(factor):
        (toy / "constants.py").write_text(f"FACTOR = {factor}\n")
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", RUN]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [run(3), run(3), run(5)] == [["6", "0"], ["6", "1"], ["10", "0"]]


def test_no_kernel_uses_numbas_own_cache():
    files = Path(whoknows.__file__).parent.rglob("*.py")
    using = [f.name for f in files if re.search(r"[(, ]cache=True", f.read_text(encoding="utf-8"))]
    assert using == ["cache.py"]
