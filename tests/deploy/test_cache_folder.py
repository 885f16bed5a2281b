"""Whatever happens to the cache folder, pictures stay right."""

import random
import shutil

from tests.deploy import work

TILES = (work.tile_near_i(8), work.tile_near_i(120, right=1))


def check_tiles(server):
    for tile in TILES:
        work.check_tile(server.client, tile)


def test_a_folder_that_cannot_be_written(start_server, tmp_path):
    (tmp_path / "file").touch()  # unlike a folder's permissions, this stops root too
    server = start_server(cache_dir=tmp_path / "file" / "cache")
    check_tiles(server)
    assert server.client.get("/health").status_code == 200


def test_a_folder_that_is_damaged_and_then_removed(start_server, tmp_path):
    folder = tmp_path / "cache"
    server = start_server(cache_dir=folder)
    check_tiles(server)
    server.stop()

    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and path.stat().st_size]
    assert len({path.relative_to(folder).parts[0] for path in files}) >= 2  # kernels and orbits
    noise = random.Random(1)
    for path in files:  # its start still looks right
        content = path.read_bytes()
        half = len(content) // 2
        path.write_bytes(content[:half] + noise.randbytes(len(content) - half))
    server.start()
    check_tiles(server)

    shutil.rmtree(folder)
    check_tiles(server)
    work.check_tile(server.client, work.tile_near_i(150, down=2))
    assert server.client.get("/v1/tiles/0/0/0.png?power=4").status_code == 200  # needs the compiler
