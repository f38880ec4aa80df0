import gzip
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from conftest import assistant, user

from hf_dialog_copy import InputError
from hf_dialog_copy.dataset_scripts import DailyDialog, read_corpus
from hf_dialog_copy.dialogue import examples_of

ARCHIVE = Path(__file__).parents[2] / "shared/data/dailydialog/ijcnlp_dailydialog.zip"
SPLITS = {
    "train": (
        "Tea , Sam ? __eou__ I ’ d love some . __eou__ Sit down ! __eou__\nA __eou__ B __eou__\n",
        "2 4 3 \n1 \n",
    ),
    "validation": ("C __eou__ D __eou__\n", "1 1\n"),
    "test": ("E __eou__ F __eou__\n", "1 2\n"),
}
TURNS = [("Tea, Sam?", "question"), ("I'd love some.", "commissive"), ("Sit down!", "directive")]


def chat(*speakers):
    return [say(text) | {"act": act} for say, (text, act) in zip(speakers, TURNS, strict=True)]


@pytest.fixture(params=["archive", "inner archives", "folders", "both"])
def corpus(request, tmp_path):
    root = tmp_path / "packed" / "ijcnlp_dailydialog"
    for split, (text, acts) in SPLITS.items():
        (root / split).mkdir(parents=True)
        for kind, content in (("", text), ("act_", acts), ("emotion_", acts)):
            (root / split / f"dialogues_{kind}{split}.txt").write_text(content, encoding="utf-8")
        if request.param != "folders":
            shutil.make_archive(root / split, "zip", root, split)
        if "archive" in request.param:
            shutil.rmtree(root / split)
    for name, part in (("text", 0), ("act", 1), ("topic", 1)):
        whole = "".join(files[part] for files in SPLITS.values())
        (root / f"dialogues_{name}.txt").write_text(whole, encoding="utf-8")
    if request.param == "archive":
        return Path(shutil.make_archive(tmp_path / "dailydialog", "zip", root.parent))
    return root


def test_both_speakers_reply_and_no_split_leaks_into_another(corpus, cli, tmp_path):
    printed = cli("convert", corpus)
    assert [json.loads(line) for line in printed.out.splitlines()] == [
        {"id": "train-1", "messages": chat(user, assistant, user)},
        {"id": "train-1", "messages": chat(assistant, user, assistant)},
        {"id": "train-2", "messages": [user("A"), assistant("B")]},
    ]
    assert "1 dialogues read without acts" in printed.err
    assert [d.turns[1].content for d in read_corpus(corpus, split="test").dialogues] == ["F"]
    (tmp_path / "again.jsonl").write_text(printed.out, encoding="utf-8")
    assert cli("convert", tmp_path / "again.jsonl").out == printed.out


@pytest.mark.parametrize("in_folders", [True, False])
@pytest.mark.parametrize("ending", [".txt", ".TXT", ".txt.gz"])
@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_how_the_files_are_named_changes_nothing(tmp_path, in_folders, ending, case):
    def save(stem, text, folder=""):
        file = tmp_path / case(folder * in_folders) / (case(stem) + ending)
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(gzip.compress(text.encode()) if "gz" in ending else text.encode())

    for split, (text, acts) in SPLITS.items():
        save(f"dialogues_{split}", text, split)
        save(f"dialogues_act_{split}", acts, split)
    save("dialogues_text", "".join(text for text, _ in SPLITS.values()))
    openings = [dialogue.turns[0].content for dialogue in read_corpus(tmp_path).dialogues]
    assert openings == ["Tea, Sam?", "Tea, Sam?", "A"]
    [dialogue] = read_corpus(tmp_path, split="test").dialogues
    assert (dialogue.id, dialogue.turns[1].act) == (case("test-1"), "question")


@pytest.mark.parametrize("name", ["test.zip", "Test.ZIP"])
def test_an_inner_archive_without_a_folder_is_its_split(tmp_path, name):
    (tmp_path / "train.txt").write_text("A __eou__ B __eou__")
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("chats.txt", "E __eou__ F __eou__")
    for split, opening in (("train", "A"), ("test", "E")):
        [dialogue] = read_corpus(tmp_path, split=split).dialogues
        assert dialogue.turns[0].content == opening


def test_files_of_one_folder_keep_their_own_encodings(tmp_path):
    for part, encoding in (("a", "utf-16"), ("b", "utf-8")):
        (tmp_path / f"dialogues_{part}.txt").write_text(f"{part} __eou__ F __eou__\n", encoding)
        (tmp_path / f"dialogues_act_{part}.txt").write_text("1 2\n", encoding)
    assert [d.turns[1].act for d in read_corpus(tmp_path).dialogues] == ["question", "question"]


def test_files_that_differ_after_a_dot_share_no_id(tmp_path):
    for number in (1, 2):
        (tmp_path / f"chats.{number}.txt").write_text(f"A{number} __eou__ B __eou__\n")
    assert [d.id for d in read_corpus(tmp_path).dialogues] == ["chats.1-1", "chats.2-1"]


def test_the_builder_has_the_three_splits(corpus, tmp_path):
    source = {"data_dir" if corpus.is_dir() else "data_files": str(corpus)}
    builder = DailyDialog(**source, cache_dir=str(tmp_path / "cache"))
    builder.download_and_prepare()
    assert builder.as_dataset().num_rows == {"train": 3, "validation": 1, "test": 1}


def test_a_builder_sees_an_edit_in_its_folder(tmp_path):
    (tmp_path / "data").mkdir()
    for word in ("one", "three"):
        (tmp_path / "data" / "dialogues_text.txt").write_text(f"Hi __eou__ {word} __eou__")
        builder = DailyDialog(data_dir=str(tmp_path / "data"), cache_dir=str(tmp_path / "cache"))
        builder.download_and_prepare()
        assert builder.as_dataset("train")[0]["messages"][1]["content"] == word


@pytest.mark.parametrize("acts", ["1 1\n1 1\n", "1 5\n"])
def test_acts_that_do_not_fit_are_refused(tmp_path, acts):
    (tmp_path / "dialogues_text.txt").write_text("A __eou__ B __eou__")
    (tmp_path / "dialogues_act.txt").write_text(acts)
    with pytest.raises(InputError, match=r"dialogues_act\.txt is not 1 lines"):
        read_corpus(tmp_path / "dialogues_text.txt")


@pytest.mark.skipif(not ARCHIVE.exists(), reason="needs the corpus")
def test_the_real_corpus():
    dialogues = read_corpus(ARCHIVE, split="test").dialogues
    replies = [example.reply for d in dialogues for example in examples_of(d, "assistant")]
    assert (len({dialogue.id for dialogue in dialogues}), len(replies)) == (1000, 6740)
    assert not any(mark in reply.content for reply in replies for mark in (" .", " ,", " ?"))
