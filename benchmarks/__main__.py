"""Run every benchmark, or those named: python -m benchmarks [TOPIC...] [--full]"""

import subprocess
import sys
from pathlib import Path

here = Path(__file__).parent
topics = sorted(
    path.stem for path in here.glob("[!_]*.py") if '__name__ == "__main__"' in path.read_text("utf-8")
)
options = [word for word in sys.argv[1:] if word.startswith("-")]
failed = []
for topic in [word for word in sys.argv[1:] if word not in options] or topics:
    print(f"\n== {topic} ==", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{topic}", *options], cwd=here.parent).returncode:
        failed.append(topic)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
