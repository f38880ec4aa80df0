"""Listing, retiring and replacing phrases."""

import json
import shutil

import pytest
from conftest import assistant, tiny_model, user, ways_out, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

from hf_dialog_copy import Conflict, InputError, ReplyAssistant
from hf_dialog_copy.privacy.swearing import swears
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.text.phrases import find_phrase, phrase_key, replace_phrase
from hf_dialog_copy.text.sentences import split_sentences

QUESTION, START = "How long does a voucher refund take?", "A voucher refund takes "
OLD = [f"{START}5-7 days. Keep the receipt.", f"No problem. {START}5 to 7 days."]
CHATS = [
    {"id": f"T{n}", "messages": [user(f"{opening}{QUESTION}"), assistant(OLD[n % 2])]}
    for n, opening in enumerate(["", "Hello. ", "Hi. ", "Sorry. ", "Well. ", "Quickly. "])
]


@pytest.fixture
def folder(trained_folder, tmp_path):
    folder = shutil.copytree(trained_folder, tmp_path / "model")
    ReplyAssistant.from_pretrained(folder).add_cases(CHATS)
    return folder


def offered(folder):
    return ways_out(AutoModel.from_pretrained(folder), QUESTION, START)


def listed(cli, folder, *text):
    found = json.loads(cli("phrases", "list", folder, *text, "--json").out)
    return {phrase["text"]: (phrase["customers"], phrase["is_offered"]) for phrase in found}


def test_phrases_are_listed_with_their_customers(cli, folder):
    desk = ReplyAssistant.from_pretrained(folder)
    for ticket in "12":
        reply = "Your voucher is under the walnut tree."
        desk.record_feedback([user("Where is it?")], reply, customer="ada", conversation=ticket)
    assert listed(cli, folder, "VOUCHER") == {f"{START}5-7 days.": (6, True), reply: (1, False)}
    every = listed(cli, folder)
    assert every["Keep the receipt."] == (3, True) and reply not in every
    assert list(every.values()) == sorted(every.values(), reverse=True)
    assert cli("phrases", "list", folder, "walnut").out.split() == (
        f"1 {reply} (not offered)".split()
    )


def test_a_replaced_phrase_changes_on_every_route_until_it_is_restored(cli, folder):
    running = ReplyAssistant.from_pretrained(folder)
    running.add_answers([{"question": "Is a refund quick?", "answer": "Allow 5–7 days, please."}])
    assert running.complete([user(QUESTION)], START).text.startswith("5")

    assert "held it: 7" in cli("phrases", "replace", folder, "5-7 days", "10 days").err
    now = offered(folder)
    assert f"{START}10 days" in now and "7 days" not in now and f"{START}5" not in now
    assert running.complete([user(QUESTION)], START).text.startswith("10")
    [answer] = running.suggest([user("Is a refund quick?")], 1).suggestions
    assert answer.reply == "Allow 10 days, please."
    assert running.conversation("T0").messages[-1]["content"] == OLD[0]

    cli("phrases", "restore", folder, "5 to 7 days")
    assert "7 days" in offered(folder) and "10 days" not in offered(folder)
    assert running.complete([user(QUESTION)], START).text.startswith("5")


def test_a_retired_phrase_takes_its_sentence_and_leaves_the_rest(cli, folder):
    desk = ReplyAssistant.from_pretrained(folder)
    desk.add_answers([{"question": QUESTION, "answer": f"{START}5-7 days."}])
    cases = desk.store.status().cases
    cli("phrases", "retire", folder, "voucher refund takes 5-7 days")
    for customer in "abc":  # an agent who has not heard
        desk.record_feedback([user(QUESTION)], OLD[0], customer=customer)
    now = offered(folder)
    assert "7 days" not in now and "Keep the receipt." in now
    assert desk.store.status().cases >= cases


@pytest.mark.parametrize("flags", [[], ["--no-privacy"]])
def test_rules_and_their_log_hold_through_retraining(cli, folder, tmp_path, flags):
    cli("phrases", "replace", folder, "5-7 days", "10 days", "--by", "Kit")
    cli("phrases", "retire", folder, "Keep the receipt")
    data = write_jsonl(tmp_path / "export.jsonl", [*sample_chats(20), *CHATS])
    arguments = "--validation", data, "--output", folder, "--overwrite", "--max-steps", 30
    assert "2 retired or replaced phrases" in cli("train", data, *arguments, *flags).err
    now = offered(folder)
    assert "10 days" in now and "7 days" not in now and "Keep the receipt" not in now
    assert cli("phrases", "rules", folder).out.splitlines() == [
        "5-7 days -> 10 days",
        "Keep the receipt -> (retired)",
    ]
    latest, first = json.loads(cli("phrases", "log", folder, "--json").out)
    assert (first["by"], first["action"], first["new"]) == ("Kit", "replace", "10 days")
    assert latest["action"] == "retire" and latest["by"] and latest["time"] > first["time"]


def test_a_rule_can_be_changed_and_built_on(folder):
    desk = ReplyAssistant.from_pretrained(folder)
    for old, new in ("5-7 days", "9 days"), ("5-7 days", "10 days"), ("10 days", "a fortnight"):
        desk.replace_phrase(old, new)
        assert START + new in desk.suggest([user(QUESTION)]).suggestions[0].reply
    with pytest.raises(Conflict, match="builds on '10 days'"):
        desk.replace_phrase("5-7 days", "12 days")
    with pytest.raises(Conflict):
        desk.restore_phrase("5-7 days")
    assert len(desk.phrase_rules()) == 2


@pytest.mark.parametrize(
    ("sent", "old", "new", "expected"),
    [
        (["Hi.\n1. Cut the power.\n2. Touch the wire."] * 2, "cut the power", None, "Hi."),
        (["Take a photo. Send it to me. Bye."] * 2, "a photo", None, "Bye."),
        (["Come to Elm Yard."] * 2, "Elm Yard", "Cock Lane", "Come to Cock Lane."),
        (
            [f"Our harp is {n} years old." for n in (17, 23)],
            "our",
            "my",
            "My harp is [number] years old.",
        ),
    ],
)
def test_what_a_rule_leaves_can_be_sent(sent, old, new, expected):
    desk = ReplyAssistant(tiny_model(min_customers=2))
    for customer, reply in zip("ab", sent, strict=True):
        desk.record_feedback([user("Well?")], reply, customer=customer)
    desk.replace_phrase(old, new) if new else desk.retire_phrase(old)
    bank = desk.model.current_bank()
    assert bank.shared.sendable(bank.edited_case(len(bank) - 1).reply.content) == expected


def test_a_slip_changes_nothing(cli, refusal, folder):
    assert "no reply or approved answer holds" in refusal("phrases", "retire", folder, "5-8 days")
    assert "needs a word" in refusal("phrases", "retire", folder, "the ...")
    assert "retire the phrase" in refusal("phrases", "replace", folder, "5-7 days", " ")
    assert "at most 2,000" in refusal("phrases", "replace", folder, "5-7 days", "x" * 2001)
    assert "No phrase" in refusal("phrases", "restore", folder, "5-7 days")
    assert cli("phrases", "log", folder, "--json").out == "[]\n"
    with pytest.raises(InputError):
        ReplyAssistant.from_pretrained(folder).retire_phrase("")


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("It takes 15-7 days.", "5-7 days", "10 days", "It takes 15-7 days."),
        ("Our cat is here.", "at", "in", "Our cat is here."),
        ("Gold plans are free.", "gold plans", "premium plans", "Premium plans are free."),
        (
            "Wait 5 days or 5 working days.",
            "5",
            "5 working",
            "Wait 5 working days or 5 working days.",
        ),
        ("Hi [name], hold on.", "hold on", r"wait \1 $0", r"Hi [name], wait \1 $0."),
        ("Order [number]? Ring [phone].", "[phone]", "us", "Order [number]? Ring us."),
        ("Plan A or Plan B", "Plan A", "Gold", "Gold or Plan B"),
        ("Five days or twenty-five days", "five days", "ten days", "Ten days or twenty-five days"),
        ("For returns: a.example/returns", "returns", "help", "For help: a.example/returns"),
        ("See old.example/faq", "old.example", "new.example", "See new.example/faq"),
        ("三十天或十天", "十天", "五天", "三十天或五天"),
        ("退款需要5-7天。", "5-7天", "10天", "退款需要10天。"),
    ],
)
def test_replacing_keeps_to_whole_words(text, old, new, expected):
    assert replace_phrase(text, old, new) == expected


@given(st.lists(st.sampled_from([*"ab5.!?\n ,-“”)好。", "Mr", "the ", "[name]"])).map("".join))
def test_sentences_make_up_their_text_and_each_is_found_in_it(text):
    sentences = split_sentences(text)
    assert "".join(sentences) == text
    if key := phrase_key(text):
        assert any(find_phrase(text, key))


@pytest.mark.parametrize(
    ("text", "is_swearing"),
    [
        ("What a SHIT day", True),
        ("You are an idiot.", True),
        ("That is f***ed", True),
        ("Das ist Scheiße", True),
        ("你这个傻逼", True),
        ("Please assess the class in Scunthorpe, by the cockpit.", False),
        ("Your card ends in **** 1234.", False),
        ("Stop bullshitting me", True),
        ("Click **Sign in**, or hold the white power button.", False),
        ("妈妈的订单会在门口交给您，手机八折，一次性交清", False),
    ],
)
def test_swearing_is_found_by_whole_words(text, is_swearing):
    assert swears(text, ("en", "de")) == is_swearing
