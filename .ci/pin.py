"""Write the exported versions into pyproject.toml. uv.lock names its registry, so it is not committed."""

import re
import sys
from pathlib import Path

project = Path("pyproject.toml")
pins = "".join(f'    "{line.strip()}",\n' for line in sys.stdin if "==" in line)
block = f"constraint-dependencies = [\n{pins}]\n"
project.write_text(
    re.sub(r"(?ms)^constraint-dependencies = \[\n.*?^\]\n", lambda _: block, project.read_text())
)
