"""What a saved folder holds, and what its drafts say to other customers."""

import json
import shutil
import unicodedata

import pytest
import torch
from conftest import PLANTED, SECRETS, assistant, dialogue, on_disk, tiny_model, user, write_jsonl
from transformers import TextIteratorStreamer

from hf_dialog_copy import suggest
from hf_dialog_copy.cases import add_cases, remove_cases, search_cases
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.privacy import Policy, check_draft
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.text.words import join_words, split_words
from hf_dialog_copy.training import TrainSettings, train
from hf_dialog_copy.training.examples import collator_for
from hf_dialog_copy.training.prepare import prepare

ALL_SECRETS = [*SECRETS["en"], "Zebulon", "Quarrington", *SECRETS["zh"]]
SHOP = [*sample_chats(120), *sample_chats(120, seed=1, language="zh")]


def folder_text(folder):
    """All that is in a folder, with JSON's escapes undone."""
    parsed = [json.loads(path.read_bytes()) for path in folder.rglob("*.json")]
    return "\n".join([on_disk(folder), json.dumps(parsed, ensure_ascii=False)]).casefold()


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


def test_speakers_names_are_not_saved_as_roles():
    chats = [
        [{"role": f"Customer {n % 20}", "content": f"hi {n}"}, assistant("hi")] for n in range(60)
    ]
    data = prepare(read_corpus(chats).dialogues, None, "assistant", TrainSettings())
    assert data.config.roles == ["assistant", "user"]
    assert {turn.role for d in data.bank.dialogues for turn in d.turns} == {"assistant", "user"}


def test_the_generator_is_never_taught_a_private_word():
    chat = [user("我叫王建国，台灯坏了。"), assistant("很抱歉，王建国，快递员是李明天。")]
    common = [[user(f"hi {n}"), assistant("大王，建设，中国")] for n in range(6)]
    data = prepare(read_corpus([chat, *SHOP, *common]).dialogues, [], "assistant", TrainSettings())
    batch = collator_for(data.tokenizer.get_vocab(), data.config)(data.train[:1])
    labels, copy_only = batch["labels"][0], batch["copy_only"][0]
    assert data.tokenizer.decode(labels[copy_only]) == "王建国"
    assert (
        data.tokenizer.decode(labels[~copy_only], skip_special_tokens=True)
        == "很抱歉，，快递员是 [name]。"
    )


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("Sorry, Nina.", "Sorry, Nina."),
        ("Sorry, Ines.", "Sorry, [name]."),
        ("Dear Ms Okafor, it is late.", "Dear Ms Okafor, it is late."),
        ("Dear Nina Quarrington, it is late.", "Dear [name], it is late."),
        ("Order QX-48213 is late.", "Order QX-48213 is late."),
        ("Order QX-4821 is late.", "Order [number] is late."),
        ("We will ring 020-7946-0321.", "We will ring 020-7946-0321."),
        ("We will ring 020 7946 0999.", "We will ring [phone]."),
        ("Call us on 800.555.0100.", "Call us on 800.555.0100."),
        ("Is it od@mail.example?", "Is it [email]?"),
        ("It goes to 12 Rose Gardens.", "It goes to [address]."),
    ],
)
def test_the_last_check_allows_this_customers_details_and_the_companys(draft, expected):
    conversation = ["I'm Nina Okafor, on 020 7946 0321.", "Where is order QX-48213?"]
    policy = Policy(own={"[phone]": ["(800) 555-0100"]})
    assert join_words(check_draft(split_words(draft), conversation, policy)) == expected


@pytest.fixture(scope="module")
def leaky_folder(tmp_path_factory):
    """As earlier rules left one: private by its config, with a stranger in its weights and bank."""
    folder = tmp_path_factory.mktemp("leaky")
    chats = [[user(f"My bag is late, day {n}."), assistant(LEAKED)] for n in range(6)]
    train(chats, folder, chats[:1], TrainSettings(privacy=False, max_steps=40))
    assert load_model(str(folder)).reply([LATE]) == [LEAKED]
    config = json.loads((folder / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"privacy": True}))
    return folder


LATE = [user("My bag is late.")]
LEAKED = "Sorry, Ines. We will call you on 020 7946 0321 today."
CHECKED = "Sorry, [name]. We will call you on [phone] today."


@pytest.mark.parametrize(
    "decoding",
    [
        {},
        {"repetition_penalty": 1.01},
        {"num_beams": 3},
        {"do_sample": True, "top_k": 1},
        {"cases": [[*LATE, assistant(LEAKED)]]},
    ],
)
def test_every_way_of_decoding_is_checked(leaky_folder, decoding):
    assert load_model(str(leaky_folder)).reply([LATE], **decoding) == [CHECKED]


def test_streams_and_suggestions_are_checked(leaky_folder):
    model = load_model(str(leaky_folder))
    streamer = TextIteratorStreamer(model.tokenizer, skip_prompt=True, skip_special_tokens=True)
    model.reply([LATE], streamer=streamer)
    assert "".join(streamer) == CHECKED
    suggestions = suggest(model, LATE).suggestions
    assert suggestions[0].reply == CHECKED
    assert [word.text for word in suggestions[0].words if word.is_blank] == [" [name]", " [phone]"]
    assert not any("Ines" in s.reply or "7946" in s.reply for s in suggestions)
    assert "Ines" in model.reply([[user("This is Ines. My bag is late.")]])[0]


def test_a_few_new_cases_keep_their_wording():
    model, answer = tiny_model(), "Yes, vouchers are redeemable online."
    add_cases(model, [[user("Hello, do you take vouchers?"), assistant(answer)]])
    assert (
        model.case_bank.dialogues[-1].turns
        == dialogue("", "Hello, do you take vouchers?", answer).turns
    )


def test_accents_match_however_they_were_typed():
    model, question = tiny_model(), "Ma théière est fêlée."
    for form in ("NFC", "NFD"):
        chat = [user(unicodedata.normalize(form, question)), assistant(f"Voilà ({form}).")]
        add_cases(model, [{"id": form, "messages": chat}])
    for form in ("NFC", "NFD"):
        found = search_cases(model, [user(unicodedata.normalize(form, "théière fêlée"))])
        assert [case.dialogue.turns[0].content for case in found] == [question] * 2


def test_convert_prints_what_training_stores(cli, tmp_path):
    chats = [*sample_chats(30), {"messages": PLANTED[0]}]
    data = write_jsonl(tmp_path / "chats.jsonl", chats)
    printed = cli("convert", data, "--blank")
    summary = cli("train", data, "--validation", data, "--output", tmp_path / "m", "--max-steps", 1)
    stored = [d.to_dict() for d in load_model(str(tmp_path / "m")).case_bank.dialogues]
    lines = list(map(json.loads, printed.out.splitlines()))
    assert len(lines) == len(chats) and "Hi, I'm [name]." in lines[-1]["messages"][0]["content"]
    assert sorted(map(str, lines)) == sorted(map(str, stored))
    report = printed.err[printed.err.index("Blanked: ") :]
    assert report in summary.err and "[phone]: 800-555-0100" in report


def test_declared_phrases_overrule_the_rules_and_are_remembered(cli, refusal, tmp_path):
    (public := tmp_path / "public.txt").write_text("\ufeffEmily Lamp\r\n\r\n020 7946 0555\r\n")
    (private := tmp_path / "private.txt").write_text("Project Bluebird\n")
    typed = "The Emily Lamp is part of PROJECT bluebird. Ring 020-7946-0555."
    stored = "The Emily Lamp is part of [name]. Ring 020-7946-0555."
    folder, old = tmp_path / "m", [{"id": "a", "messages": [user("Which?"), assistant(typed)]}]
    data = write_jsonl(tmp_path / "chats.jsonl", old + sample_chats(9))
    flags = ["--validation", data, "--max-steps", 1]
    cli("train", data, "--output", folder, "--public", public, "--private", private, *flags)
    public.unlink()
    new = [{"id": "b", "messages": [user("And now?"), assistant(typed)]}]
    cli("cases", "add", folder, write_jsonl(tmp_path / "new.jsonl", new))
    replies = [case.reply.content for case in load_model(str(folder)).case_bank.cases]
    assert replies.count(stored) == 2
    assert "bluebird" not in folder_text(folder)

    private.write_text("Emily Lamp\n")
    more = ["--from", folder, "--output", tmp_path / "next", "--private", private]
    assert "cannot forget" in refusal("train", data, *more, *flags)
    assert "public.txt" in refusal("convert", data, "--blank", "--public", public)


def test_removing_conversations_removes_what_only_they_made_public(trained_folder, tmp_path):
    model = load_model(str(shutil.copytree(trained_folder, tmp_path / "m")))
    reply = assistant("Call us on 020 7946 0777.")
    add_cases(model, [{"id": f"x{n}", "messages": [user(f"hi {n}"), reply]} for n in range(4)])
    assert model.case_bank.cases[-1].reply.content == reply["content"]
    remove_cases(model, [f"x{n}" for n in range(4)])
    model.save_pretrained(tmp_path / "m")
    assert "7946 0777" not in folder_text(tmp_path / "m")
