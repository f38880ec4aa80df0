"""A draft's times, dates and quantities have a source, or are blanks."""

import random

import pytest
from conftest import dialogue, tiny_model, user

from hf_dialog_copy import ReplyAssistant
from hf_dialog_copy.privacy import Policy, Redactor, blanked, check_draft
from hf_dialog_copy.text import Text


def checked(draft, said="", policy=None):
    words = check_draft(Text.of(draft).words, [said], policy or Policy(("en", "de"), terms=[]))
    return "".join(Text(words).shown())


@pytest.mark.parametrize(
    ("draft", "said", "expected"),
    [
        ("It comes on Friday at 7:30 pm.", "", "It comes on [date] at [time]."),
        ("It comes on March 3rd, 2025.", "I ordered on March 1st.", "It comes on [date]."),
        ("You have 3 bags and owe $40.", "", "You have [number] bags and owe $[amount]."),
        ("A table at 2 pm?", "We are 2.", "A table at [time]?"),
        ("Es kommt am Freitag um 14 Uhr.", "", "Es kommt am [date] um [time]."),
        ("预计3天后到", "", "预计 [number]天后到"),
        ("For 2 at 7 pm on March 3rd?", "Two of us. Seven in the evening, 3 March.", None),
        ("1. Open it.\n2) Type the 6 digit code on your PS4. We are here 24/7.", "", None),
        ("It left on 3/5, or 12/25. 1/2", "", "It left on [date], or [date]. 1/2"),
        ("How may I help you today? Is it this one?", "", None),
    ],
)
def test_the_last_check_blanks_what_nobody_said(draft, said, expected):
    assert checked(draft, said).replace(" [", "[") == (expected or draft).replace(" [", "[")


def test_what_agents_always_say_stays_and_what_varies_goes():
    rng = random.Random(0)
    reply = "It should arrive within {} days. Our desk opens at 9 am. Refunds take 5 days."
    past = [
        dialogue(str(n), f"Hello {'!' * n}", reply.format(rng.randint(2, 9))) for n in range(30)
    ]
    redactor = Redactor(past, "assistant")
    stored = {blanked(d, redactor.private_in(d)).turns[1].content for d in past}
    assert stored == {reply.format("[number]")}
    policy = redactor.policy
    assert checked("Refunds take 5 days, or 6.", "", policy) == "Refunds take 5 days, or [number]."
    assert checked("You have 5 bags.", "", policy) == "You have [number] bags."


def test_a_limit_that_was_changed_stays_with_both_its_values():
    replies = ["Refunds arrive within 5 days."] * 18 + ["Refunds arrive within 10 days."] * 2
    past = [dialogue(str(n), f"Hello {'!' * n}", reply) for n, reply in enumerate(replies)]
    redactor = Redactor(past, "assistant")
    assert [blanked(d, redactor.private_in(d)).turns[1].content for d in past] == replies


@pytest.mark.parametrize(
    ("reply", "once", "twice"),
    [
        ("We open at 9 am.", "We open at [time].", "We open at 9 am."),
        (
            "A voucher lasts two years.",
            "A voucher lasts [number] years.",
            "A voucher lasts two years.",
        ),
        ("The van comes on Friday.", "The van comes on [date].", "The van comes on [date]."),
    ],
)
def test_a_term_in_a_sent_reply_needs_two_customers(reply, once, twice):
    desk = ReplyAssistant(tiny_model(min_customers=2))
    for customer, expected in ("a", once), ("a", once), ("b", twice):
        desk.record_feedback([user("Well?")], reply, customer=customer)
        bank = desk.model.current_bank()
        assert bank.edited_case(len(bank) - 1).reply.content == expected
