"""What release 0.1.0 (commit 5d7b4e6) saved still opens, and what its docs named still imports.

`format-1/` is a folder that it saved, with invented text and without weights. `format-1.json` has
each kind of model's config, and what that release replied under the weights that are made here.
"""

import json
import shutil
import zlib
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name

import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModel

import hf_dialog_copy  # noqa: F401

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "format-1.json").read_bytes())
CHATS = [
    [{"role": "user", "content": text}] for text in ("Where is my order QX-1?", "thanks, 你好")
]
NAMES = {
    "": "InputError suggest",
    ".cases": "add_cases editing remove_cases search_cases use_retriever",
    ".dataset_scripts": "ReadOptions Transcripts JDDC CDD SGD DailyDialog",
    ".evaluation": "Bleu Rouge Distinct EmbeddingSimilarity ActAccuracy",
    ".modeling": "MODELS DialogModel",
    ".sample": "sample_chats",
    ".training": "TrainSettings train",
}


def results(config, folder):
    """A digest of the weights' names and shapes, the replies, and the scores of their words."""
    shutil.copytree(HERE / "format-1", folder)
    (folder / "config.json").write_text(json.dumps(config))
    weights = {}
    for name, tensor in (
        AutoModel.from_config(AutoConfig.from_pretrained(folder)).state_dict().items()
    ):
        generator = torch.Generator().manual_seed(zlib.crc32(name.encode()))
        weights[name] = torch.rand(tensor.shape, generator=generator) - 0.5
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    model = AutoModel.from_pretrained(folder)
    inputs = model.tokenizer.apply_chat_template(
        CHATS[0], add_generation_prompt=True, return_tensors="pt"
    )
    varied = {"min_new_tokens": 8, "no_repeat_ngram_size": 1}  # untrained, it would say little
    output = model.generate(**inputs, **varied, output_scores=True, return_dict_in_generate=True)
    shapes = sorted((name, list(tensor.shape)) for name, tensor in weights.items())
    return {
        "layout": sha256(repr(shapes).encode()).hexdigest()[:16],
        "replies": model.reply(CHATS, **varied),
        "score": model.compute_transition_scores(output.sequences, output.scores).sum().item(),
    }


@pytest.mark.parametrize("kind", RECORDED)
def test_a_folder_of_format_1_gives_the_replies_that_it_gave(kind, tmp_path):
    expected = RECORDED[kind]["results"]
    found = results(RECORDED[kind]["config"], tmp_path / "model")
    assert found == expected | {"score": pytest.approx(expected["score"], abs=1e-3)}


def test_every_documented_name_imports():
    for module, names in NAMES.items():
        assert all(resolve_name(f"hf_dialog_copy{module}:{name}") for name in names.split())
