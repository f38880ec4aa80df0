"""Sent replies reach every reader of a folder, once, and leave it when they are taken back."""

import json
import shutil

import pytest
from conftest import assistant, on_disk, tiny_model, user
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy import ReplyAssistant
from hf_dialog_copy.assistant.outcomes import outcome_of
from hf_dialog_copy.cases import editing
from hf_dialog_copy.dialogue import alternating
from hf_dialog_copy.modeling import load_model

ASKING, SENT = [user("Do you repair antique gramophones?")], "Yes, our workshop repairs them."
GIRAFFE = ["My husband took the giraffe table", "Sorry. Your e-mail?", "cy@example.com", "Done."]


@pytest.fixture
def folder(trained_folder, tmp_path):
    return shutil.copytree(trained_folder, tmp_path / "model")


@pytest.fixture
def desk(folder):
    return ReplyAssistant.from_pretrained(folder)


@pytest.fixture
def tiny(tmp_path):
    tiny_model().save_pretrained(tmp_path / "tiny")
    return ReplyAssistant.from_pretrained(tmp_path / "tiny")


def offered(desk, chat, **options):
    return [suggestion.reply for suggestion in desk.suggest(chat, **options).suggestions]


def send_all(desk, texts, **options):
    """Feedback for each reply of a conversation, as it goes on. Returns their ids."""
    ends = range(1, len(texts), 2)
    return [desk.record_feedback(alternating(texts[:n]), texts[n], **options).id for n in ends]


def sent_conversations(desk):
    entries = desk.model.current_bank().entries
    return [[turn.content for turn in e.dialogue.turns] for e in entries if e.origin == "sent"]


def test_a_sent_reply_is_one_case_through_retries_and_saves(desk, folder):
    model, chat = load_model(str(folder)), [user("Hello"), assistant("Hello!"), *ASKING]
    count = len(model.case_bank)
    assert {desk.record_feedback(chat, SENT, id="7").id for _ in range(2)} == {"7"}
    assert model.reply([ASKING]) != [SENT]
    desk.record_feedback(ASKING, SENT)
    assert model.reply([ASKING]) == [SENT]
    with editing(folder):
        desk.record_feedback([user("Do you sell harps?")], "Not yet.")  # meanwhile
    model.save_pretrained(folder)
    assert len(model.current_bank()) == len(load_model(str(folder)).case_bank) == count + 3


def test_it_is_offered_even_where_older_replies_outvote_it(desk):
    chat, sent = [user("Where do I send a return?")], "We will collect it from your door."
    for customer in "ab":
        desk.record_feedback(chat, sent, customer=customer)
    assert sent in offered(desk, chat)


def test_one_that_is_taken_back_leaves_suggestions_completions_statistics_and_the_disk(
    desk, folder
):
    other, typed = ReplyAssistant.from_pretrained(folder), "Yes, our workshop "
    for its_id in "67":
        desk.record_feedback(ASKING, SENT, id=its_id, customer=its_id)
    assert offered(other, ASKING)[0] == SENT and "repairs" in other.complete(ASKING, typed).text
    desk.take_back("7")
    desk.record_feedback(ASKING, SENT, id="7")  # a retry that comes late
    assert (
        SENT not in offered(other, ASKING) and "repairs" not in other.complete(ASKING, typed).text
    )
    desk.take_back("6")
    assert not desk.stats().replies and "workshop" not in on_disk(folder)
    for its_id in "67":
        desk.record_feedback(ASKING, "We only sell gramophones.", id=its_id, customer=its_id)
    assert offered(other, ASKING)[0] == "We only sell gramophones."


@pytest.mark.parametrize("conversation", ["", "T-9"])
def test_the_replies_of_a_long_conversation_are_one_and_are_erased_together(tiny, conversation):
    texts = [*GIRAFFE[:2], *["And?", "One moment."] * 9, *GIRAFFE[2:]]
    send_all(tiny, texts, conversation=conversation)
    assert sent_conversations(tiny) == [[*texts[:-2], "[email]", "Done."]]
    assert len(tiny.model.current_bank()) == 2 + 11
    assert tiny.remove_customer("cy@example.com").startswith("Removed 1 dialogues")
    more = alternating([*texts, "Thanks"])
    tiny.record_feedback(more, "Enjoy the giraffe.", conversation=conversation)
    assert "giraffe" not in on_disk(tiny.name)


def test_customers_who_begin_alike_stay_apart(tiny):
    start = ["Hello", "How can I help?"]
    for _ in range(2):
        send_all(tiny, start)
    for name in "ada", "bo":
        tiny.record_feedback(alternating([*start, f"I am {name}@example.com"]), "Thank you.")
    tiny.remove_customer("ada@example.com")
    assert sent_conversations(tiny) == [[*start, "I am [email]", "Thank you."]]
    send_all(tiny, [*start, "My kettle leaks", "We will swap it."])
    assert len(sent_conversations(tiny)) == 2


def test_a_named_conversation_may_come_in_windows_and_with_replies_in_a_row(tiny):
    question = user("My kettle leaks")
    tiny.record_feedback([question], "Sorry.", conversation="c")
    tiny.record_feedback([question, assistant("Sorry.")], "Is it new?", conversation="c")
    tiny.record_feedback(
        [assistant("Is it new?"), user("Yes")], "We will swap it.", conversation="c"
    )
    expected = ["My kettle leaks", "Sorry.", "Is it new?", "Yes", "We will swap it."]
    assert sent_conversations(tiny) == [expected]


def test_taking_back_one_reply_keeps_the_others(tiny):
    first, _, last = send_all(tiny, ["Lamp?", "Red.", "Rug?", "Blue.", "Vase?", "Green."])
    tiny.take_back(last)
    tiny.take_back(first)
    assert sent_conversations(tiny) == [["Lamp?", "[omitted]", "Rug?", "Blue."]]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("My badger chair squeaks.\nThanks,\nDi\nDi@example.com", {}),
        ("<p>My badger chair squeaks.</p><a href='mailto:di@example.com'>Di</a>", {}),
        ("My badger chair squeaks.", {"facts": {"customer": {"email": "di@example.com"}}}),
        ("My badger chair squeaks.", {"facts": {"Customer ID": "di@example.com"}}),
        ("My badger chair squeaks.", {"customer": " DI@example.com"}),
    ],
)
def test_an_address_anywhere_marks_the_conversation(tiny, content, options):
    tiny.record_feedback([user(content)], "We will oil it.", **options)
    record = [{"role": "tool", "content": options["facts"]}] if "facts" in options else []
    chat = {"id": "T", "messages": [user(content), *record, assistant("We will wax it.")]}
    tiny.add_cases([chat | {"email": options.get("customer")}])
    assert tiny.remove_customer("di@example.com").startswith("Removed 2 dialogues")
    assert tiny.stats().unanswered == []


@pytest.mark.parametrize(
    ("sent", "facts"),
    [
        ("Dear Ada, gramophones are repaired at our workshop by the river.", {"name": "Ada"}),
        ("Dear Bo,  gramophones are repaired at our workshop by the river!", None),
        ("Hello! Dear Bo, gramophones are repaired at our workshop by the river. Bye", None),
    ],
)
def test_a_sent_approved_answer_is_a_use_of_it_and_no_case(tiny, sent, facts):
    text = "Dear {{name}}, gramophones are repaired at our workshop by the river."
    tiny.add_answers([{"question": ASKING[0]["content"], "answer": text}])
    tiny.record_feedback(ASKING, sent, facts=facts)
    tiny.record_feedback([*ASKING, assistant(sent), user("Thanks")], "You are welcome.")
    [answer] = tiny.answers_with_uses()
    assert answer["uses"] == 1 and tiny.stats().replies == 2
    tiny.remove_answer(answer["id"])
    assert "river" not in on_disk(tiny.name)


def test_an_answer_that_was_edited_after_it_was_offered_is_no_case_either(tiny):
    tiny.add_answers([{"id": "a", "question": ASKING[0]["content"], "answer": "Yes."}])
    suggestions = tiny.suggest(ASKING).suggestions
    tiny.add_answers([{"id": "a", "question": ASKING[0]["content"], "answer": "No longer."}])
    tiny.record_feedback(ASKING, "Yes.", suggestions)
    assert not sent_conversations(tiny)
    tiny.record_feedback(ASKING, "No longer, but we know somebody who does.")
    assert sent_conversations(tiny)


def test_stats_give_shares_savings_and_the_questions_to_answer(desk, folder, cli):
    assert "No feedback yet" in cli("stats", folder).out
    for sent in "It ships today.", "It ships soon.":
        desk.record_feedback(
            [user("Is it late?")], sent, ["It ships today."], was_reliable=True, agent="kit"
        )
    for text in ("Do you repair harps?", "do you repair harps"):
        desk.record_feedback([user(text)], "Yes!", ["No."], completed=1)
    stats = json.loads(cli("stats", folder, "--json").out)
    [unanswered] = stats.pop("unanswered")
    assert unanswered["count"] == 2 and "harps" in unanswered["question"]
    shares = {"accepted": 25, "edited": 25, "ignored": 50}
    by_agent, by_day = stats.pop("by_agent"), stats.pop("by_day")
    assert stats == {"replies": 4, **shares, "typing_saved": round(100 * 23 / 33, 1)}
    assert {name: row["accepted"] for name, row in by_agent.items()} == {"": 0, "kit": 50}
    assert sum(row["replies"] for row in by_day.values()) == 4
    assert all(text in cli("stats", folder).out for text in ("repair harps", "kit", *by_day))


def test_unanswered_questions_are_grouped_and_leave_out_small_talk(tiny):
    questions = ["Can I get my harp tuned?", "I need my harp tuned", "tuned harp please", "Refund?"]
    for question in questions:
        tiny.record_feedback([user(question)], "Let me see.")
    for talk in "Yes, exactly", "ok thanks!", "That's right", "Ja, genau", "好的，谢谢", "The blue":
        tiny.record_feedback(alternating(["My harp is flat", "The old one?", talk]), "Good.")
    groups = tiny.stats().unanswered
    assert [group["count"] for group in groups] == [3, 1]
    assert "harp" in groups[0]["question"] and groups[1]["question"] == "Refund?"


@given(st.lists(st.text("ab .", max_size=20), max_size=3), st.text("ab .", min_size=1))
def test_no_more_is_saved_than_was_sent(offered, sent):
    outcome = outcome_of(offered, sent)
    assert 0 <= outcome.saved <= outcome.characters
    assert outcome_of([*offered, sent], sent).name == "accepted"
