import pytest
from support.trial import Trial


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)
