"""A suggestion is one whole message that fits the conversation, its agent and the hour."""

import json
from datetime import UTC, datetime

import pytest
from conftest import aligned_model, assistant, user, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy import Dialogue, ReplyAssistant, Turn, complete, suggest
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.dialogue import join_runs
from hf_dialog_copy.dialogue.agents import agent_digest, digests_in
from hf_dialog_copy.privacy.greetings import for_the_hour
from hf_dialog_copy.privacy.initials import without_initials
from hf_dialog_copy.retrieval import CaseBank
from hf_dialog_copy.store import Entry, fingerprint
from hf_dialog_copy.store.entries import dialogue_of
from hf_dialog_copy.text import Text

ANYTHING_ELSE, GOODBYE = "Is there anything else I can do?", "Thanks for writing to us, goodbye."
WAIT, FOUND = "One moment while I look.", "Your parcel is with the courier."
MORNING, AFTERNOON, EVENING = (datetime(2027, 1, 4, hour) for hour in (9, 15, 20))


def model_of(*chats):
    """With an untrained network, so that the cases and the default weights decide."""
    model = aligned_model()
    records = [{"id": f"T-{n}", "messages": chat} for n, chat in enumerate(chats)]
    entries = [Entry(d, fingerprint(d)) for d in read_corpus(records).dialogues]
    model.case_bank = CaseBank(entries, model.config)
    return model


def offered(model, *chat, **options):
    return [found.reply for found in suggest(model, list(chat), **options).suggestions]


def reliable(model, *chat, **options):
    found = suggest(model, list(chat), **options).suggestions
    return [its.reply for its in found if its.is_reliable]


def exchanges(question, *replies, times=6, **fields):
    return [[user(question), *(assistant(reply) | fields for reply in replies)]] * times


def test_messages_that_were_sent_apart_are_offered_one_after_another():
    model, asked = (
        model_of(*exchanges("Where is my parcel?", WAIT, FOUND)),
        user("Where is my parcel?"),
    )
    assert reliable(model, asked) == reliable(model, asked, follow_up=True) == [WAIT]
    assert reliable(model, asked, assistant(WAIT), follow_up=True) == [FOUND]
    assert reliable(model, asked, assistant(WAIT), follow_up=True, typed="Your p") == [FOUND]
    assert not reliable(model, asked, assistant(WAIT), assistant(FOUND), follow_up=True)
    assert not reliable(model, asked, assistant("Nice weather."), follow_up=True)
    assert all(text.startswith(WAIT) for text in offered(model, asked, assistant(WAIT)))


def test_a_list_that_was_sent_line_by_line_comes_whole():
    steps = "To fold it, do this:", "1. Lay it flat.", "2. Roll it up."
    model = model_of(*exchanges("How does it fold?", *steps, ANYTHING_ELSE))
    assert reliable(model, user("How does it fold?")) == ["\n".join(steps)]


def test_an_approved_answer_follows_a_greeting_but_no_answer():
    desk, asked = (
        ReplyAssistant(model_of(*exchanges("Hello", "Hi."))),
        user("When is my refund due?"),
    )
    answer = "Dear [name], refunds take five working days."
    desk.add_answers([{"question": asked["content"], "answer": answer}])
    assert reliable(desk.model, asked, assistant("One moment."), follow_up=True) == [answer]
    for sent in (
        answer.replace("[name]", "Al"),
        "It should be with you by the end of the week. Bye!",
    ):
        assert offered(desk.model, asked, assistant(sent), follow_up=True) == [""]


def test_a_typed_start_that_no_case_has_is_not_reliable(pipe):
    for typed in "😀", "Sorry", "^":
        assert not reliable(pipe.model, user("Hello"), typed=typed)


def test_a_follow_up_points_at_its_place_in_the_case():
    model = model_of(*exchanges("Where is my parcel?", WAIT, FOUND))
    found = suggest(model, [user("Where is my parcel?"), assistant(WAIT)], follow_up=True)
    for word in found.suggestions[0].words:
        case, turn, start, end = vars(word.place).values()
        assert found.cases[case].messages[turn]["content"][start:end] == word.text.strip()


def test_follow_ups_are_learnt_from_feedback():
    desk, asked = ReplyAssistant(model_of(*exchanges("Hello", "Hi."))), user("Where is my parcel?")
    for customer in "4711", "4712":
        for before, sent in ([asked], WAIT), ([asked, assistant(WAIT)], FOUND):
            desk.record_feedback(before, sent, customer=customer, conversation=customer)
    assert reliable(desk.model, asked) == [WAIT]
    assert reliable(desk.model, asked, assistant(WAIT), follow_up=True) == [FOUND]


def test_a_message_stops_before_an_unlikely_sentence_and_a_macro_comes_whole():
    macro = "Please restart the router. Wait for the green light. Then open the app again."
    model = model_of(
        *exchanges("That worked, thanks", ANYTHING_ELSE),
        *exchanges("That worked, thanks", f"{ANYTHING_ELSE}\n{GOODBYE}", times=2),
        *exchanges("The app is offline", macro),
    )
    assert reliable(model, user("That worked, thanks")) == [ANYTHING_ELSE]
    assert reliable(model, user("The app is offline")) == [macro]


@pytest.mark.parametrize(
    ("reply", "fragment"),
    [
        ("So your {} is broken in two places.\nAm I correct?", "Am I correct?"),
        ("Hi there. Your {} needs a new part.", "Hi there."),
        ("Here is what you should do:\nShake the {}.", "Here is what you should do:"),
        ("The {} is under warranty for two more years.\nAnything else?", "Anything else?"),
    ],
)
def test_a_fragment_never_comes_alone(reply, fragment):
    items = ["lamp", "kettle", "radio", "clock", "heater", "toaster"]
    model = model_of(*([user("It is broken"), assistant(reply.format(item))] for item in items))
    model.config.min_customers = 2
    found = suggest(model, [user("It is broken")], 10).suggestions
    assert all(
        (its.kind, its.confidence) == ("written", 0) for its in found if its.reply == fragment
    )


def test_the_three_differ_in_what_they_do():
    thanks = [
        "Thank you for the details.",
        "Thank you for all the details.",
        "Thanks for the details.",
    ]
    others = ["Which colour is it?", "I will ask our workshop."]
    model = model_of(
        *(chat for reply in thanks for chat in exchanges("It hums", reply)),
        *(chat for reply in others for chat in exchanges("It hums", reply, times=3)),
    )
    first, *rest = offered(model, user("It hums"))
    assert first in thanks and sorted(rest) == sorted(others)


def test_a_sentence_has_its_commonest_form():
    odd, usual = "thank  you for waiting !", "Thank you for waiting."
    model = model_of(*exchanges("Still there?", odd, times=1), *exchanges("Still there?", usual))
    assert offered(model, user("Still there?"))[0] == usual


@pytest.mark.parametrize(
    ("words", "done"),
    [
        (("Please cancel it", "Please post it"), ("I have cancelled this.", "I have posted this.")),
        (
            ("Bitte stornieren", "Bitte verschicken"),
            ("Ich habe es storniert.", "Es ist verschickt."),
        ),
    ],
)
def test_what_nobody_spoke_of_is_not_reported(words, done):
    def chat(wish):
        return [user(wish), assistant("Sure?"), user("Yes")]

    chats = [[*chat(wish), assistant(reply)] for wish, reply in zip(words, done, strict=True)]
    model = model_of(*chats[:1] * 12, *chats[1:] * 3, *exchanges("Hello", "Hi.", times=30))
    assert done[0] in reliable(model, *chat(words[0]))
    assert done[0] not in offered(model, *chat(words[1]))
    assert not set(done) & set(reliable(model, *chat("Please")))


def test_a_word_that_customers_put_in_other_ways_is_no_stranger():
    reply = "Your refund is on its way."
    model = model_of(
        *exchanges("Where is my refund?", reply, times=12),
        *exchanges("I want the money back", reply),
        *exchanges("Hello", "Hi.", times=30),
    )
    assert reliable(model, user("I want the money back")) == [reply]


def test_it_neither_asks_for_what_was_just_given_nor_closes_on_a_question():
    ask, opening = "What is your postcode?", [user("Help"), assistant("Go on.")]
    model = model_of(
        *[[*opening, user("my lamp is late"), assistant(ask)]] * 60,
        *[[*opening, user("postcode [number]"), assistant(WAIT)]] * 60,
        *[[*opening, user("great thanks a lot"), assistant(GOODBYE)]] * 60,
        *[[*opening, user("when will it come?"), assistant(FOUND)]] * 60,
    )
    assert reliable(model, *opening, user("my lamp is late")) == [ask]
    assert ask not in reliable(model, *opening, user("my lamp is late, postcode [number]"))
    assert reliable(model, *opening, user("great thanks a lot")) == [GOODBYE]
    assert GOODBYE not in reliable(model, *opening, user("great thanks a lot, and the rug?"))


def test_an_agent_gets_their_own_wording_and_initials():
    model = model_of(
        *exchanges("Thanks", "Happy trails to you, partner! ^KT", agent="Kit"),
        *exchanges("Thanks", "It was a pleasure to help you. ^RR", agent="Rae", times=9),
    )
    assert offered(model, user("Thanks"), agent=" KIT")[0] == "Happy trails to you, partner! ^KT"
    assert offered(model, user("Thanks"), agent="rae")[0] == "It was a pleasure to help you. ^RR"
    assert not any("^RR" in text for text in offered(model, user("Thanks"), agent="kit"))
    assert not any("^" in text for text in offered(model, user("Thanks")))


def test_with_no_agent_given_the_one_who_has_signed_here_goes_on():
    model = model_of(*exchanges("Thanks", "It was a pleasure to help you ^RR"))
    signed = user("Hi"), assistant("Hello ^RR"), user("Thanks")
    assert offered(model, *signed)[0].endswith("^RR")
    assert not any("^" in text for text in offered(model, *signed, agent=4711))


def test_newer_wording_outweighs_older():
    old, new = "We send everything by post.", "A courier brings all orders now."
    model = model_of(
        *exchanges("How do you ship?", old, times=9, time="2024-03-01"),
        *exchanges("How do you ship?", new, time="2026-03-01"),
    )
    assert offered(model, user("How do you ship?"))[0] == new


@pytest.mark.parametrize(
    ("now", "greeting"),
    [
        (None, "Hello"),
        (MORNING, "Good Morning"),
        (AFTERNOON, "Good Afternoon"),
        (EVENING, "Good Evening"),
    ],
)
def test_a_greeting_fits_the_hour(now, greeting):
    model = model_of(*exchanges("Hi", "Good Morning, how can I help?"))
    assert reliable(model, user("Hi"), now=now) == [f"{greeting}, how can I help?"]
    assert offered(model, user("Hi"), now=now, typed="Good Morning,")[0].startswith("Good Morning,")


def test_a_completion_fits_the_hour_too(trained_folder):
    desk = ReplyAssistant(ReplyAssistant.from_pretrained(trained_folder).model)
    chat = [user("Is anybody at the desk today?")]
    for customer in "4711", "4712", "4713":
        desk.record_feedback(chat, "Good morning, I am here.", customer=customer)
    assert complete(desk.model, chat, "Good ", now=MORNING).text.startswith("morning")
    assert complete(desk.model, chat, "Good ", now=EVENING).text.startswith("evening")
    assert "morning" not in complete(desk.model, chat, "Good ").text


@pytest.mark.parametrize(
    ("text", "now", "expected"),
    [
        (
            "Morning, [name]. Have a great night!",
            AFTERNOON,
            "Afternoon, [name]. Have a great afternoon!",
        ),
        ("Morning, afternoon or evening?", AFTERNOON, None),
        ("Evening Standard readers have a good night's sleep.", MORNING, None),
        ("It is a good morning to fly, so have a nice evening meal.", AFTERNOON, None),
        ("明天下午好吗？", MORNING, None),
        ("See https://example.com/buongiorno", None, None),
        ("Hi, good evening.", None, "Hi, good day."),
        ("Morning flights are full this evening.", None, None),
        ("Guten Morgen, Frau Weber.", EVENING, "Guten Abend, Frau Weber."),
        ("Guten Tag.", None, None),
        ("Bonsoir !", MORNING, "Bonjour !"),
        ("Hola, buenas tardes.", MORNING, "Hola, buenos días."),
        ("亲，下午好", None, "亲，您好"),
    ],
)
def test_only_greetings_and_wishes_change(text, now, expected):
    assert "".join(Text(for_the_hour(Text.of(text).words, [], now)).shown()) == (expected or text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Let us know.^LW", "Let us know."),
        ("Sorry about that. *TMB", "Sorry about that."),
        ("Enjoy the trip! -BR https://example.com", "Enjoy the trip! https://example.com"),
        ("We ship to:\n- UK\n- USA", None),
        ("Press ^C or ^XZ twice.", None),
        ("Your route is LHR - JFK", None),
    ],
)
def test_only_initials_are_dropped(text, expected):
    assert "".join(Text(without_initials(Text.of(text).words, [], ())).shown()) == (
        expected or text
    )


@given(st.lists(st.lists(st.sampled_from(["a", "b c", ""]), min_size=1).map("\n".join), min_size=1))
def test_messages_come_back_from_a_stored_turn(texts):
    [turn] = join_runs([Turn("assistant", t, agent="#0", time=9) for t in texts], "assistant")
    [stored] = dialogue_of(json.loads(json.dumps(Dialogue("", [turn]).to_dict()))).turns
    assert stored == turn and stored.messages() == texts


def test_readers_keep_boundaries_agents_and_times_and_so_does_convert(cli, tmp_path):
    (table := tmp_path / "chats.csv").write_text(
        "ticket,role,author name,created at,text\n"
        "1,customer,Ann Lee,31/01/2026 09:00,Hello\n"
        '1,agent,Kit Moss,31/01/2026 09:05,"Hi.\nOne moment."\n'
        "1,agent,Kit Moss,31/01/2026 09:06,Found it.\n"
    )
    asked, reply = read_corpus(table).dialogues[0].turns
    assert asked == Turn("user", "Hello")
    assert reply.messages() == ["Hi.\nOne moment.", "Found it."]
    assert (reply.agent, reply.time) == (
        agent_digest("kit moss"),
        datetime(2026, 1, 31, 9, 5, tzinfo=UTC).timestamp(),
    )
    (converted := tmp_path / "chats.jsonl").write_text(printed := cli("convert", table).out)
    assert "Kit" not in printed and read_corpus(converted).dialogues[0].turns == [asked, reply]

    chat = {"agent": "kit", "time": "2026-01-31T09:05Z", "messages": [user("Hi"), assistant("Hi")]}
    whole = read_corpus(write_jsonl(tmp_path / "whole.jsonl", [chat])).dialogues[0].turns[1]
    assert (digests_in(whole.agent), whole.time) == (digests_in(agent_digest("Kit")), reply.time)


def test_the_command_takes_the_same_options(cli, tmp_path):
    chats = exchanges("Hi", "Good morning, how can I help?", "I am all ears.")
    model_of(*chats).save_pretrained(tmp_path)
    greeting = cli("reply", tmp_path, "Hi", "--now", "2027-01-04T20:00", "--agent", "kit").out
    assert greeting == "Good evening, how can I help?\n"
    assert cli("reply", tmp_path, "Hi", "--sent", greeting).out == "I am all ears.\n"
