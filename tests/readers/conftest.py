import pytest

from isaes.science.config import load_config
from isaes.science.inventory import list_run
from isaes.science.reading import read_run


@pytest.fixture
def read(tmp_path, plugins):
    """Writes the given files into a run folder, and reads it."""

    def read_files(files, using=read_run, extra=()):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return using(list_run(tmp_path), load_config(tmp_path, None), [*extra, *plugins.readers])

    return read_files
