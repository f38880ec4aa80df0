"""The files of a saved model: finding them, replacing them safely, and naming what is damaged."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transformers import PreTrainedModel
from transformers.utils.hub import cached_files

from ..errors import failure_named
from ..retrieval.storage import BANK_FOLDER, MANIFEST, read_manifest, sweep

SCRATCH_PREFIX = ".saving-"
CARD, CURVES = "README.md", "training.png"
_STUB_MODULE = "dialog_copy"
_STUB = """\
try:
    import hf_dialog_copy
except ImportError as error:
    raise ImportError(
        "This model needs the hf_dialog_copy package. It is not on PyPI: "
        "run `pip install .` in a clone of its repository."
    ) from error

{model} = hf_dialog_copy.modeling.MODELS["{kind}"]
{config} = {model}.config_class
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
    sweep(folder / BANK_FOLDER)


def damage_named(name: str | os.PathLike[str], part: str) -> AbstractContextManager[None]:
    return failure_named(f"load the {part} of the model in {name}")


def locate_bank(name: str | os.PathLike[str], hub: dict[str, Any]) -> Path:
    """The bank's folder, with all its files checked or downloaded."""

    def fetch(files: list[str]) -> list[str]:
        return cached_files(name, [f"{BANK_FOLDER}/{file}" for file in files], **hub) or []

    folder = Path(fetch([MANIFEST])[0]).parent
    fetch(read_manifest(folder)["files"])
    return folder


def read_card(name: str | os.PathLike[str], hub: dict[str, Any]) -> dict[str, bytes]:
    """The model card and its picture, where the model has them."""
    files = {}
    for file in (CARD, CURVES):
        with suppress(OSError):
            [path] = cached_files(name, [file], **hub) or []
            files[file] = Path(path).read_bytes()
    return files


def has_other_readme(folder: Path) -> bool:
    """Whether it holds a README that is not a model card of ours."""
    return (folder / CARD).exists() and b"\n- hf_dialog_copy" not in (folder / CARD).read_bytes()


def write_remote_stub(folder: Path, model: PreTrainedModel) -> None:
    """Let `trust_remote_code=True` load the folder without `import hf_dialog_copy`."""
    names = {"config": type(model.config).__name__, "model": type(model).__name__}
    (folder / f"{_STUB_MODULE}.py").write_text(
        _STUB.format(kind=model.config.model_type, **names), encoding="utf-8"
    )
    model.config.auto_map = {
        "AutoConfig": f"{_STUB_MODULE}.{names['config']}",
        "AutoModel": f"{_STUB_MODULE}.{names['model']}",
        "AutoModelForCausalLM": f"{_STUB_MODULE}.{names['model']}",
    }
    model.config.architectures = None  # `transformers serve` would look it up in transformers
    model.config.save_pretrained(folder)
