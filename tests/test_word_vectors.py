import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors

from hf_dialog_copy import InputError
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.text.vectors import read_vectors

GLOVE = "order 1 0 0\nthe . . 9 9 9\nthe 0 1 0\nwhere 0 0 1\n"
EXPECTED = {"order": [1, 0, 0], "the": [0, 1, 0], "Where": [0, 0, 1]}


def read(path):
    return {word: v.tolist() for word, v in read_vectors(str(path), [*EXPECTED, "lamp"]).items()}


@pytest.mark.parametrize("text", [GLOVE, f"4 3\n{GLOVE}", "\ufeff" + GLOVE.replace("\n", " \r\n")])
def test_text_files(tmp_path, text):
    (tmp_path / "v.txt").write_bytes(text.encode())
    assert read(tmp_path / "v.txt") == EXPECTED


def test_binary_files(tmp_path):
    table = KeyedVectors(3)
    table.add_vectors(["order", "the", "where"], np.eye(3))
    table.save_word2vec_format(str(tmp_path / "v.bin"), binary=True)
    assert read(tmp_path / "v.bin") == EXPECTED


@pytest.mark.parametrize("text", ["", "the cat sat", "other 1 2\n", "the 1 2\norder 1\n"])
def test_other_files_are_refused(tmp_path, text):
    (tmp_path / "v.txt").write_text(text)
    with pytest.raises(InputError, match=r"v\.txt"):
        read(tmp_path / "v.txt")


def test_training_starts_from_them(cli, chats_file, tmp_path):
    (tmp_path / "v.txt").write_text(GLOVE)
    flags = ["--model", "hrg", "--word-vectors", tmp_path / "v.txt", "--max-steps", 1]
    cli("train", chats_file, "--output", tmp_path / "model", *flags)
    model = load_model(str(tmp_path / "model"))
    rows = model.embedding.weight[[model.vocabulary[f" {word}"] for word in EXPECTED]]
    assert torch.allclose(rows / rows.norm(dim=1, keepdim=True), torch.eye(3), atol=0.05)
