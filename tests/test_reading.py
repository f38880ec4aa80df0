import csv
import gzip
import io
import json
import zipfile
from datetime import datetime

import datasets
import openpyxl
import pytest
from conftest import assistant, user, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy import InputError
from hf_dialog_copy.dataset_scripts import ReadOptions, files, read_corpus, read_validation
from hf_dialog_copy.dialogue import MAX_MESSAGE_CHARACTERS

HEADER = ["Conversation ID", "Speaker", "Message"]
ROWS = [
    ["007", "Customer", 'Café closed; it said "open",\nyesterday'],
    ["8", "visitor", "00123"],
    ["007", "Agent", "NA"],
    ["8", "SUPPORT", "null"],
]
CHATS = [[user(ROWS[0][2]), assistant("NA")], [user("00123"), assistant("null")]]


def chats(source, split=None, **options):
    corpus = read_corpus(source, ReadOptions(**options), split)
    return [dialogue.to_dict()["messages"] for dialogue in corpus.dialogues]


def delimited(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(content, name="chats.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(
            (content if isinstance(content, str) else delimited(content)).encode(encoding)
        )
        return path

    return save


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_as_people_save_it(saved, delimiter, encoding):
    rows = [["Support export, May"], [], HEADER, *ROWS[:2], ["", "", ""], HEADER, *ROWS[2:]]
    path = saved(delimited(rows, delimiter), encoding=encoding)
    assert chats(path) == CHATS
    assert [dialogue.id for dialogue in read_corpus(path).dialogues] == ["007", "8"]


def test_a_chinese_code_page(saved):
    rows = [
        ["会话ID", "角色", "内容"],
        ["1", "用户", "我的订单在哪里？"],
        ["1", "客服", "已经发货了。"],
    ]
    assert chats(saved(rows, encoding="gbk")) == [
        [user("我的订单在哪里？"), assistant("已经发货了。")]
    ]


@given(st.text(' ",;\t\n|aé你0', min_size=1).filter(str.strip), st.sampled_from(",;\t"))
def test_any_cell_is_read_as_written(tmp_path_factory, text, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(
        delimited([HEADER, ["1", "user", text], ["1", "agent", "ok"]], delimiter).encode()
    )
    assert chats(path) == [[user(text.strip()), assistant("ok")]]


def test_tabs_without_quoting(saved):
    path = saved('id\trole\ttext\n1\tuser\t"Soon" is when?\n1\tagent\t5" of snow\n', "a.tsv")
    assert chats(path) == [[user('"Soon" is when?'), assistant('5" of snow')]]


def test_a_workbook_with_numbers_dates_and_a_cover_sheet(tmp_path):
    rows = [
        ["Title"],
        ["ticket_id", "author", "body", "Created At", "public"],
        [1, "agent", 42, datetime(2024, 1, 2, 9), True],
        [1, "agent", "He is rude", datetime(2024, 1, 2, 8), False],
        [1, "end-user", "How many?", datetime(2024, 1, 1), True],
    ]
    path = workbook(tmp_path / "a.xlsx", cover=[["Made on Monday"]], chats=rows)
    assert chats(path) == [[user("How many?"), assistant("42")]]


def test_a_sheet_for_each_conversation_with_columns_named_by_flags(tmp_path):
    rows = [
        ["Court"],
        ["zh_role", "en_role", "zh_text"],
        ["原告", "plaintiff", "在"],
        ["法官", "judge", "好"],
    ]
    path = workbook(tmp_path / "a.xlsx", first=rows, second=rows)
    with pytest.raises(
        InputError, match=r"'zh_role', 'en_role', 'zh_text'.*--role-column and --text-column"
    ):
        chats(path)
    expected = [{"role": "plaintiff", "content": "在"}, {"role": "judge", "content": "好"}]
    assert chats(path, role_column="zh_role", text_column="ZH text") == [expected] * 2


def sharegpt(chat):
    names = {"user": "human", "assistant": "gpt"}
    return {"conversations": [{"from": names[m["role"]], "value": m["content"]} for m in chat]}


def openai(chat):
    parts = [m | {"content": [{"type": "text", "text": m["content"]}]} for m in chat]
    return {"messages": [{"role": "system", "content": "Be kind."}, *parts]}


SHAPES = {
    "openai": [openai(chat) for chat in CHATS],
    "sharegpt": [sharegpt(chat) for chat in CHATS],
    "turns": [dict(zip(HEADER, row, strict=True)) for row in ROWS],
    "pairs": [{"context": ask["content"], "response": reply["content"]} for ask, reply in CHATS],
    "prompts": [{"prompt": [ask], "completion": [reply]} for ask, reply in CHATS],
}


@pytest.mark.parametrize("records", SHAPES.values(), ids=SHAPES)
def test_every_shape_in_every_container(records, tmp_path, saved):
    lines = write_jsonl(tmp_path / "a.jsonl", records)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(lines.read_bytes()))
    sources = [
        lines,
        tmp_path / "a.jsonl.gz",
        saved(json.dumps(records, indent=2), "list.json", "utf-16"),
        saved(json.dumps({"count": 2, "data": records}), "wrapped.json"),
        records,
    ]
    if records is not SHAPES["openai"]:  # Arrow has no column that is now text, now a list
        datasets.Dataset.from_list(records).to_parquet(tmp_path / "a.parquet")
        sources += [tmp_path / "a.parquet", datasets.Dataset.from_list(records)]
    assert [chats(source) for source in sources] == [CHATS] * len(sources)


def test_bare_chats_and_a_single_one(saved):
    assert chats(CHATS) == CHATS
    for one in (CHATS[0], {"messages": CHATS[0]}):
        assert chats(saved(json.dumps(one), "one.json")) == CHATS[:1]
    assert chats([{"context": ["a", "b", "c"], "reply": "d"}]) == [
        [user("a"), assistant("b"), user("c"), assistant("d")]
    ]


def test_class_labels_are_read_by_name():
    table = datasets.Dataset.from_list(SHAPES["turns"]).class_encode_column("Speaker")
    assert chats(table) == CHATS


def test_folders_and_archives_have_splits(tmp_path, saved):
    saved([HEADER, *ROWS], "data/train_tickets.csv")
    saved(json.dumps(CHATS[:1]), "data/train/part.json")
    saved(json.dumps(CHATS[1:]), "data/dev-00000-of-00001.json")
    saved("About this data", "data/README.txt")
    saved("{}", "data/my-model/checkpoints/run.json")
    saved("lock", "data/~$open.xlsx")
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        for path in (tmp_path / "data").rglob("*"):
            archive.write(path, path.relative_to(tmp_path))
    for source in (tmp_path / "data", tmp_path / "data.zip"):
        assert chats(source) == CHATS[:1] + CHATS
        assert chats(source, "validation") == CHATS[1:]
        assert len(read_validation(source, ReadOptions(), "assistant").dialogues) == 1
        with pytest.raises(InputError, match="no test split"):
            chats(source, "test")


def test_a_hub_id_is_loaded_by_datasets(monkeypatch):
    hub = {"org/chats": datasets.DatasetDict(train=datasets.Dataset.from_list(SHAPES["sharegpt"]))}
    monkeypatch.setattr(datasets, "load_dataset", hub.__getitem__)
    assert chats("org/chats") == CHATS
    with pytest.raises(InputError, match="no such file or folder, nor a Hub dataset"):
        chats("org/missing")


@pytest.mark.parametrize(
    "times",
    [
        ["9", "10", "1,000"],
        ["2024-01-31T23:00:00+02:00", "2024-01-31T22:00:00Z", "2024-02-01"],
        ["02/01/2024 09:00", "13/01/2024 08:00", "01/02/2024 07:00"],
        ["1/2/24 9:00 AM", "1/2/24 1:00 PM", "1/13/24 8:00 AM"],
        ["9.5", "12.345", "100.25"],
    ],
)
def test_messages_are_put_in_order(saved, times):
    rows = [
        ["1", role, text, time]
        for role, text, time in zip(["user", "agent", "user"], "abc", times, strict=True)
    ]
    for order in ([2, 0, 1], [2, 1, 0]):
        path = saved([[*HEADER, "timestamp"], *(rows[index] for index in order)])
        assert chats(path) == [[user("a"), assistant("b"), user("c")]]


@pytest.mark.parametrize(
    ("column", "shown", "note"),
    [
        ("public", "TRUE", "false"),
        ("Private", "", "1.0"),
        ("message_type", "reply", "internal_note"),
    ],
)
def test_internal_notes_are_dropped_and_counted(saved, column, shown, note):
    rows = [[*row, shown] for row in ROWS] + [
        ["8", "Agent", "Fraud?", note],
        ["8", "Note", "VIP", shown],
    ]
    path = saved([[*HEADER, column], *rows])
    assert chats(path) == CHATS
    assert "2 internal notes dropped" in read_corpus(path).summary()
    assert chats([[*CHATS[0], assistant("Fraud?") | {column: note}]]) == CHATS[:1]


def test_the_summary_accounts_for_every_message(saved):
    rows = [
        ["1", "user", "a"],
        ["1", "user", "b"],
        ["", "agent", "c"],
        ["1", "agent", " "],
        ["2", "user", "d"],
    ]
    corpus = read_corpus(saved([HEADER, *rows]))
    assert corpus.dialogues[0].to_dict()["messages"] == [user("a\nb"), assistant("c")]
    assert corpus.summary().splitlines() == [
        "2 dialogues, 1 examples",
        "  roles: user (2 turns), assistant (1 turns); the replying role is assistant",
        "  1 rows with no conversation id, read as part of the one above",
        "  1 messages skipped: no text",
        "  1 messages joined to the same speaker's message before",
        "  1 dialogues give no example: nobody is answered",
    ]


def test_agents_who_go_by_name(saved):
    path = saved(
        [HEADER, ["1", "Pat", "a"], ["1", "Ann", "b"], ["2", "Sam", "c"], ["2", "Bo", "d"]]
    )
    with pytest.raises(InputError, match=r"'pat' \(1\), 'ann'.*--reply-role"):
        chats(path)
    assert [chat[1] for chat in chats(path, reply_role="Ann, Bo")] == [
        assistant("b"),
        assistant("d"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("id,role,text\n", "empty"),
        ("id,role,text\n1,user,\n1,agent,\n", "empty"),
        ("id,role,text\n1,user,hi, there\n", "line 2 has 4 cells"),
        ('id,role,text\n1,user,"hi\n1,agent,yes\n', "line 2: a quotation mark"),
        ("context,question,answer\na,b,c\n", "could each be.*--context-column"),
        ("customer,agent,by,words\nPat,Ann,user,hi\n", "--role-column and --text-column"),
        ("id,role,text,body\n1,user,a,b\n", "'text', 'body' could each be.*--text-column"),
        ("id,role,text\n1,user,a\n2,agent,b\n", "id of its own.*--id-column"),
        (
            "ref,role,text\nA,user,a\nA,agent,b\nB,user,c\nB,agent,d\n",
            "'ref', pass that as --id-column",
        ),
        ("id,role,text,public\n1,user,a,maybe\n", "'maybe' under 'public'"),
        ("id,role,text,time\n1,user,a,soon\n1,agent,b,later\n", "'soon'.*--order-column"),
        (
            "id,role,text,date\n1,user,a,03/02/24\n1,agent,b,01/03/24\n1,user,c,02/01/24\n",
            "month first",
        ),
        ('{"messages": []}\n{"messages": [\n', "line 2: not valid JSON"),
        ('{"messages": ["hi"]}\n', "expected a chat or a message"),
        pytest.param(
            f"role,text\nagent,{'a' * (MAX_MESSAGE_CHARACTERS + 1)}\n", "over the limit", id="long"
        ),
    ],
)
def test_an_unclear_file_gets_a_message_that_names_the_cause(saved, text, message):
    with pytest.raises(InputError, match=rf"chats\.csv.*{message}"):
        chats(saved(text))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.jsonl.gz", "a.zip"])
def test_a_file_that_is_not_what_its_name_says(saved, name):
    with pytest.raises(InputError, match="Cannot read"):
        chats(saved("plain words", name))


def test_a_file_past_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    (tmp_path / "a.csv").write_bytes(b"a" * 1001)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"a" * 1001))
    for name in ("a.csv", "a.csv.gz"):
        with pytest.raises(InputError, match="over the limit"):
            chats(tmp_path / name)


def test_a_merged_cell_holds_for_every_row_it_spans(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx",
        chats=[HEADER, [1, "user", "a"], [None, None, "b"], [None, "agent", "c"]],
    )
    book = openpyxl.load_workbook(path)
    book["chats"].merge_cells("A2:A4")
    book["chats"].merge_cells("B2:B3")
    book.save(path)
    assert chats(path) == [[user("a\nb"), assistant("c")]]


@pytest.mark.parametrize("step", [1, -1])
def test_times_of_day_may_run_past_midnight(saved, step):
    rows = [["1", "user", "a", "23:58"], ["1", "agent", "b", "23:59"], ["1", "user", "c", "0:01"]]
    assert chats(saved([[*HEADER, "time"], *rows[::step]])) == [
        [user("a"), assistant("b"), user("c")]
    ]


def test_times_of_day_that_are_in_order_stay_so(saved):
    path = saved([[*HEADER, "time"], ["1", "user", "a", "08:00"], ["1", "agent", "b", "22:00"]])
    assert chats(path) == [[user("a"), assistant("b")]]


@pytest.mark.parametrize(
    ("names", "trained_on"),
    [
        (["chats", "chats_test"], ["chats"]),
        (["jan", "test"], ["jan"]),
        (["a_train", "b_test"], ["a_train"]),
        (["jan", "speed_test"], None),
        (["jan", "ab-test/feb"], None),
        (["jan", "game_dev"], None),
    ],
)
def test_a_name_counts_as_a_split_only_where_it_is_meant_as_one(tmp_path, names, trained_on):
    for name in names:
        (path := tmp_path / f"{name}.csv").parent.mkdir(exist_ok=True)
        path.write_text(f"id,role,text\n{name},user,hi\n{name},agent,hello")
    if trained_on:
        corpus = read_corpus(tmp_path)
        assert [dialogue.id for dialogue in corpus.dialogues] == trained_on
        assert f"{names[1]}.csv" in corpus.summary()
    else:
        with pytest.raises(InputError, match=names[1].split("/")[0]):
            read_corpus(tmp_path)


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ("1,,2,,3,", [2, 2, 2]),
        ("1,,1,1,2,2", [4, 2]),
        ("1,1,,,2,2", "line 4"),
        ("1,1,2,2,,", "line 6"),
        (",,1,1,2,2", "line 2"),
    ],
)
def test_an_empty_id_means_the_one_above_only_where_that_is_clear(tmp_path, ids, expected):
    rows = (f"{its},{('user', 'agent')[n % 2]},hi {n}" for n, its in enumerate(ids.split(",")))
    (path := tmp_path / "a.csv").write_text("\n".join(["id,role,text", *rows]))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=f"{expected} has no conversation id"):
            read_corpus(path)
    else:
        assert [len(dialogue.turns) for dialogue in read_corpus(path).dialogues] == expected
