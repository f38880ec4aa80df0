"""Help desks' exports, in their documented shapes, with model-written text."""

import csv
import json
import mailbox
from email.message import EmailMessage

import pytest
from conftest import assistant, contents, tiny_model, user, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy import InputError
from hf_dialog_copy.dataset_scripts import ReadOptions, json_values, read_corpus
from hf_dialog_copy.modeling import load_model

ASK, ANSWER, NOTE = "Where is my lamp?", "It ships today.", "slow courier"
CHAT, TICKET = [user(ASK), assistant(ANSWER)], [user(f"Lamp\n{ASK}"), assistant(ANSWER)]


def chats(source, **options):
    corpus = read_corpus(source, ReadOptions(**options))
    return [dialogue.to_dict()["messages"] for dialogue in corpus.dialogues]


def at(minute):
    return f"2024-03-05T10:{minute:02}:00Z"


def comment(number, author, body, **fields):
    return {"id": number, "author_id": author, "body": body, "public": True} | fields


COMMENTS = [
    comment(1, 7001, ASK, created_at=at(0)),
    comment(2, -1, "We have your request.", created_at=at(1)),
    comment(3, 8001, NOTE, public=False, created_at=at(2)),
    comment(4, 8001, "x", html_body=f"<div>{ANSWER}</div>", created_at=at(3)),
]
ZENDESK = {"id": 35, "subject": "Lamp", "description": ASK}
REQUESTER = {"id": 7001, "name": "Odile Farrant", "email": "odile@mail.example", "role": "end-user"}


def part(kind, author, body):
    return {
        "type": "conversation_part",
        "part_type": kind,
        "body": body,
        "author": {"type": author},
    }


def thread(kind, side, body, minute, state="published"):
    fields = {"type": kind, "state": state, "body": body, "createdAt": at(minute)}
    return fields | {"id": minute, "createdBy": {"id": 5, "type": side}}


def woot(kind, content, sender="user", **fields):
    sender = {"id": 3, "type": sender, "pubsub_token": "secret"}
    return {
        "conversation_id": 8,
        "message_type": kind,
        "content": content,
        "sender": sender,
    } | fields


def telegram(number, name, text):
    return {"id": number, "type": "message", "date": at(number), "from": name, "text": text}


EXPORTS = {
    "zendesk export": (
        {"a.json": ZENDESK | {"requester": REQUESTER, "comments": COMMENTS}},
        TICKET,
    ),
    "zendesk api": (
        {
            "tickets.json": {"tickets": [ZENDESK | {"requester_id": 7001}]},
            "users.json": {"users": [REQUESTER, {"id": 8001, "name": "Kit", "role": "agent"}]},
            "comments.json": {"comments": COMMENTS[::-1]},
            "groups.json": {"groups": [{"id": 1, "name": "Support"}]},
        },
        TICKET,
    ),
    "freshdesk": (
        {
            "tickets.json": [ZENDESK | {"requester_id": 7001, "responder_id": 8001}],
            "35.json": [
                {"ticket_id": 35, "incoming": False, "private": private, "body": f"<p>{text}</p>"}
                for private, text in ((True, NOTE), (False, ANSWER))
            ],
        },
        TICKET,
    ),
    "intercom": (
        {
            "a.json": {
                "id": "47",
                "source": part("", "lead", f"<p>{ASK}</p>") | {"subject": "<p>Lamp</p>"},
                "conversation_parts": {
                    "conversation_parts": [
                        part("comment", "bot", "<p>Back soon.</p>"),
                        part("assignment", "admin", None),
                        part("note", "admin", NOTE),
                        part("close", "admin", f"<p>{ANSWER}</p>"),
                    ]
                },
            }
        },
        TICKET,
    ),
    "help scout": (
        {
            "a.json": {
                "id": 9,
                "mailboxId": 1,
                "subject": "Lamp",
                "_embedded": {
                    "threads": [
                        thread("message", "user", "Never sent", 5, "draft"),
                        thread("message", "user", ANSWER, 4),
                        thread("note", "user", NOTE, 3),
                        thread("lineitem", "user", "Assigned", 2),
                        thread("customer", "customer", ASK, 1),
                    ]
                },
            }
        },
        TICKET,
    ),
    "chatwoot": (
        {
            "a.json": {
                "payload": [
                    woot(0, ASK, "contact"),
                    woot(3, "Give us your address."),
                    woot(1, "Beep.", "agent_bot"),
                    woot(2, "Assigned to Kit"),
                    woot(1, NOTE, private=True),
                    woot(1, "We are away.", content_attributes={"automation_rule_id": 4}),
                    woot("outgoing", ANSWER),
                ]
            }
        },
        CHAT,
    ),
    "telegram": (
        {
            "result.json": {
                "chats": {
                    "list": [
                        {
                            "name": "Odile",
                            "type": "personal_chat",
                            "messages": [
                                {"id": 1, "type": "service", "date": at(0), "action": "call"},
                                telegram(2, "Odile", ["Where ", {"text": "is"}, " my lamp?"]),
                                telegram(3, "Kit", ANSWER),
                            ],
                        }
                    ]
                }
            }
        },
        CHAT,
    ),
    "messenger": (
        {
            "message_1.json": {
                "participants": [{"name": "ZoÃ©"}, {"name": "Lamps"}],
                "messages": [
                    {"sender_name": "Lamps", "timestamp_ms": 3, "content": ANSWER},
                    {"sender_name": "ZoÃ©", "timestamp_ms": 2, "photos": [{"uri": "a.jpg"}]},
                    {"sender_name": "ZoÃ©", "timestamp_ms": 1, "content": ASK},
                ],
                "title": "ZoÃ©",
            }
        },
        CHAT,
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("files", "expected"), EXPORTS.values(), ids=EXPORTS)
def test_an_export_needs_no_flags(tmp_path, files, expected, encoding):
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content, indent=1), encoding=encoding)
    assert chats(tmp_path) == [expected]


def test_what_is_dropped_is_counted(tmp_path):
    files, _ = EXPORTS["chatwoot"]
    summary = read_corpus(write_jsonl(tmp_path / "a.json", files.values())).summary()
    for line in ("2 automatic replies", "1 bots'", "1 system events", "1 internal notes"):
        assert line in summary


@pytest.mark.parametrize(
    ("delimiter", "case"), [(",", str.lower), (";", str.upper), ("\t", str.title)]
)
def test_each_reply_of_a_linked_table_follows_its_own_question(tmp_path, delimiter, case):
    header = ["tweet_id", "author_id", "inbound", "created_at", "text", "in_response_to_tweet_id"]
    rows = [
        (2, "Lamps", False, 2, "Which model?", "1.0"),
        (1, "901", True, 1, "Mine hums", ""),
        (3, "902", True, 3, "So does mine", 2),
        (4, "901", True, 4, "The brass one", 2),
        (5, "Lamps", False, 5, "Sorry to you too", 3),
        (6, "Lamps", False, 6, "We will swap it", 4),
        (7, "903", True, 7, "Ha", 2),
    ]
    with (path := tmp_path / "a.csv").open("w", newline="") as file:
        table = [(*row[:3], f"05/03/2024 10:0{row[3]}", *row[4:]) for row in rows]
        csv.writer(file, delimiter=delimiter).writerows([list(map(case, header)), *table])
    which = assistant("Which model?")
    assert chats(path) == [
        [user("Mine hums"), which, user("The brass one"), assistant("We will swap it")],
        [which | {"weight": 0}, user("So does mine"), assistant("Sorry to you too")],
    ]


def test_slack_threads_stay_apart_and_the_agent_is_asked_for(tmp_path):
    def message(who, text, ts, **fields):
        return {"type": "message", "user": who, "text": text, "ts": ts} | fields

    (tmp_path / "help").mkdir()
    files = {
        "users.json": [{"id": "U99", "team_id": "T1", "profile": {"real_name": "Kit Marr"}}],
        "channels.json": [{"id": "C1", "name": "help"}],
        "help/2024-03-05.json": [
            message("U01", "<@U01> has joined", "1.0", subtype="channel_join"),
            message("U01", ASK, "2.0", thread_ts="2.0"),
            message("U02", "See <https://a.example|this> &amp; that", "3.0", thread_ts="3.0"),
        ],
        "help/2024-03-06.json": [message("U99", ANSWER, "4.0", thread_ts="2.0")],
    }
    for name, content in files.items():
        write_jsonl(tmp_path / name, [content])
    with pytest.raises(InputError, match=r"'U99' Kit Marr \(1\).*--reply-role"):
        chats(tmp_path)
    assert chats(tmp_path, reply_role="Kit Marr") == [
        CHAT,
        [user("See this (https://a.example) & that")],
    ]


@pytest.mark.parametrize(
    "stamp",
    [
        "3/5/24, 10:00\u202fAM - ",
        "[05.03.24, 10:00:01] ",
        "\u200e[2024-03-05, 10:00:01 p.m.] ",
        "05/03/2024 10:00 - ",
        "2024/3/5 上午10:00 - ",
    ],
)
def test_whatsapp_from_any_phone(tmp_path, stamp):
    lines = [
        "Odile created this group",
        f"Odile: {ASK}",
        "Odile: <Media omitted>",
        "Kit: It\nships",
    ]
    (path := tmp_path / "chat.txt").write_text("\n".join(stamp + line for line in lines), "utf-8")
    with pytest.raises(InputError, match=r"'Odile' \(1\), 'Kit' \(1\).*--reply-role") as refused:
        chats(path)
    assert "lamp" not in str(refused.value).split("chat.txt")[1]
    assert chats(path, reply_role="kit") == [[user(ASK), assistant("It\nships")]]


def mails(agent):
    def mail(number, sender, text, parent=None, **headers):
        message = EmailMessage()
        message.set_content(text)
        headers |= {"From": sender, "Message-ID": f"<{number}@x>", "Subject": "Lamp"}
        headers |= {"Date": f"5 Mar 2024 10:0{number} +0000"}
        for name, value in (headers | ({"In-Reply-To": f"<{parent}@x>"} if parent else {})).items():
            message[name] = value
        return message

    return [
        mail(4, agent, f"{ANSWER}\n\nOn 5 Mar 2024, Odile wrote:\n> {ASK}", 2),
        mail(1, "Odile <odile@mail.example>", ASK),
        mail(2, agent, "We have your mail.", 1, **{"Auto-Submitted": "auto-replied"}),
        mail(3, "tob@mail.example", "Mine too"),
    ]


def test_mail_is_threaded_by_its_headers(tmp_path):
    expected = [TICKET, [user("Lamp\nMine too")]]
    box = mailbox.mbox(tmp_path / "all.mbox")
    for message in mails("Lamps <support@lamps.example>"):
        box.add(message)
    box.close()
    assert chats(tmp_path / "all.mbox") == expected

    (folder := tmp_path / "mails").mkdir()
    for number, message in enumerate(mails("Kit <kit@lamps.example>")):
        (folder / f"{number}.eml").write_bytes(bytes(message))
    with pytest.raises(InputError, match=r"kit@lamps\.example.*mail domain"):
        chats(folder)
    for name in ("lamps.example", "@Lamps.example", "Kit", "kit@lamps.example"):
        assert chats(folder, reply_role=name) == expected


@pytest.mark.parametrize("asker", ["odile@mail.example", "odile@lamps.example"])
def test_a_desks_colleagues_are_agents_unless_they_are_its_customers(tmp_path, asker):
    answer, question, automatic, _ = mails("support@lamps.example")
    question.replace_header("From", asker)
    if asker.endswith("mail.example"):
        answer.replace_header("From", "kit@lamps.example")
    for number, message in enumerate((answer, question, automatic)):
        (tmp_path / f"{number}.eml").write_bytes(bytes(message))
    assert chats(tmp_path) == [TICKET]


def test_plain_records_with_gaps_objects_and_weights():
    sender = {"type": "agent", "token": "secret"}
    rows = [
        {"role": "user", "plain_body": "", "body": ASK},
        {"role": "user", "photo": "a.jpg"},
        {"sender": sender, "text": "Go away.", "weight": 0},
        user("Please?"),
        {"sender": sender, "text": ANSWER},
    ]
    expected = [
        user(ASK),
        assistant("Go away.") | {"weight": 0},
        user("Please?"),
        assistant(ANSWER),
    ]
    assert chats(rows) == chats([rows]) == chats([expected]) == [expected]
    assert read_corpus(rows).summary().startswith("1 dialogues, 1 examples")


def test_one_conversation_of_many_customers_is_refused():
    turns = [(name, "Hello") for n in range(200) for name in (f"c{n}", "agent")]
    with pytest.raises(InputError, match=r"200 different customers.*--id-column"):
        chats([{"speaker": name, "text": text} for name, text in turns])


def test_text_that_is_no_export_is_not_quoted_back(tmp_path):
    (path := tmp_path / "a.txt").write_text("Dear all, my card number is 4111, thanks")
    with pytest.raises(InputError, match="no header row") as refused:
        chats(path)
    assert "4111" not in str(refused.value)


JSON = st.recursive(
    st.text(max_size=5) | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text("ab"), inner, max_size=3),
)


@given(st.lists(JSON, min_size=2), st.integers(1, 9))
def test_json_is_the_same_however_it_is_cut_up(values, size):
    text = "\n".join(map(json.dumps, values))
    pieces = (text[start : start + size] for start in range(0, len(text), size))
    assert list(json_values.json_values(pieces)) == list(enumerate(values, 1))


def test_a_long_export_is_read_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(json_values, "_SMALL", 100)
    monkeypatch.setattr(json_values, "_BATCH", 3)
    monkeypatch.setattr("hf_dialog_copy.dataset_scripts.files._CHUNK_BYTES", 64)
    tickets = [ZENDESK | {"id": n, "requester_id": 7001, "comments": COMMENTS} for n in range(10)]
    path = write_jsonl(tmp_path / "a.json", [{"count": 10, "tickets": tickets, "next": None}])
    assert chats(path) == [TICKET] * 10


def ticket_of(number, name, email, agent="Quillon Marr"):
    first = name.split()[0]
    said = [(number, f"It is for {first.lower()}, account {7000 + number}."), (1, f"ok. {agent}")]
    return {
        "id": number,
        "requester": {"id": 7000 + number, "name": name, "email": email, "role": "end-user"},
        "assignee": {"id": 8001, "name": agent, "role": "agent"},
        "comments": [comment(n, 7000 + a if n == 0 else 8001, t) for n, (a, t) in enumerate(said)],
    }


def test_known_people_are_never_stored_and_a_customer_can_be_erased(cli, refusal, tmp_path):
    tiny_model().save_pretrained(folder := tmp_path / "model")
    tickets = [ticket_of(n, "Odile Farrant", "odile@mail.example") for n in (1, 2)]
    tickets += [ticket_of(n, "Tobiah Renwick", f"t{n}@mail.example") for n in range(3, 16)]
    cli("cases", "add", folder, write_jsonl(tmp_path / "tickets.json", tickets))
    saved = b"".join(contents(folder).values()).lower()
    assert not any(word in saved for word in (b"odile", b"tobiah", b"quillon", b"mail.example"))

    before = len(load_model(str(folder)).case_bank)
    cli("cases", "remove", folder, "--customer", "Odile@Mail.example")
    cli("cases", "remove", folder, "--customer", "7003")
    assert len(load_model(str(folder)).case_bank) == before - 3
    assert "Nothing was removed" in refusal("cases", "remove", folder, "--customer", "7003")


def test_plain_data_that_resembles_an_export_is_read_as_it_says():
    ticket = ZENDESK | {"requester_id": 7001}
    looked_up = [CHAT[0], {"role": "tool", "content": ticket}, CHAT[1]]
    [chat] = chats([{"messages": looked_up, "user": REQUESTER}])
    assert [message["role"] for message in chat] == ["user", "tool", "assistant"]
    assert chats([m | {"conversation_id": 1, "message_type": 0} for m in CHAT]) == [CHAT]
    said = [("lawyer", "Ann"), ("witness", "Bo"), ("judge", "Cy")]
    [chat] = chats([{"role": role, "speaker name": name, "text": "Yes."} for role, name in said])
    assert [message["role"] for message in chat] == ["lawyer", "witness", "judge"]
