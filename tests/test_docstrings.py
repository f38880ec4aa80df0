"""The examples in docstrings run, in a folder where `my-model` is a trained model."""

import doctest
import pkgutil
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import hf_dialog_copy

MODULES = [
    module.name
    for module in pkgutil.walk_packages(hf_dialog_copy.__path__, "hf_dialog_copy.")
    if ">>>" in Path(module.module_finder.find_spec(module.name).origin).read_text("utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run(name, trained_folder, tmp_path, monkeypatch):
    shutil.copytree(trained_folder, tmp_path / "my-model")
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(name), verbose=False)
    assert attempted and not failed
