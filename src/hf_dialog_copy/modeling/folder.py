"""The files of a saved model: finding them, replacing them safely, and naming what is damaged."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transformers import PreTrainedModel
from transformers.utils.hub import cached_files

from ..configuration import DialogConfig
from ..errors import InputError
from ..retrieval import CaseBank

SCRATCH_PREFIX = ".saving-"
_STUB_MODULE = "dialog_copy"
_STUB = """\
try:
    from hf_dialog_copy import {config}, {model}
except ImportError as error:
    raise ImportError(
        "This model needs the hf_dialog_copy package. It is not on PyPI: "
        "run `pip install .` in a clone of its repository."
    ) from error
"""


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only once all of them are written."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=folder) as name:
        scratch = Path(name)
        yield scratch
        for file in [path for path in scratch.rglob("*") if path.is_file()]:
            target = folder / file.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)


@contextmanager
def damage_named(name: str | os.PathLike[str], part: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # safetensors and tokenizers raise plain Exception
        raise InputError(f"Cannot load the {part} of the model in {name}: {error}") from error


def locate_bank(name: str | os.PathLike[str], config: DialogConfig, hub: dict[str, Any]) -> Path:
    files = [f"{CaseBank.FOLDER}/{file}" for file in CaseBank.files(config)]
    return Path((cached_files(name, files, **hub) or files)[0]).parent


def write_remote_stub(folder: Path, model: PreTrainedModel) -> None:
    """Let `trust_remote_code=True` load the folder without `import hf_dialog_copy`."""
    names = {"config": type(model.config).__name__, "model": type(model).__name__}
    (folder / f"{_STUB_MODULE}.py").write_text(_STUB.format(**names), encoding="utf-8")
    model.config.auto_map = {
        "AutoConfig": f"{_STUB_MODULE}.{names['config']}",
        "AutoModel": f"{_STUB_MODULE}.{names['model']}",
        "AutoModelForCausalLM": f"{_STUB_MODULE}.{names['model']}",
    }
    model.config.architectures = None  # `transformers serve` would look it up in transformers
    model.config.save_pretrained(folder)
