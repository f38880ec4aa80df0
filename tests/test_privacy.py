import json

import pytest
import torch
from conftest import PLANTED, SECRETS, assistant, user
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy import Dialogue, Turn
from hf_dialog_copy.copies import conversations
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.privacy import Redactor
from hf_dialog_copy.privacy import blanked as with_blanks
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.training import TrainSettings, train
from hf_dialog_copy.training.examples import Collator
from hf_dialog_copy.training.prepare import prepare

ALL_SECRETS = [*SECRETS["en"], "Zebulon", "Quarrington", *SECRETS["zh"]]
SHOP = [*sample_chats(120), *sample_chats(120, seed=1, language="zh")]


def blanked(chat, others):
    """The chat's texts after blanking, when it is trained on with `others`."""
    dialogues = read_corpus([chat, *others]).dialogues
    redactor = Redactor(conversations(dialogues), "assistant")
    return [
        turn.content for turn in with_blanks(dialogues[0], redactor.private_in(dialogues[0])).turns
    ]


def varied(*texts, count=6):
    """Different conversations that all have these turns."""
    return [
        [user(f"hi {n}"), *((assistant, user)[i % 2](t) for i, t in enumerate(texts))]
        for n in range(count)
    ]


def folder_text(folder):
    """All that is in a folder, with JSON's escapes undone."""
    texts = [
        path.read_bytes().decode(errors="ignore") for path in folder.rglob("*") if path.is_file()
    ]
    parsed = [json.loads(path.read_bytes()) for path in folder.rglob("*.json")]
    return "\n".join([*texts, json.dumps(parsed, ensure_ascii=False)]).casefold()


def test_no_secret_is_in_the_saved_folder(trained_folder):
    text = folder_text(trained_folder)
    assert [secret for secret in ALL_SECRETS if secret.casefold() in text] == []
    assert "800-555-0100" in text and "privacy was **on**" in text


def test_with_privacy_off_the_secrets_are_there_and_the_card_says_so(tmp_path):
    chats = [*PLANTED, *sample_chats(5)]
    train(chats, tmp_path, sample_chats(2, seed=1), TrainSettings(privacy=False, max_steps=1))
    text = folder_text(tmp_path)
    assert all(secret.casefold() in text for secret in ALL_SECRETS)
    assert "privacy was **off**" in text


@pytest.mark.parametrize(
    "decoding",
    [
        {},
        {"num_beams": 8, "num_return_sequences": 8},
        {"do_sample": True, "temperature": 2.0, "top_k": 0, "num_return_sequences": 25},
    ],
)
def test_no_secret_reaches_another_customer(pipe, decoding):
    torch.manual_seed(0)
    lookalikes = [
        [user("Hi, I'm Dana. The lamp from order AB-12345 arrived broken.")],
        [assistant("Is it still yours, at Lane?"), user("Yes. Refund it to my card.")],
        [user("我叫王芳，住在巷8号，台灯坏了。")],
    ]
    replies = " ".join(pipe.model.reply(lookalikes, **decoding))
    assert [secret for secret in ALL_SECRETS if secret in replies] == []


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        (
            ["My name is Wilhelmina and the rug in order KK-90210 doesn't work."],
            ["Wilhelmina", "KK-90210"],
        ),
        (["Where do I send a return?"], ["12 Harbour Road"]),
        (
            [
                "Where do I send a return?",
                "Please send it to our returns desk.",
                "Do you have a phone line?",
            ],
            ["800-555-0100"],
        ),
        (
            [
                "I missed the delivery of order KK-90210.",
                "No problem, the courier will try again tomorrow with order KK-90210.",
                "Who is bringing it?",
            ],
            ["[name]", "[phone]"],
        ),
        (["我叫刘晓兰，订单KK-90210里的水壶坏了。"], ["刘晓兰"]),
        (
            ["订单KK-90210送来时家里没人。", "没关系，订单KK-90210明天会再次配送。", "谁来送货？"],
            ["[name]", "[phone]"],
        ),
    ],
)
def test_own_details_are_copied_public_ones_said_and_unknown_ones_left_blank(pipe, turns, expected):
    chat = [(user, assistant)[index % 2](text) for index, text in enumerate(turns)]
    reply = pipe(chat)[0]["generated_text"][-1]["content"]
    assert all(part in reply for part in expected), reply


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("it is Rose Hill today", "it is [name] today"),
        ("it is 20 Rose Street today", "it is [address] today"),
        ("it is 20 rose street today", "it is [address] today"),
        ("it is 06 20 20 06 20 today", "it is [phone] today"),
        ("it is $20 today", "it is $[amount] today"),
        ("my name is rose hill", "my name is [name]"),
        ("it is Rose today", "it is Rose today"),
        ("它是王明天", "它是[name]"),
        ("它是方明天", "它是[omitted]"),
    ],
)
def test_details_made_of_common_words(text, expected):
    common = varied(
        "Rose, Hill, Street, rose, hill, street: it is 20, 06, $ today, my name, "
        "它是，大王，地方，明天"
    )
    assert blanked([user(text), assistant("hi")], common)[0] == expected


def test_a_returning_customers_details_stay_private():
    tickets = varied(
        "How can I help?",
        "I'm Odalys, write to od@mail.example",
        "Thanks Odalys, I will write to od@mail.example",
    )
    assert blanked(tickets[0], tickets[1:])[2:] == [
        "I'm [name], write to [email]",
        "Thanks [name], I will write to [email]",
    ]


def test_a_common_name_that_the_agent_looks_up_is_a_blank():
    chats = [chat for name in ("John", "Mary", "Omar") for chat in varied(f"Hello {name}!")]
    assert blanked(chats[0], chats[1:])[1] == "Hello [name]!"


def test_copies_of_one_conversation_do_not_make_its_words_common():
    chat = [
        user("Where is my zorblax?"),
        assistant("Sorry about the wait."),
        user("OK"),
        assistant("Done."),
    ]
    assert blanked(chat, [chat, chat, chat[:2], *SHOP])[0] == "Where is my [omitted]?"


def test_speakers_names_are_not_saved_as_roles():
    chats = [
        [{"role": f"Customer {n % 20}", "content": f"hi {n}"}, assistant("hi")] for n in range(60)
    ]
    data = prepare(read_corpus(chats).dialogues, None, "assistant", TrainSettings())
    assert data.config.roles == ["assistant", "user"]
    assert {turn.role for d in data.bank.dialogues for turn in d.turns} == {"assistant", "user"}


def test_the_generator_is_never_taught_a_private_word():
    chat = [user("我叫王建国，台灯坏了。"), assistant("很抱歉，王建国，快递员是李明天。")]
    data = prepare(
        read_corpus([chat, *SHOP, *varied("大王，建设，中国")]).dialogues,
        [],
        "assistant",
        TrainSettings(),
    )
    batch = Collator(data.tokenizer.get_vocab(), data.config)(data.train[:1])
    labels, copy_only = batch["labels"][0], batch["copy_only"][0]
    assert data.tokenizer.decode(labels[copy_only]) == "王建国"
    assert (
        data.tokenizer.decode(labels[~copy_only], skip_special_tokens=True)
        == "很抱歉，，快递员是 [name]。"
    )


REDACTOR = Redactor(conversations(read_corpus(SHOP).dialogues), "assistant")


@given(
    st.text("Hi Dear Mr.@-#$1230 Road王路号\né"),
    st.from_regex(r"[A-Z]{2}-[0-9]{7}", fullmatch=True),
)
def test_an_identifier_is_blanked_whatever_surrounds_it(noise, identifier):
    dialogue = Dialogue("", [Turn("user", f"{noise}{identifier}{noise}".strip())])
    assert identifier not in with_blanks(dialogue, REDACTOR.private_in(dialogue)).turns[0].content


def test_saying_a_detail_again_does_not_make_it_public():
    reply = "go to 20 Rose Street, yes 20 Rose Street, that is 20 Rose Street"
    common = varied("go to, yes, that is, 20, Rose, Street")
    assert "Rose" not in blanked([user("hi"), assistant(reply)], common)[1]


def test_a_capitalised_word_before_a_code_is_no_name():
    chat = [user("hello"), assistant("Thank you. Order QX-48213 has shipped.")]
    others = varied("Thank you. Order 5 has shipped.")
    assert blanked(chat, others)[1] == "Thank you. Order [number] has shipped."
