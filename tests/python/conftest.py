import shutil

import pytest
from repository import Repository, governed


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    repository = governed(Repository(tmp_path_factory.mktemp("template")))
    repository.run("saf uninstall")
    return repository


@pytest.fixture
def repo(template, tmp_path):
    """A repository in which every checker of files has an input, and passes."""
    shutil.copytree(template.root, tmp_path / "repo", symlinks=True)
    return Repository(tmp_path / "repo", initialize=False)
