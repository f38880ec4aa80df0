"""Approved answers: reading them, offering them word for word, and keeping them current."""

import json
import shutil
from pathlib import Path

import pytest
from conftest import assistant, contents, tiny_model, user, write_jsonl

from hf_dialog_copy import Conflict, InputError, ReplyAssistant, suggest
from hf_dialog_copy.cases import add_answers, editing, list_answers, remove_cases
from hf_dialog_copy.dataset_scripts import read_answers
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.sample import sample_chats

PHONE = "Call Ada on 0800 555 0199, Monday to Friday.\n\nhttps://help.example.com/a?id=123456"
PRICE = "Platinum costs $14.99 a month and includes crossplay."
FAQ = [
    {"question": "What is your phone number?", "answer": PHONE},
    {"question": "What does the Platinum plan cost?", "answer": PRICE},
]


def first(model, *chat):
    return suggest(model, list(chat)).suggestions[0]


@pytest.fixture
def folder(trained_folder, tmp_path):
    return shutil.copytree(trained_folder, tmp_path / "model")


@pytest.mark.parametrize(
    ("name", "content", "questions", "title"),
    [
        ("a.csv", "Question,Answer\nOpen?,Yes.", ("Open?",), ""),
        ("a.csv", "Our FAQ\n\nQ;A\nOpen?;Yes.\nAny staff?;Yes.", ("Open?", "Any staff?"), ""),
        ("a.csv", "shortcut,content\nopen,Yes.\nempty,", (), "open"),
        ("a.csv", "Macro\nYes.", (), ""),
        ("a.csv", "id,speaker,text\n1,customer,Open?\n1,agent,Yes.", ("Open?",), ""),
        ("a.tsv", "title\tbody\nOpen?\tYes.", ("Open?",), ""),
        ("a.json", '["Yes."]', (), ""),
        ("a.json", '{"Are you open?": "Yes."}', ("Are you open?",), ""),
        ("a.json", '{"payload": [{"short_code": "open", "content": "Yes."}]}', (), "open"),
        ("a.json", '[{"questions": ["Open?", "Shut?"], "answer": "Yes."}]', ("Open?", "Shut?"), ""),
        (
            "a.json",
            '{"macros": [{"title": "open", "actions": [{"field": "status", "value": "solved"}, '
            '{"field": "comment_value", "value": "Yes."}]}]}',
            (),
            "open",
        ),
        (
            "a.jsonl",
            json.dumps(
                {"messages": [user("Hi"), assistant("Hi"), user("Open?"), assistant("Yes.")]}
            ),
            ("Open?",),
            "",
        ),
    ],
)
def test_any_layout_is_read(tmp_path, name, content, questions, title):
    (tmp_path / name).write_text(content)
    [answer] = read_answers(tmp_path / name)
    assert (answer.text, answer.questions, answer.title) == ("Yes.", questions, title)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{"left": "a", "right": "b"}], "--reply-column"),
        ([{"answer": " "}], "no answer"),
        ([{"answer": "x" * 20_001}], "20,000 characters"),
        ([{"id": 1, "answer": "a"}, {"id": 1, "answer": "b"}], "same id"),
    ],
)
def test_unclear_data_is_refused_with_the_cause(rows, cause):
    with pytest.raises(InputError, match=cause):
        read_answers(rows)


def test_an_answer_is_offered_as_written_listed_replaced_and_removed(
    cli, refusal, folder, tmp_path
):
    running = load_model(str(folder))
    cli("cases", "add", folder, write_jsonl(tmp_path / "faq.jsonl", FAQ), "--approved")
    asking = user("My lamp is fine now. Can I have your phone number please?")
    offered = first(running, asking)
    assert (offered.reply, offered.kind, offered.is_reliable) == (PHONE, "approved", True)
    assert "".join(word.text for word in offered.words) == PHONE
    assert cli("reply", folder, asking["content"]).out == PHONE + "\n"
    assert first(running, asking, assistant(PHONE), asking).reply != PHONE
    openings = [chat["messages"][:1] for chat in sample_chats(20, seed=4)]
    assert not {PHONE, PRICE} & set(running.reply(openings))

    newer = [{"question": "what is your phone number?", "answer": "We have no phone."}]
    adding = "cases", "add", folder, write_jsonl(tmp_path / "new.jsonl", newer), "--approved"
    assert "Call Ada" in refusal(*adding) and first(running, asking).reply == PHONE
    added = cli(*adding, "--replace")
    assert "1 earlier ones were replaced" in added.err
    listed = json.loads(cli("cases", "list", folder, "--json").out)
    assert [answer["text"] for answer in listed] == [PRICE, "We have no phone."]
    assert read_answers(listed) == list_answers(running)
    assert first(running, asking).case == listed[1]["id"]

    cli("cases", "remove", folder, listed[1]["id"])
    assert first(running, asking).kind != "approved"
    assert not any(b"no phone" in data for data in contents(folder).values())


def test_a_macro_is_found_by_its_own_words(folder):
    model = load_model(str(folder))
    add_answers(model, ["Gift vouchers expire after two years.", "Sorry about your order."])
    assert first(model, user("When do gift vouchers expire?")).reply.startswith("Gift vouchers")
    assert first(model, user("Where is my order?")).kind != "approved"


def test_a_model_without_cases_offers_them_too():
    model = tiny_model("hrg")
    add_answers(model, FAQ)
    assert model.reply([[user("How much does the Platinum plan cost?")]]) == [PRICE]


def test_a_running_models_own_answers_survive_an_edit_of_its_folder(folder):
    running = load_model(str(folder))
    add_answers(running, FAQ[:1])
    with editing(folder) as other:
        add_answers(other, FAQ[1:])
    assert {answer.text for answer in list_answers(running)} == {PHONE, PRICE}
    with editing(folder) as other:
        remove_cases(other, [list_answers(other)[0].id])
    assert [answer.text for answer in list_answers(running)] == [PHONE]


def test_retraining_keeps_them_and_never_learns_them(cli, chats_file, tmp_path):
    folder, next_folder = tmp_path / "model", tmp_path / "next"
    cli("train", chats_file, "--output", folder, "--max-steps", 1)
    cli("cases", "add", folder, write_jsonl(tmp_path / "faq.jsonl", FAQ), "--approved")
    cli("train", chats_file, "--output", folder, "--max-steps", 1, "--overwrite")
    cli("train", chats_file, "--output", next_folder, "--max-steps", 1, "--from", folder)
    model = load_model(str(next_folder))
    assert [answer.text for answer in list_answers(model)] == [PHONE, PRICE]
    assert " Platinum" not in model.vocabulary


def test_the_usual_encoder_finds_a_paraphrase_and_moves_with_the_folder(cli, folder, tmp_path):
    hours = {"question": "What are your opening hours?", "answer": "From nine until five."}
    cli("cases", "add", folder, write_jsonl(tmp_path / "faq.jsonl", [*FAQ, hours]), "--approved")
    paraphrase = user("At what time do you open?")
    assert first(load_model(str(folder)), paraphrase).kind != "approved"
    try:
        cli("cases", "index", folder, "--encoder", "auto")
    except SystemExit as stopped:
        pytest.skip(f"the encoder cannot be downloaded: {stopped}")
    model = load_model(str(Path(folder).rename(tmp_path / "moved")))
    assert first(model, paraphrase).reply == hours["answer"]
    assert "QX-48213" in first(model, user("Where is order QX-48213?")).reply


def test_training_goes_on_without_an_encoder_that_cannot_be_had(monkeypatch, caplog):
    from hf_dialog_copy.retrieval import encoder, indexing

    monkeypatch.setattr(encoder, "ENGLISH_ENCODER", "./no-such-folder")
    monkeypatch.setattr(encoder, "MULTILINGUAL_ENCODER", "./no-such-folder")
    bank = tiny_model(aligned_copy=True).case_bank
    assert indexing.encoder_for(bank, None) is None
    assert "--encoder none" in caplog.text
    with pytest.raises(InputError, match="Cannot load the encoder"):
        indexing.encoder_for(bank, "auto")


def test_retraining_refuses_to_drop_answers_that_it_cannot_read(cli, refusal, chats_file, tmp_path):
    folder = tmp_path / "model"
    cli("train", chats_file, "--output", folder, "--max-steps", 1)
    cli("cases", "add", folder, write_jsonl(tmp_path / "faq.jsonl", FAQ), "--approved")
    [saved] = folder.rglob("store.sqlite")
    saved.write_bytes(damaged := saved.read_bytes()[:-600])
    again = "train", chats_file, "--output", folder, "--max-steps", 1, "--overwrite"
    assert "approved answers" in refusal(*again)
    assert saved.read_bytes() == damaged


@pytest.fixture
def editor(tmp_path):
    tiny_model().save_pretrained(tmp_path / "tiny")
    return ReplyAssistant.from_pretrained(tmp_path / "tiny")


@pytest.mark.parametrize("same", [{"question": " WHAT is your phone number"}, {"title": "Phone"}])
def test_an_answer_that_would_displace_another_is_refused_whole(editor, same):
    editor.add_answers([FAQ[0] | {"title": "phone"}])
    before = editor.answers()
    with pytest.raises(Conflict, match=before[0].id):
        editor.add_answers([FAQ[1], {"answer": "We have no phone.", **same}])
    assert editor.answers() == before


def test_the_same_text_again_adds_its_questions(editor):
    for question in ("Can I ring you?", "Can I ring you?", "Any hotline?"):
        editor.add_answers([{"question": question, "answer": PHONE}])
    assert [a.questions for a in editor.answers()] == [("Can I ring you?", "Any hotline?")]


def test_two_editors_do_not_overwrite_each_other(editor):
    editor.add_answers(FAQ[:1])
    [read] = editor.answers_with_uses()
    editor.add_answers([read | {"text": "Write to us."}])
    with pytest.raises(Conflict, match="Write to us"):
        editor.add_answers([read | {"text": "Ring us."}])
    with pytest.raises(Conflict, match="changed since"):
        editor.remove_answer(read["id"], read["version"])
    with pytest.raises(Conflict, match="same question"):  # as when an old file is added again
        editor.add_answers(FAQ[:1])
    [edited] = editor.answers_with_uses()
    editor.remove_answer(edited["id"], edited["version"])
    with pytest.raises(Conflict, match="deleted"):
        editor.add_answers([edited | {"text": "Ring us."}])


def test_two_brands_answer_one_question_differently(cli, editor, tmp_path):
    question = "How long is the warranty?"
    rows = f"question,answer,scope\n{question},One year.,\n{question},Two years.,Brand: Lumo\n"
    (tmp_path / "a.csv").write_text(rows)
    (tmp_path / "b.csv").write_text(f"question,answer\n{question},Drei Jahre.\n")
    cli("cases", "add", editor.name, tmp_path / "a.csv", "--approved")
    scope = "--scope", "brand=Hella", "--scope", "language=de"
    cli("cases", "add", editor.name, tmp_path / "b.csv", "--approved", *scope)

    def approved(**facts):
        found = editor.suggest([user(question)], facts=facts).suggestions
        return [suggestion.reply for suggestion in found if suggestion.kind == "approved"]

    assert approved() == approved(brand="Hella") == approved(brand="Other") == ["One year."]
    assert approved(Brand="LUMO") == approved(ticket={"brand": "Lumo"}) == ["Two years."]
    assert approved(brand="Hella", language="de") == ["Drei Jahre."]


def test_an_edit_writes_only_the_store_and_reads_no_cases(cli, folder, tiny_encoder, monkeypatch):
    cli("cases", "index", folder, "--encoder", tiny_encoder)
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}
    editor = ReplyAssistant.from_pretrained(folder, lazy=True)
    editor.add_answers(FAQ)
    editor.add_cases([{"id": "new", "question": "Any gift wrap?", "answer": "In red or blue."}])
    editor.take_back(editor.record_feedback([user("Any harps?")], "No.").id)
    editor.remove_cases([editor.answers()[1].id, next(iter(sample_chats(1)))["id"]])
    assert not editor.model.follower.is_loaded
    changed = [path.name for path, time in before.items() if path.stat().st_mtime_ns != time]
    assert changed == ["store.sqlite"]

    monkeypatch.setattr("hf_dialog_copy.retrieval.encoder.SentenceEncoder.encode_all", None)
    assert first(load_model(str(folder)), user(FAQ[0]["question"])).reply == PHONE


NEAR_MISSES = [
    ("Do you deliver to Switzerland?", "Can you ship to Switzerland?", "Do you deliver to Norway?"),
    ("How do I delete my account?", "How can I close my account?", "How do I create an account?"),
    ("How do I turn on alerts?", "How can I enable alerts?", "How do I turn off alerts?"),
    ("How do I cancel my order?", "How can I call off my order?", "How do I order?"),
]


def reliable_answers(model, text):
    found = suggest(model, [user(text)]).suggestions
    return [its.reply for its in found if its.kind == "approved" and its.is_reliable]


@pytest.mark.parametrize("has_models", [True, False])
def test_a_near_miss_is_not_reliable(cli, folder, has_models):
    if has_models:
        cli("cases", "index", folder, "--encoder", "auto")
    model = load_model(str(folder))
    add_answers(
        model,
        [{"question": q, "answer": f"See page {n}."} for n, (q, *_) in enumerate(NEAR_MISSES)],
    )
    for n, (question, paraphrase, near_miss) in enumerate(NEAR_MISSES):
        assert reliable_answers(model, f"Hello! {question.lower()}") == [f"See page {n}."]
        assert reliable_answers(model, paraphrase) == [f"See page {n}."] * has_models
        assert not reliable_answers(model, near_miss)
