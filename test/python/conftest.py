import pytest
import torch


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    """The tests share a cache, which starts empty and is not the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEQPAR_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def _without_gradients():
    with torch.no_grad():
        yield
