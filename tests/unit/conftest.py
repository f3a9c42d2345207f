import pytest

from tests.unit.rig import Rig


@pytest.fixture
async def rig(tmp_path):
    rig = Rig(tmp_path.resolve())
    await rig.start()
    yield rig
    await rig.aclose()
