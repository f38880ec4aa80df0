"""Sent replies reach every reader of a folder, once, and leave it when they are removed."""

import json
import shutil

import pytest
from conftest import assistant, contents, user
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy import suggest
from hf_dialog_copy.assistant.outcomes import outcome_of
from hf_dialog_copy.cases import editing
from hf_dialog_copy.feedback import record_feedback
from hf_dialog_copy.modeling import load_model

ASKING, SENT = [user("Do you repair antique gramophones?")], "Yes, our workshop repairs them."


@pytest.fixture
def folder(trained_folder, tmp_path):
    return shutil.copytree(trained_folder, tmp_path / "model")


@pytest.fixture
def model(folder):
    return load_model(str(folder))


def test_a_sent_reply_is_one_case_through_retries_and_saves(model, folder):
    count, chat = len(model.case_bank), [user("Hello"), assistant("Hello!"), *ASKING]
    for _ in range(2):
        record_feedback(model, folder, chat, [], SENT, its_id="7")
    assert model.reply([ASKING]) == [SENT]
    with editing(folder):
        record_feedback(model, folder, [user("Do you sell harps?")], [], "Not yet.")  # meanwhile
    assert len(list(folder.glob("cases/pending/*"))) == 1
    assert len(model.current_bank()) == len(load_model(str(folder)).case_bank) == count + 2


def test_it_is_offered_even_where_older_replies_outvote_it(model, folder):
    chat, sent = [user("Where do I send a return?")], "We will collect it from your door."
    record_feedback(model, folder, chat, [], sent)
    assert sent in [suggestion.reply for suggestion in suggest(model, chat).suggestions]


def test_erasing_a_customer_erases_their_feedback(model, folder, cli):
    record_feedback(model, folder, ASKING, [], SENT, customer="ada@mail.example")
    assert model.reply([ASKING]) == [SENT]
    cli("cases", "remove", folder, "--customer", "ada@mail.example")
    assert b"gramophone" not in b"".join(contents(folder).values())
    assert model.reply([ASKING]) != [SENT]
    assert json.loads(cli("stats", folder, "--json").out)["unanswered"] == []


def test_stats_give_shares_savings_and_the_questions_to_answer(model, folder, cli):
    assert "No feedback yet" in cli("stats", folder).out
    offered = ["It ships today."]
    record_feedback(model, folder, [user("Is it late?")], offered, offered[0], was_reliable=True)
    with (folder / "feedback.jsonl").open("a") as log:
        log.write('\n{"case": "cut sho')
    record_feedback(
        model, folder, [user("Is it late?")], offered, "It ships soon.", was_reliable=True
    )
    for text in ("Do you repair harps?", "do you repair harps"):
        record_feedback(model, folder, [user(text)], ["No."], "Yes!", completed=1)
    stats = json.loads(cli("stats", folder, "--json").out)
    [unanswered] = stats.pop("unanswered")
    assert unanswered["count"] == 2 and "harps" in unanswered["question"]
    shares = {"accepted": 25, "edited": 25, "ignored": 50}
    assert stats == {"replies": 4, **shares, "typing_saved": round(100 * 23 / 33, 1)}
    assert "repair harps" in cli("stats", folder).out


@given(st.lists(st.text("ab .", max_size=20), max_size=3), st.text("ab .", min_size=1))
def test_no_more_is_saved_than_was_sent(offered, sent):
    outcome = outcome_of(offered, sent)
    assert 0 <= outcome.saved <= outcome.characters
    assert outcome_of([*offered, sent], sent).name == "accepted"
