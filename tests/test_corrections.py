"""What people put in and take out lasts, through later data, retraining and restarts."""

import random
import re
import shutil
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product

import pytest
from conftest import assistant, dialogue, on_disk, tiny_model, user, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy import Conflict, InputError, ReplyAssistant
from hf_dialog_copy.cases import add_answers, editing, remove_cases
from hf_dialog_copy.dialogue import alternating
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.store import Entry, ModelInfo, Store
from hf_dialog_copy.store.entries import keyed
from hf_dialog_copy.store.marks import mark_of, starts_of
from hf_dialog_copy.training import TrainSettings, train
from hf_dialog_copy.training.trainer import DialogTrainer

QUICK = {"max_steps": 1, "overwrite": True}
SMALL = {"embedding_size": 8, "hidden_size": 12}
USUAL, HELD_OUT = list(sample_chats(4)), list(sample_chats(1, seed=1))
WALRUS = {
    "id": "T-1",
    "messages": [
        *(user("Hello"), assistant("How can I help?")),
        user("This is ada@example.com, my walrus vase leaks"),
        assistant("We will replace the walrus vase."),
    ],
}


def retrain(folder, chats=(), validation=HELD_OUT, **settings):
    sizes = {} if "start_from" in settings else {"config": SMALL}
    train([*USUAL, *chats], folder, validation, TrainSettings(**QUICK, **sizes, **settings))


def replies_in(folder):
    return load_model(str(folder)).case_bank.replies


@pytest.fixture(scope="module")
def first_model(tmp_path_factory):
    retrain(folder := tmp_path_factory.mktemp("first"))
    return folder


@pytest.fixture
def folder(first_model, tmp_path):
    return shutil.copytree(first_model, tmp_path / "model")


@pytest.fixture
def desk(folder):
    return ReplyAssistant.from_pretrained(folder)


@dataclass
class Conversation:
    """As it really went, and which of its replies the bank should have."""

    id: str
    customer: str
    is_named: bool  # in its feedback
    says_who_at: int
    texts: list = field(default_factory=list)
    kept: set = field(default_factory=set)
    exported: set = field(default_factory=set)
    taken_back: set = field(default_factory=set)
    is_erased: bool = False

    @property
    def is_identified(self):
        return len(self.texts) > 2 * self.says_who_at

    @property
    def standing(self):
        return set(self.texts[1::2]) - self.taken_back

    def as_exported(self):
        return {
            "id": self.id,
            "messages": [*alternating(self.texts[:-1]), assistant(self.texts[-1])],
        }


class Team:
    """Does things at random to a folder, and to a plain model of what should be in it."""

    def __init__(self, folder, seed):
        self.folder, self.rng = folder, random.Random(seed)
        self.conversations, self.sent, self.answers, self.erased = [], {}, {}, set()
        self.deleted = []
        words = product(
            ("amber", "purple", "woollen", "plastic", "crooked", "ancient", "tiny", "heavy"),
            ("round", "square", "folding", "painted", "hollow", "striped", "damp", "spare"),
            ("walrus", "kettle", "violin", "ladder", "pillow", "bucket", "candle", "mirror"),
        )
        self.things = self.rng.sample([" ".join(its) for its in words], 512)
        self.restart()

    def restart(self):
        self.desks = [ReplyAssistant.from_pretrained(self.folder, lazy=n) for n in (False, True)]
        self.pipeline_model = load_model(str(self.folder))

    @property
    def desk(self):
        return self.rng.choice(self.desks)

    def grown(self):
        """A new conversation or an earlier one, with one more exchange."""
        if not self.conversations or self.rng.random() < 0.4:
            count, customer = len(self.conversations), f"c{self.rng.randrange(6)}@example.com"
            its = Conversation(
                f"T-{count}", customer, self.rng.random() < 0.5, self.rng.randrange(2)
            )
            self.conversations.append(its)
        its = self.rng.choice(self.conversations[-3:])
        who = f" I am {its.customer}" * (len(its.texts) == 2 * its.says_who_at)
        its.texts += f"Do you have a {self.things.pop()}?{who}", f"Try a {self.things.pop()}."
        self.apply_erasures()
        return its

    def apply_erasures(self):
        for its in self.conversations:
            if its.is_erased or (its.is_identified and its.customer in self.erased):
                its.kept, its.exported, its.is_erased = set(), set(), True

    def send(self):
        its = self.grown()
        *before, reply = its.texts
        feedback = self.desk.record_feedback(
            alternating(before), reply, conversation=its.id * its.is_named
        )
        self.sent[feedback.id] = its, reply
        its.kept.add(reply)

    def undo(self):
        if self.sent:
            its, reply = self.sent.pop(its_id := self.rng.choice(list(self.sent)))
            self.desk.take_back(its_id)
            its.taken_back.add(reply)
            its.kept.discard(reply)

    def add(self):
        known = [its for its in self.conversations if its.is_identified and its.texts]
        if known and self.rng.random() < 0.5:
            its = self.rng.choice(known)
        else:
            self.send()
            if not (its := list(self.sent.values())[-1][0]).is_identified:
                return
        self.desk.add_cases([its.as_exported()])
        its.kept, its.exported = its.standing, set()

    def erase(self):
        named = [its for its in self.conversations if its.is_named and its.kept]
        if named and self.rng.random() < 0.3:
            self.desk.remove_cases([(its := self.rng.choice(named)).id])
            its.is_erased = True
            return
        self.erased.add(customer := f"c{self.rng.randrange(6)}@example.com")
        try:
            self.desk.remove_customer(customer)
        except InputError:
            theirs = (c for c in self.conversations if c.customer == customer and c.is_identified)
            assert not any(its.kept or its.exported for its in theirs)

    def edit(self):
        its_id = f"a{self.rng.randrange(3)}"
        self.deleted += [self.answers.pop(its_id)] if its_id in self.answers else []
        if self.rng.random() < 0.7:
            self.answers[its_id] = f"We stock the {self.things.pop()}."
            self.desk.add_answers([{"id": its_id, "answer": self.answers[its_id]}])
        elif its_id in {answer.id for answer in self.desk.answers()}:
            self.desk.remove_answer(its_id)

    def retrain(self):
        export = [c for c in self.conversations if c.is_identified and self.rng.random() < 0.6]
        goes_on = {"start_from": str(self.folder)} if self.rng.random() < 0.3 else {}
        retrain(self.folder, [its.as_exported() for its in export], **goes_on)
        for its in self.conversations:
            if its in export:
                its.kept, its.exported = (its.standing, set())[:: 1 if its.kept else -1]
            elif not goes_on:
                its.exported = set()

    def check(self):
        self.apply_erasures()
        expected = Counter(r for its in self.conversations for r in its.kept | its.exported)
        for desk in self.desks:
            bank = desk.model.current_bank()
            assert Counter(r for r in bank.replies if r.startswith("Try a")) == expected
            assert {answer.id: answer.text for answer in bank.approved.answers} == self.answers
        assert self.desk.stats().replies == len(self.sent)
        assert self.desk.store.status().cases == len(bank)

        erased = [text for its in self.conversations if its.is_erased for text in its.texts]
        files = on_disk(self.folder)
        assert not [text for text in (*erased, *self.deleted) if text.split("?")[0] in files]
        withdrawn = {*erased, *(reply for its in self.conversations for reply in its.taken_back)}
        assert withdrawn.isdisjoint(self.pipeline_model.current_bank().replies)


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_corrections_leaves_what_a_plain_model_says(folder, seed):
    team = Team(folder, seed)
    odds = {"send": 12, "undo": 4, "add": 4, "erase": 2, "edit": 3, "retrain": 2, "restart": 1}
    for step in team.rng.choices(list(odds), list(odds.values()), k=50):
        getattr(team, step)()
        team.check()


def test_no_byte_of_a_deleted_row_stays_however_the_rows_have_been_moved(tmp_path):
    """With `secure_delete` alone, about one in 300 does."""
    store, rng = Store.create(ModelInfo(["assistant"], False), tmp_path / "store"), random.Random(0)
    live, deleted = [], []
    with store.writing() as db:
        for number in range(4000):
            if rng.random() < 0.55 or not live:
                live += keyed([Entry(dialogue("", f"<{number}>" * rng.randint(5, 200)), 0)])
                db.put_entries(live[-1:])
            else:
                deleted.append(live.pop(rng.randrange(len(live))))
                db.put_entries((), replacing=deleted[-1:])
    found = set(re.findall(r"<\d+>", on_disk(tmp_path)))
    assert found == {re.match(r"<\d+>", entry.dialogue.turns[0].content)[0] for entry in live}


@given(st.lists(st.text("aé你 .\n", min_size=1).filter(str.strip), min_size=1, max_size=5))
def test_a_mark_is_among_the_starts_of_any_longer_copy_however_that_is_spaced(texts):
    joined = "\n\n".join(text.replace(" ", "  ") for text in texts)
    longer = dialogue("", joined, "More").turns
    assert starts_of(longer, "assistant")[mark_of(dialogue("", *texts).turns)].position == 0


def test_an_erased_customer_stays_out_until_allowed_and_the_summary_says_so(
    cli, desk, folder, tmp_path
):
    export = write_jsonl(tmp_path / "export.jsonl", [*USUAL, WALRUS])
    cli("cases", "add", folder, export)
    cli("cases", "remove", folder, "--customer", "ada@example.com")
    desk.record_feedback([user("Do you repair harps?")], "Only small ones.")
    older = WALRUS | {"messages": [user("My walrus is here"), assistant("Good.")]}
    assert "1 conversations were left out" in desk.add_cases([older])
    assert "1 conversations were left out" in cli("cases", "add", folder, export).err
    said = cli("train", export, "--output", folder, "--overwrite", "--max-steps", 1).err
    for line in "1 conversations were left out", "1 sent replies", "1 erased customers":
        assert line in said
    assert "walrus" not in on_disk(folder)

    cli("cases", "allow", folder, "--customer", "ada@example.com")
    cli("cases", "add", folder, export)
    assert "We will replace the walrus vase." in replies_in(folder)


def test_another_conversation_with_an_erased_ones_id_may_come_in(desk):
    desk.add_cases([{"id": "1", "question": "Any rugs?", "answer": "No."}])
    desk.remove_cases(["1"])
    assert desk.add_cases([{"id": "1", "question": "Any rugs?", "answer": "Yes."}])[:7] == "Added 1"


def test_what_was_validated_on_or_never_seen_stays_out_once_it_is_erased(desk, folder):
    retrain(folder, validation=[WALRUS])
    assert "walrus" in on_disk(folder)
    assert "Removed 1 dialogues" in desk.remove_cases(["T-1"])
    with pytest.raises(InputError, match="later will be left out"):
        desk.remove_customer("bo@example.com")
    retrain(folder, [WALRUS, {"messages": [user("bo@example.com here"), assistant("A walrus?")]}])
    assert "walrus" not in on_disk(folder)


def test_a_sent_conversation_that_an_export_words_differently_is_counted_once(desk, folder):
    reply = "We will replace the walrus vase."
    desk.record_feedback([user("My walrus vase leaks")], reply, conversation="T-1", id="7")
    retrain(folder, [WALRUS])
    assert replies_in(folder).count(reply) == 1 and desk.stats().unanswered
    desk.take_back("7")
    assert reply not in replies_in(folder)


OPENING = ["I would like to return my order", "Of course. What is the order number?"]


def ticket(its_id, *texts, email=""):
    chat = [*alternating(texts[:-1]), assistant(texts[-1])]
    return {"id": its_id, "email": email, "messages": chat}


@pytest.mark.parametrize("known_by", ["id", "address"])
@pytest.mark.parametrize("erased_first", [True, False])
def test_a_common_opening_does_not_make_two_customers_one(desk, known_by, erased_first):
    def whose(name):
        return {"conversation": name} if known_by == "id" else {"customer": f"{name}@example.com"}

    def erase():
        desk.remove_cases(["ada"]) if known_by == "id" else desk.remove_customer("ada@example.com")

    desk.record_feedback([user(OPENING[0])], OPENING[1], **whose("ada"))
    if erased_first:
        erase()
    desk.record_feedback(alternating([*OPENING, "A rug"]), "Roll it up.", **whose("bo"))
    desk.add_cases([ticket("cy", *OPENING, "A vase", "Wrap it.", email="cy@example.com")])
    if not erased_first:
        erase()
    assert {"Roll it up.", "Wrap it."} <= set(desk.model.current_bank().replies)


@pytest.mark.parametrize("more", [(), ("And a lid?", "No lid.")])
def test_feedback_on_a_stored_turn_is_that_turn(desk, folder, more):
    texts = "My walrus vase leaks", "We will replace it."
    desk.add_cases([ticket("T-9", *texts, *more, email="ada@example.com")])
    sent = desk.record_feedback([user(texts[0])], texts[1], conversation="T-9")
    assert replies_in(folder).count(texts[1]) == 1
    if more:
        desk.take_back(sent.id)
        assert texts[1] not in on_disk(folder)
    desk.remove_customer("ada@example.com")
    assert "walrus" not in on_disk(folder)


@pytest.mark.parametrize("erased_first", [True, False])
def test_unnamed_feedback_that_goes_on_from_a_ticket_is_erased_with_it(desk, folder, erased_first):
    texts = "My walrus vase leaks badly", "We will replace it."
    desk.add_cases([ticket("T-9", *texts, email="ada@example.com")])
    steps = [
        lambda: desk.remove_customer("ada@example.com"),
        lambda: desk.record_feedback(alternating([*texts, "When?"]), "Soon."),
    ]
    for step in steps if erased_first else reversed(steps):
        step()
    assert "walrus" not in on_disk(folder)


def test_a_customer_who_is_named_only_with_the_first_reply_is_remembered(desk, folder):
    desk.add_answers([{"question": "Hello", "answer": "How can I help?"}])
    for conversation in "before", "after":
        options = {"conversation": conversation}
        desk.record_feedback([user("Hello")], "How can I help?", customer="42", **options)
        chat = alternating(["Hello", "How can I help?", "My walrus leaks"])
        desk.record_feedback(chat, "Oh dear.", **options)
        if conversation == "before":
            desk.remove_customer("42")
    assert "walrus" not in on_disk(folder)


def test_corrections_during_training_hold(desk, folder, monkeypatch):
    texts = "My badger chair squeaks a lot", "Sit on the floor."
    sent, run = desk.record_feedback([user(texts[0])], texts[1]), DialogTrainer.run
    desk.add_cases([WALRUS])

    def correct(trainer):
        desk.take_back(sent.id)
        desk.remove_cases(["T-1"])
        desk.record_feedback([user("Do you repair harps?")], "Gladly.")
        run(trainer)

    monkeypatch.setattr(DialogTrainer, "run", correct)
    retrain(folder, [WALRUS, ticket("T-2", *texts, "No", "We will oil it.")])
    assert {"Gladly.", "We will oil it."} <= set(replies_in(folder))
    assert "walrus" not in on_disk(folder) and texts[1] not in on_disk(folder)


def test_taking_back_a_suggestion_leaves_the_ticket_that_it_came_from(desk, folder):
    retrain(folder, export := [ticket("T-9", *OPENING, "A rug", "Roll it up.")])
    desk.take_back(desk.record_feedback([user(OPENING[0])], OPENING[1], [OPENING[1]]).id)
    retrain(folder, export)
    assert OPENING[1] in replies_in(folder)


def test_an_export_does_not_bring_back_a_sent_answers_old_wording(desk, folder):
    texts = "How long does a refund take?", "Five days."
    desk.add_answers([{"id": "a", "question": texts[0], "answer": texts[1]}])
    desk.record_feedback([user(texts[0])], texts[1])
    desk.remove_answer("a")
    retrain(folder, [ticket("T-9", *texts, "Thanks", "You are welcome.")])
    assert texts[1] not in on_disk(folder)


def test_an_older_export_does_not_replace_a_conversation_that_has_more_replies(desk, folder):
    first, options = [user("My badger chair squeaks")], {"conversation": "T-9"}
    wrong = desk.record_feedback(first, "Sit still.", **options)
    desk.record_feedback([*first, assistant("Sit still."), user("No")], "Send it in.", **options)
    desk.take_back(wrong.id)
    desk.record_feedback(first, "Oil it.", **options)
    retrain(folder, [ticket("T-9", first[0]["content"], "Oil it.")])
    assert [replies_in(folder).count(reply) for reply in ("Oil it.", "Send it in.")] == [1, 1]


def test_a_block_of_edits_meets_what_others_did_meanwhile(desk, folder):
    texts, question = ("My walrus vase leaks", "Oh dear."), "When do you close?"
    desk.record_feedback([user(texts[0])], texts[1], conversation="T-9")
    with editing(folder) as model:
        remove_cases(model, ["T-9"])
        desk.record_feedback(alternating([*texts, "Well?"]), "Soon.", conversation="T-9")
    assert "walrus" not in on_disk(folder)
    with pytest.raises(Conflict), editing(folder) as model:
        add_answers(model, [{"question": question, "answer": "At five."}])
        desk.add_answers([{"question": question, "answer": "At six."}])
    assert [answer.text for answer in desk.answers()] == ["At six."]


def test_going_on_from_a_backup_keeps_its_conversations(folder, tmp_path):
    retrain(folder, [WALRUS])
    backup = shutil.copytree(folder, tmp_path / "backup")
    retrain(folder)
    retrain(folder, start_from=str(backup))
    assert "We will replace the walrus vase." in replies_in(folder)


def test_phrases_outlast_retraining_and_blank_what_is_kept(desk, folder, tmp_path):
    private, public = tmp_path / "private.txt", tmp_path / "public.txt"
    private.write_text("blue heron\n")
    public.write_text("020 7946 0321\n")
    desk.record_feedback([user("Is the blue heron ready?")], "The blue heron ships soon.")
    retrain(folder, private=private, public=public)
    chat = [user("Any news of the blue heron?"), assistant("Ring 020 7946 0321.")]
    retrain(folder, [{"messages": chat}])
    assert "heron" not in on_disk(folder)
    assert {"The [name] ships soon.", "Ring 020 7946 0321."} <= set(replies_in(folder))
    retrain(folder, [{"messages": chat}], public=private)
    assert "blue heron" in on_disk(folder)


def test_turning_privacy_on_blanks_what_is_kept(desk, folder):
    retrain(folder, privacy=False)
    desk.record_feedback([user("Ring me on 020 7946 0321")], "We will.", conversation="zq-77")
    assert "7946" in on_disk(folder)
    retrain(folder)
    assert "We will." in replies_in(folder)
    assert "7946" not in on_disk(folder) and "zq-77" not in on_disk(folder)
    desk.remove_cases(["zq-77"])


def test_going_on_in_another_folder_and_saving_back_undo_no_correction(desk, folder, tmp_path):
    desk.add_cases([WALRUS])
    desk.add_answers([{"id": "a", "answer": "We close at five."}])
    desk.record_feedback([user("Do you repair harps?")], "Never.", id="7")
    retrain(tmp_path / "next", start_from=str(folder))
    copy = ReplyAssistant.from_pretrained(tmp_path / "next")
    assert copy.stats() == desk.stats() and copy.answers() == desk.answers()

    desk.remove_customer("ada@example.com")
    desk.take_back("7")
    desk.add_answers([{"id": "a", "answer": "We close at six."}])
    desk.record_feedback([user("Do you repair tubas?")], "Gladly.")
    copy.model.save_pretrained(folder)
    assert not any(text in on_disk(folder) for text in ("walrus", "Never.", "at five"))
    assert "Gladly." in replies_in(folder) and desk.model.config.digest == copy.model.config.digest


def test_a_public_detail_leaves_with_the_last_conversation_that_holds_it(desk, folder):
    reply = "You can call us on 800-555-0100."
    desk.add_cases([{"id": n, "question": f"Hello{'?' * n}", "answer": reply} for n in (1, 2, 3)])
    desk.remove_cases(["1", "2"])
    assert desk.model.current_bank().policy.own == {"[phone]": ["800-555-0100"]}
    desk.remove_cases(["3"])
    assert "555-0100" not in on_disk(folder)


def test_a_running_model_follows_a_backup_that_is_put_back(desk, folder, tmp_path):
    backup = shutil.copytree(folder, tmp_path / "backup")
    desk.record_feedback([user("Do you repair harps?")], "Never.")
    assert "Never." in desk.model.current_bank().replies
    folder.rename(tmp_path / "aside")
    backup.rename(folder)
    for _ in range(3):
        desk.record_feedback([user("Do you repair tubas?")], "Gladly.")
    assert desk.model.current_bank().replies == replies_in(folder)


def test_a_loaded_model_can_be_copied_and_saved_once_its_folder_is_gone(tmp_path):
    tiny_model().save_pretrained(tmp_path / "first")
    model = load_model(str(tmp_path / "first"))
    shutil.rmtree(tmp_path / "first")
    ReplyAssistant(model).remove_cases(["1"])
    deepcopy(model).save_pretrained(tmp_path / "second")
    assert replies_in(tmp_path / "second") == ["你好, thanks."]
