import pytest

from models.serving import ModelFolders, ServedModels


@pytest.fixture(scope="session")
def models():
    return ServedModels(ModelFolders())
