import json
from pathlib import Path

import pytest
from conftest import assistant, contents, python, user

from hf_dialog_copy import InputError
from hf_dialog_copy.dataset_scripts import CDD, JDDC, SGD, ReadOptions, Transcripts, read_corpus

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"

JDDC_HEADER = "session_id\tuser_id\twaiter_send\tis_transfer\tis_repeat\tsku\tcontent\n"
JDDC_ROWS = 's\tu\t0\t0\t0\tnan\t"在吗\ns\tu\t0\t0\t0\t\t你\t好\ns\tu\t1\t0\t0\t12\t在的\n'
JDDC_CHAT = [user('"在吗\n你\t好'), assistant("在的")]
CDD_ROWS = """doc\trole\tsentence\tquestion
s\t1\t['借款', '5000', '元']\t['利息', '多少', '？']
s\t2\t['没有']\t['利息', '多少', '？']
"""
CDD_CHAT = [
    {"role": "1", "content": "借款5000元"},
    {"role": "2", "content": "没有"},
    {"role": "judge", "content": "利息多少？"},
]
SGD_TURNS = [
    {"speaker": "USER", "utterance": "Hi", "frames": [{"actions": [{"act": "INFORM"}]}]},
    {"speaker": "SYSTEM", "utterance": "Where?", "frames": [{"actions": [{"act": "REQUEST"}]}]},
]
SGD_CHAT = [user("Hi"), assistant("Where?") | {"act": "request"}]


@pytest.mark.parametrize(
    ("builder", "name", "text", "expected"),
    [
        (JDDC, "chat.txt", JDDC_ROWS, JDDC_CHAT),
        (JDDC, "chat.txt", JDDC_HEADER + JDDC_ROWS, JDDC_CHAT),
        (CDD, "data.txt", CDD_ROWS, CDD_CHAT),
        (
            SGD,
            "dialogues_001.json",
            json.dumps([{"dialogue_id": "s", "turns": SGD_TURNS}]),
            SGD_CHAT,
        ),
        (Transcripts, "a.jsonl", json.dumps({"id": "s", "messages": SGD_CHAT}), SGD_CHAT),
        (Transcripts, "a.csv", "id,role,text,act\ns,user,Hi,\ns,agent,Where?,request", SGD_CHAT),
    ],
)
def test_a_format_is_recognised_and_builds_a_dataset(tmp_path, builder, name, text, expected):
    path = tmp_path / name
    path.write_text(text, encoding="utf-8")
    assert [d.to_dict() for d in read_corpus(path).dialogues] == [{"id": "s", "messages": expected}]

    built = builder(data_files=str(path), cache_dir=str(tmp_path / "cache"))
    built.download_and_prepare()
    messages = [{"act": None} | message for message in expected]
    assert built.as_dataset("train").to_list() == [{"id": "s", "messages": messages}]


def test_a_builder_leaves_no_text_on_disk_unless_given_a_cache(tmp_path):
    (path := tmp_path / "a.csv").write_text("role,text\nuser,I am Zebulon\nagent,hi")
    (home := tmp_path / "home").mkdir()
    script = f"""
from hf_dialog_copy.dataset_scripts import Transcripts
builder = Transcripts(data_files={str(path)!r})
builder.download_and_prepare()
print(builder.as_dataset("train").map(dict)[0])
"""
    assert "Zebulon" in python("-c", script, HF_HOME=str(home), TMPDIR=str(home)).stdout
    assert not [name for name, data in contents(home).items() if b"Zebulon" in data]


def test_an_edited_file_is_read_again(tmp_path):
    path = tmp_path / "a.csv"
    for word in ("one", "two"):
        path.write_text(f"who,words\nuser,hi\nagent,{word}")
        options = ReadOptions(text_column="words")
        built = Transcripts(
            data_files=str(path), cache_dir=str(tmp_path / "cache"), options=options
        )
        built.download_and_prepare()
        assert built.as_dataset("train")[0]["messages"][1]["content"] == word
        assert read_corpus(path, options).dialogues[0].turns[1].content == word


def test_a_cdd_cell_is_never_run_as_code(tmp_path):
    path = tmp_path / "data.txt"
    path.write_text(CDD_ROWS.replace("['没有']", "[str(1)]"), encoding="utf-8")
    with pytest.raises(InputError, match="line 3"):
        read_corpus(path)


@pytest.mark.skipif(not PUBLIC_DATA.exists(), reason="the public corpora are not here")
@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        ("support/test.jsonl.gz", {}, "455 dialogues, 4,162 examples"),
        ("jddc/chat.txt", {}, "994 dialogues"),
        (
            "court/transcript_samples.xlsx",
            {"role_column": "zh_role", "text_column": "zh_text"},
            "2 dialogues",
        ),
    ],
)
def test_public_corpora(name, options, start):
    assert read_corpus(PUBLIC_DATA / name, ReadOptions(**options)).summary().startswith(start)
