"""Where a model and its parts are put. No test here needs a GPU."""

import pytest
import torch
from conftest import tiny_model
from transformers import AutoModel
from transformers.integrations.accelerate import get_balanced_memory, infer_auto_device_map

from hf_dialog_copy.cases import use_retriever
from hf_dialog_copy.modeling import MODELS
from hf_dialog_copy.retrieval import Reranker
from hf_dialog_copy.utils.devices import default_device


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_is_not_split_over_two_gpus(kind, monkeypatch):
    monkeypatch.setattr("transformers.integrations.accelerate.get_max_memory", dict)
    model = tiny_model(kind)
    whole = {"no_split_module_classes": model._no_split_modules}
    memory = get_balanced_memory(model, {0: 10**9, 1: 10**9, "cpu": 10**9}, **whole)
    assert set(infer_auto_device_map(model, memory, **whole).values()) == {0}


def test_each_rank_takes_its_own_gpu(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 4)
    monkeypatch.setenv("LOCAL_RANK", "2")
    assert default_device() == torch.device("cuda:2")


def test_the_encoder_and_the_reranker_follow_the_model(model, tiny_encoder, tmp_path):
    use_retriever(model, "faiss", tiny_encoder)
    model.case_bank.reranker = Reranker.load(tiny_encoder)
    model.save_pretrained(tmp_path)
    bank = AutoModel.from_pretrained(tmp_path).to("meta").current_bank()
    assert bank.retriever.encoder.model.device == bank.reranker.model.device == torch.device("meta")
