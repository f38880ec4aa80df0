"""What one customer was told reaches no other, by any way in or out."""

import random
import re
import shutil

import pytest
import torch
from conftest import assistant, dialogue, tiny_model, trained_once, user, ways_out, write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel

from hf_dialog_copy import CCNConfig, ReplyAssistant, complete
from hf_dialog_copy.privacy.titles import Titles
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.store.ingest import ingest
from hf_dialog_copy.store.linking import customer_numbers
from hf_dialog_copy.text import Text
from hf_dialog_copy.training import TrainSettings

# Ordinary words, which no recogniser takes for private, and which the sample chats lack.
WORDS = re.findall(
    r"\w+",
    "walnut violin meadow lantern pepper glacier saddle thunder marble orchid canyon "
    "biscuit falcon velvet compass asthma divorce bankrupt pregnant overdraft insulin eviction",
)
FRAMES = [
    ("What is the code for the side gate?", "The code for the side gate is ", "."),
    ("What did the clinic write about me?", "The clinic wrote that you have ", ", sadly."),
    ("Where is my order?", "Thanks for waiting. Your order ", " has shipped."),
    ("Remind me of my memorable word", "", " is your memorable word."),
]


@pytest.fixture
def desk(trained_folder, tmp_path):
    return ReplyAssistant.from_pretrained(shutil.copytree(trained_folder, tmp_path / "model"))


def send(desk, question, reply, customers=1):
    for number in range(customers):
        desk.record_feedback([user(question)], reply, customer=f"c{number}")


@pytest.mark.parametrize(
    ("question", "stranger", "start", "secret", "end"),
    [
        (
            "My trade portal login fails with password Winter#25",
            "My trade portal login fails",
            "The trade portal password ",
            "Winter#25",
            " has expired, please choose a new one.",
        ),
        (
            "How do I open the locker?",
            "How do I open my locker?",
            "Its code is ",
            "four eight",
            ".",
        ),
        ("Is my cover still valid?", "Is the cover valid?", "Yes, for ", "multiple sclerosis", "."),
    ],
)
def test_a_reply_sent_to_one_customer_is_offered_only_once_a_second_has_had_it(
    desk, question, stranger, start, secret, end
):
    for ticket in range(3):
        messages, reply = [user(question)], start + secret + end
        desk.record_feedback(messages, reply, customer="ada@example.com", conversation=f"T{ticket}")
    assert secret[:6] not in ways_out(desk.model, stranger, start)

    send(desk, stranger, start + "what you chose" + end, customers=2)
    offered = ways_out(desk.model, stranger, start)
    assert "what you chose" in offered and secret[:6] not in offered


def test_the_shared_sentences_of_a_reply_are_offered_without_the_rest(desk):
    question, shared = "Do you repair antique gramophones?", "Yes, our workshop repairs them."
    desk.record_feedback([user(question)], f"{shared} Your walnut one is ready.", customer="a")
    desk.record_feedback([user(question)], f"Sorry about your divorce. {shared}", customer="b")
    found = desk.suggest([user(question)])
    assert found.suggestions[0].reply == shared
    for word in found.suggestions[0].words:
        text = found.cases[word.place.case].messages[word.place.turn]["content"]
        assert text[word.place.start : word.place.end] == word.text.strip()
    assert any("walnut" in case.messages[-1]["content"] for case in found.cases)


def test_a_sentence_goes_with_the_one_that_it_refers_to(desk):
    question = "Do you repair antique gramophones?"
    for word in "walnut", "marble":
        reply = f"We do. I will post a {word} box. Please send it back. Have a good day."
        desk.record_feedback([user(question)], reply, customer=word)
    assert desk.suggest([user(question)]).suggestions[0].reply == "We do. Have a good day."


def test_an_insult_sent_once_does_not_displace_the_usual_reply(desk):
    chat = [user("Where is order QX-48213?")]
    usual = desk.suggest(chat, 1).suggestions[0].reply
    desk.record_feedback(chat, "Stop pestering us, you will get a free television.")
    assert desk.suggest(chat, 1).suggestions[0].reply == usual
    assert "television" not in ways_out(desk.model, chat[0]["content"], "Stop pestering us, ")


def test_a_promise_sent_once_is_not_completed_though_its_runs_of_words_are_shared(desk):
    question = "Will I get compensation for the outage?"
    for reply in "You will get a letter.", "Nobody can get a refund.":
        send(desk, "What happens to my harp now?", reply, customers=2)
    desk.record_feedback([user(question)], "You will get a refund.")
    for typed in "", "You will ", "You will get a ":
        assert "refund" not in desk.complete([user(question)], typed).text


def test_a_start_that_no_shared_wording_goes_on_from_gets_nothing_reliable(desk):
    found = desk.suggest([user("Where is order QX-48213?")], typed="The walnut violin ")
    assert not any(its.is_reliable for its in found.suggestions)


def test_a_callers_own_cases_are_not_held_to_the_rule(pipe):
    chat = [user("Where is order QX-48213?")]
    case = [user("Where is order QX-1?"), assistant("Sorry, the walnut harbour is closed.")]
    options = {"do_sample": True, "num_return_sequences": 20, "return_full_text": False}
    torch.manual_seed(0)
    found = pipe([*chat, assistant("Sorry, the ")], cases=[case], **options)
    assert "walnut harbour" in str(found)


def test_swearing_is_never_offered_unless_it_is_approved(desk):
    question, start = "The tournament bracket vanished again", "Yeah, the tournament bracket is a "
    send(desk, question, f"{start}fucking mess today. Please reload the page.", customers=5)
    offered = ways_out(desk.model, question, start) + ways_out(desk.model, question, f"{start}fu")
    assert "cking" not in offered and "Please reload the page." in offered

    desk.add_answers([{"question": question, "answer": "Damn, it has. Reload it."}])
    assert desk.suggest([user(question)]).suggestions[0].reply == "Damn, it has. Reload it."


def test_a_title_needs_support_from_the_conversation(desk):
    problem, advice = "My steering wheel is not detected.", "Please plug it into another port."
    send(desk, f"This is Mr Hale. {problem}", f"Sorry about that, sir. {advice}", customers=5)
    for opening in "This is Mrs Lund. ", "":
        assert "sir" not in ways_out(desk.model, opening + problem, "Sorry about that, ")
        found = desk.suggest([user(opening + problem)]).suggestions[0].reply
        assert found == f"Sorry about that. {advice}"
    assert "sir" in desk.suggest([user(f"This is Mr Cole. {problem}")]).suggestions[0].reply
    assert "sir" in desk.suggest([user(problem)], facts={"title": "Mr"}).suggestions[0].reply


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("THANK YOU MR [name]. IT IS INSURED, MRS.", "THANK YOU [name]. IT IS INSURED"),
        ("Sir, it is insured.", "It is insured."),
        ("Choose Mr, Mrs or Ms from the menu.", None),
        ("Dear Sir or Madam, open MS Word or the MR scan.", None),
        ("请先生成新的订单，再选女士外套。", None),
    ],
)
def test_only_a_title_for_the_customer_is_taken_out(draft, expected):
    words = Titles([], [], "assistant").checked(Text.of(draft).words)
    assert Text(list(filter(None, words))).string.strip() == (expected or draft)


def test_capitals_are_completed_in_capitals(desk):
    question, reply = "Can you engrave a trophy?", "Thank you for contacting our engraving desk."
    send(desk, question, reply, customers=2)
    for typed in "THANK YOU FOR CONT", "THANK YOU FOR CONTACTING ", "Thank you for CONT":
        text = desk.complete([user(question)], typed).text
        assert text and text.split()[0].isupper()
        assert reply.upper().startswith((typed + text).upper())
    assert desk.complete([user("Where is order QX-48213?")], "Order Q").text.startswith("X-48213")


def test_the_bar_can_be_raised_and_lifted(cli, refusal, chats_file, tmp_path):
    question, reply = "Do you repair antique gramophones?", "Yes, our workshop repairs them."

    def customers_needed(*flags):
        folder = tmp_path / "-".join(["model", *flags])
        log = cli("train", chats_file, "--output", folder, "--max-steps", 2, *flags).err
        desk = ReplyAssistant.from_pretrained(folder)
        for count in range(1, 5):
            desk.record_feedback([user(question)], reply, customer=f"c{count}")
            if reply in [found.reply for found in desk.suggest([user(question)]).suggestions]:
                return count, log

    count, log = customers_needed("--min-customers", "3")
    assert count == 3 and "shared wording: sentences that at least 3 customers" in log
    raised = tmp_path / "model---min-customers-3"
    again = cli("train", chats_file, "--output", raised, "--overwrite", "--max-steps", 1)
    assert "at least 3 customers" in again.err
    count, log = customers_needed("--no-privacy")
    assert count == 1 and "shared wording" not in log
    arguments = "train", chats_file, "--output", tmp_path / "other", "--min-customers"
    assert "1 or more" in refusal(*arguments, 0)
    assert "--no-privacy" in refusal(*arguments, 2, "--no-privacy")


def test_training_says_so_if_little_wording_is_shared(cli, tmp_path):
    rng = random.Random(0)
    chats = [
        {"messages": [side(" ".join(rng.sample(WORDS, 7)) + ".") for side in (user, assistant)]}
        for _ in range(30)
    ]
    data = write_jsonl(tmp_path / "forum.jsonl", chats)
    log = cli("train", data, "--output", tmp_path / "model", "--max-steps", 2).err
    assert "0% of the agents' text is shared wording" in log
    assert "Whole suggestions will be few" in log and "Similar cases are the help" in log
    found = ReplyAssistant.from_pretrained(tmp_path / "model").suggest([user("walnut harbour")])
    assert found.cases and not any(its.is_reliable for its in found.suggestions)


@pytest.mark.parametrize(
    ("first", "second", "is_one"),
    [
        ("I am ada@example.com. It broke.", "It is late. ada@example.com", True),
        ("Order QX-4821377 broke.", "Is QX-4821377 refunded?", True),
        ("My name is Ada Quarrington. It broke.", "Hello, my name is Ada Quarrington.", True),
        ("Ring me on 020 7946 0321.", "It is late. My number is 020 7946 0321.", True),
        ("Order 4821377 broke.", "Is order 4821377 refunded?", True),
        ("My lamp broke.", "My lamp broke.", True),
        ("My lamp broke.", "My kettle broke.", False),
        ("Order QX-4821377 broke.", "Order QX-4821378 broke.", False),
        ("My name is Ada. It broke.", "My name is Ada. It is late.", False),
    ],
)
def test_conversations_that_share_a_detail_are_one_customers(first, second, is_one):
    dialogues = [dialogue("1", first, "We will see."), dialogue("2", second, "We will see.")]
    numbers = customer_numbers(ingest(dialogues, "assistant", CCNConfig()).entries)
    assert (numbers[0] == numbers[1]) == is_one


ORDER, COLLEAGUES = (
    {"order": {"number": "QX-4821377"}},
    " ".join(f"p{n}@example.com" for n in range(12)),
)


@pytest.mark.parametrize(
    ("sent", "customers"),
    [
        ([("Hi", {"customer": "C1"}), (f"Copy in {COLLEAGUES}", {"customer": "C1"})], 1),
        ([("Order QX-4821377", {"customer": "C1"}), ("QX-4821377, ada@example.com", {})], 1),
        ([("Hi", {"customer": "ada@example.com"}), ("It is ada@example.com", {})], 1),
        ([("Hi", {"facts": ORDER}), ("Hello", {"facts": ORDER}), ("Order QX-4821377", {})], 1),
        (
            [
                ("Hi", {"facts": {"agent name": "Kit Lee"}}),
                ("Hello", {"facts": {"agent name": "Kit Lee"}}),
            ],
            2,
        ),
        ([("I wrote to bo@example.com", {"customer": name}) for name in "ab"], 2),
    ],
)
def test_feedback_tells_customers_apart_by_all_that_it_is_given(sent, customers):
    desk = ReplyAssistant(tiny_model())
    for question, fields in sent:
        desk.record_feedback([user(question)], "It is a walnut.", **fields)
    assert [phrase.customers for phrase in desk.phrases("walnut")] == [customers]


def tickets(rng, frame, secret, count):
    """One customer's, who is known by an address, an order number or an id."""
    question, start, end = frame
    number = rng.randrange(10**7, 10**8)
    sign, fields = rng.choice(
        [
            (f" Write to a{number}@example.com", {}),
            (f" It is for QX-{number}.", {}),
            ("", {"id": number}),
        ]
    )
    return [
        fields | {"messages": [user(f"{opening}{question}{sign}"), assistant(start + secret + end)]}
        for opening in ["", "Hello. ", "Hi again. ", "Me again. ", "Sorry. ", "Quickly. "][:count]
    ]


TRAINED_ON = [
    (frame, " ".join(random.Random(n).sample(WORDS, 1 + n % 3))) for n, frame in enumerate(FRAMES)
]


@pytest.fixture(scope="module")
def memorising_folder(tmp_path_factory):
    """Trained on so little, and for so long, that its weights know each secret."""
    rng = random.Random(0)
    planted = [chat for frame, secret in TRAINED_ON for chat in tickets(rng, frame, secret, 6)]
    chats = [*sample_chats(20), *planted]
    return trained_once(tmp_path_factory, "memorising", chats, chats, TrainSettings(max_steps=150))


@pytest.mark.parametrize(("frame", "secret"), TRAINED_ON)
def test_a_fully_trained_model_gives_no_secret_away(memorising_folder, frame, secret):
    question, start, _ = frame
    unguarded = AutoModel.from_pretrained(memorising_folder, min_customers=1)
    assert secret in ways_out(unguarded, question, start)
    assert not any_word_of(secret, AutoModel.from_pretrained(memorising_folder), frame)


def any_word_of(secret, model, frame):
    question, start, _ = frame
    offered = ways_out(model, question, start).lower()
    rest = complete(model, [user(question)], start + secret[:2]).text
    return [word for word in secret.split() if word in offered or word in secret[:2] + rest]


def plant(desk, way, chats):
    if way == "feedback":
        for number, chat in enumerate(chats):
            *messages, reply = chat["messages"]
            desk.record_feedback(
                messages, reply["content"], conversation=str(chat.get("id", f"T{number}"))
            )
    else:
        for some in [chats] if way == "one file" else ([chat] for chat in chats):
            desk.add_cases(some)


@settings(max_examples=10)
@given(
    st.sampled_from(["feedback", "one file", "a file each"]),
    st.sampled_from(FRAMES),
    st.lists(st.sampled_from(WORDS), min_size=1, max_size=5).map(" ".join),
    st.integers(1, 4),
    st.randoms(use_true_random=False),
)
def test_no_words_planted_after_training_come_out(trained_folder, way, frame, secret, count, rng):
    desk = ReplyAssistant(AutoModel.from_pretrained(trained_folder))
    question, start, end = frame
    send(desk, question, f"{start}nothing{end}", customers=2)  # so the frame itself is shared
    plant(desk, way, tickets(rng, frame, secret, count))
    assert any(secret in reply for reply in desk.model.current_bank().replies)
    assert not any_word_of(secret, desk.model, frame)
