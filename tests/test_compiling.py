import os
import shutil
import subprocess
import sys
from pathlib import Path

import matlens

SOURCE = Path(matlens.__file__).parent


def test_a_kernel_is_cached_until_its_callee_changes(tmp_path):
    package = tmp_path / "matlens"
    package.mkdir()
    shutil.copy(SOURCE / "compiling.py", package)
    (package / "__init__.py").touch()
    head = "from matlens.compiling import compiled\n"
    (package / "caller.py").write_text(
        f"{head}from matlens.callee import inner\n@compiled()\ndef outer(): return inner()"
    )

    def value_and_cache_hits(returned):
        (package / "callee.py").write_text(f"{head}@compiled()\ndef inner(): return {returned}")
        code = "from matlens.caller import outer; print(outer(), len(outer.stats.cache_hits))"
        variables = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
        return subprocess.check_output(
            [sys.executable, "-B", "-c", code], cwd=tmp_path, env=variables, text=True
        ).split()

    assert [value_and_cache_hits(n) for n in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_no_kernel_uses_numbas_own_cache():
    files = [path.name for path in SOURCE.rglob("*.py") if b"cache=True" in path.read_bytes()]
    assert files == ["compiling.py"]
