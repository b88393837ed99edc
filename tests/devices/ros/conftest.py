import pytest
from ros import Ros


@pytest.fixture
def ros(lab):
    return Ros(lab)
