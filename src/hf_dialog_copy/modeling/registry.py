import re
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, PreTrainedConfig

from ..utils.devices import default_device
from ..utils.errors import InputError
from .base import DialogModel
from .baselines.bytenet import ByteNetModel
from .baselines.convs2s import ConvS2SModel
from .baselines.hae import HAEModel
from .baselines.kgcvae import KgCVAEModel
from .baselines.recurrent import LSTMModel, PGNModel, S2SAttentionModel
from .baselines.transformer import TransformerModel
from .ccn import CCNModel
from .hrg import HRGModel
from .pipelines import repair_pipeline
from .saving.commits import read_whole
from .saving.folder import CONFIG, damage_named

MODELS: dict[str, type[DialogModel]] = {}


def register(*models: type[DialogModel]) -> None:
    """Make each a `--model` name, and known to the Auto classes."""
    for model in models:
        config = model.config_class
        MODELS[config.model_type] = model
        AutoConfig.register(config.model_type, config)
        AutoModel.register(config, model)
        AutoModelForCausalLM.register(config, model)


register(
    CCNModel, LSTMModel, ByteNetModel, ConvS2SModel, S2SAttentionModel, PGNModel, TransformerModel
)
register(HRGModel, HAEModel, KgCVAEModel)
repair_pipeline()


def load_model(name: str, retriever: str | None = None, lazy_cases: bool = False) -> DialogModel:
    """Like `AutoModel.from_pretrained`, on the best device, with a clear error for a wrong name.

    Args:
        name: A model folder or Hub id.
        retriever: A back end to index the cases with, in place of the saved one.
        lazy_cases: Read the cases only once a reply needs them.

    Example:
        >>> load_model("my-model").config.model_type
        'ccn'
    """
    model_type_of(name)
    model = AutoModel.from_pretrained(
        name,
        dtype=torch.float32,
        retriever=retriever,
        lazy_cases=lazy_cases,
        trust_remote_code=False,
    )
    return model.to(default_device())


def model_type_of(name: str) -> str:
    """That of a model folder or Hub id, if it is one of ours."""
    path = Path(name)
    is_hub_id = not path.parent.exists() and re.fullmatch(r"\w[\w.-]*/[\w.-]+", name)
    if not is_hub_id and not read_whole(path, (path / CONFIG).is_file):
        if (path / "checkpoints").is_dir():
            raise InputError(f"Training in {name} is unfinished. Run it again with --resume.")
        why = "it has no config.json" if path.exists() else "there is no such folder"
        raise InputError(f"{name} is not a model folder: {why}.")
    with damage_named(name, "config"):
        kind = PreTrainedConfig.get_config_dict(name)[0].get("model_type")
    if kind not in MODELS:
        raise InputError(f"{name} holds a model of type {kind!r}, not one of: {', '.join(MODELS)}.")
    return kind
