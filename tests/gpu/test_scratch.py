import os
from pathlib import Path

from tilebrot_gpu.host.scratch import Scratch


def test_an_old_folder_is_swept_unless_its_worker_lives(tmp_path):
    living = Scratch(tmp_path)
    (orphan := tmp_path / "scratch" / "orphan").mkdir()
    for folder in living.path, orphan:
        os.utime(folder, (0, 0))
    Scratch(tmp_path).remove()
    assert list((tmp_path / "scratch").iterdir()) == [Path(living.path)]
    living.remove()
