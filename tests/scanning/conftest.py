import re
import shutil

import pytest


@pytest.fixture
def project(shared_data, tmp_path):
    """A copy of one of SaTScan's sample projects, with some settings changed."""

    def copy(data_set, **settings):
        source = shared_data / "scans" / data_set / "satscan"
        shutil.copytree(source, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
        tmp_path.chmod(0o700)
        file = tmp_path / next(source.glob("*.prm")).name
        text = file.read_text()
        for name, value in settings.items():
            line = f"{name}={value}"
            text, found = re.subn(f"^{name}=.*", lambda _, line=line: line, text, flags=re.MULTILINE)
            text = text if found else text.replace("[Input]", f"[Input]\n{line}")
        file.write_text(text)
        return file

    return copy
