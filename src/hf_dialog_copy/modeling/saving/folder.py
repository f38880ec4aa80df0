"""The files of a saved model: finding them, and telling whether they belong together."""

import os
import re
from contextlib import AbstractContextManager, suppress
from hashlib import file_digest
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel
from transformers.utils.hub import cached_files

from ...retrieval.storage import BANK_FOLDER, MANIFEST, Manifest, read_manifest
from ...utils.cache import digest
from ...utils.errors import failure_named

CONFIG, CARD, CURVES = "config.json", "README.md", "training.png"
_STUB_MODULE = "dialog_copy"
STUB = f"{_STUB_MODULE}.py"
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors(\.index\.json)?")
_STUB_CODE = """\
try:
    import hf_dialog_copy
except ImportError as error:
    raise ImportError(
        "This model needs the hf_dialog_copy package. It is not on PyPI: "
        "run `pip install .` in a clone of its repository."
    ) from error

for model in hf_dialog_copy.modeling.MODELS.values():
    globals().update({model.__name__: model, model.config_class.__name__: model.config_class})
"""


def identity(folder: Path, vocabulary: dict[str, int]) -> dict[str, Any]:
    """The names of the weights' files, and a digest of them and the vocabulary."""
    weights = [file.name for file in _weights_in(folder)]
    return {"weights": weights, "digest": _digest(folder, weights, vocabulary)}


def check_together(
    folder: Path, saved: dict[str, Any], config: dict[str, Any], vocabulary: dict[str, int]
) -> None:
    """Refuse a config, weights or vocabulary other than those of the bank's `saved` identity."""
    found = {_digest(folder, saved["weights"], vocabulary), config.get("digest")}
    if found != {saved["digest"]}:
        raise ValueError("its config, weights, tokenizer and case bank are from different saves")


def _digest(folder: Path, weights: list[str], vocabulary: dict[str, int]) -> str:
    parts: list[object] = [sorted(vocabulary, key=vocabulary.__getitem__)]
    for name in filter(_WEIGHTS.fullmatch, weights):
        with (folder / name).open("rb") as file:
            parts.append(file_digest(file, "sha256").hexdigest())
    return digest(parts)


def remove_other_weights(folder: Path) -> None:
    """An earlier save may have had one file where this one has shards, and would be loaded."""
    wanted = (read_manifest(folder / BANK_FOLDER)["model"] or {}).get("weights")
    for file in _weights_in(folder):
        if wanted and file.name not in wanted:
            file.unlink()


def _weights_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if _WEIGHTS.fullmatch(file.name))


def damage_named(name: str | os.PathLike[str], part: str) -> AbstractContextManager[None]:
    return failure_named(f"load the {part} of the model in {name}")


def locate_bank(name: str | os.PathLike[str], hub: dict[str, Any]) -> tuple[Path, Manifest]:
    """The bank's folder and manifest, with all its files checked or downloaded."""

    def fetch(files: list[str]) -> list[str]:
        return cached_files(name, [f"{BANK_FOLDER}/{file}" for file in files], **hub) or []

    folder = Path(fetch([MANIFEST])[0]).parent
    manifest = read_manifest(folder)
    fetch(manifest["files"])
    return folder, manifest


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
    (folder / STUB).write_text(_STUB_CODE, encoding="utf-8")
    model.config.auto_map = {
        "AutoConfig": f"{_STUB_MODULE}.{names['config']}",
        "AutoModel": f"{_STUB_MODULE}.{names['model']}",
        "AutoModelForCausalLM": f"{_STUB_MODULE}.{names['model']}",
    }
    model.config.architectures = None  # `transformers serve` would look it up in transformers
    model.config.save_pretrained(folder)
