"""Records and facts: kept by the readers, copied into drafts, and never stored."""

import json
import random

import pytest
from conftest import assistant, contents, tiny_model, user, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

from hf_dialog_copy import InputError, Turn, complete, suggest
from hf_dialog_copy.cases import add_answers, add_cases
from hf_dialog_copy.inputs.facts import Facts, filled
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.text import Text
from hf_dialog_copy.text.records import fields_of
from hf_dialog_copy.training import TrainSettings, train

DEPOTS = ["purple walrus yard", "Quillfeather Depot", "green heron dock"]
ASKING = [user("Where is my parcel?")]
FACTS = {"parcel": {"state": "MOVING", "depot": "Old Mill Lane Hub", "eta": "Sunday"}}
EXPECTED = "It has left Old Mill Lane Hub and arrives on Sunday."


def tool(record):
    return {"role": "tool", "content": json.dumps(record)}


def chat_about_a_parcel(rng):
    state, depot = rng.choice(["MOVING", "MOVING", "LOST"]), rng.choice(DEPOTS)
    eta = rng.choice(["Monday", "Tuesday", "Friday", "3 May"])
    record = {"parcel": {"state": state, "depot": depot, "eta": eta}, "note": "pays late"}
    reply = f"It has left {depot} and arrives on {eta}."
    reply = reply if state == "MOVING" else "I am sorry, we cannot find it."
    question = rng.choice(["Where is my parcel?", "Any news of my parcel?", "My parcel is late."])
    return [user(question), tool(record), assistant(reply)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng, folder = random.Random(0), tmp_path_factory.mktemp("records")
    chats = [{"id": str(n), "messages": chat_about_a_parcel(rng)} for n in range(240)]
    train(chats[30:], folder, validation=chats[:30], settings=TrainSettings(max_steps=80))
    return folder


@pytest.fixture
def model(folder):
    return load_model(str(folder))


def test_every_interface_copies_a_value_whole(folder, model, cli):
    pipe = pipeline("text-generation", model=str(folder))
    flags = [f"--fact=parcel {name}={value}" for name, value in FACTS["parcel"].items()]
    assert {
        *model.reply([ASKING], facts=FACTS),
        *model.reply([ASKING, ASKING], facts=[FACTS, FACTS], num_beams=2),
        *model.reply([[*ASKING, tool(FACTS)]]),
        pipe(ASKING, facts=FACTS)[0]["generated_text"][-1]["content"],
        pipe([*ASKING, {"role": "tool", "content": FACTS}])[0]["generated_text"][-1]["content"],
        cli("reply", folder, ASKING[0]["content"], *flags).out.strip(),
    } == {EXPECTED}


def test_a_value_that_is_never_quoted_still_steers_the_reply(model):
    lost = {"parcel": FACTS["parcel"] | {"state": "LOST"}}
    assert model.reply([ASKING], facts=lost) == ["I am sorry, we cannot find it."]


def test_an_explanation_names_the_record_and_its_field(model, folder, cli):
    words = suggest(model, ASKING, facts=FACTS).suggestions[0].words
    assert [(word.text, word.field) for word in words if word.source == "record"] == [
        (" Old Mill Lane Hub", "parcel.depot"),
        (" Sunday", "parcel.eta"),
    ]
    flags = "--fact", "parcel eta=Sunday", "--suggestions", 3, "--explain"
    assert "parcel eta" in " ".join(cli("reply", folder, "Where is my parcel?", *flags).out.split())


@pytest.mark.parametrize("typed", ["It has left ", "It has left Old Mi", EXPECTED[:-5]])
def test_a_completion_goes_through_a_value(model, typed):
    offered = typed + complete(model, ASKING, typed, facts=FACTS).text
    assert EXPECTED.startswith(offered) and len(offered) >= len(typed) + 4
    assert suggest(model, ASKING, 1, typed=typed, facts=FACTS).suggestions[0].reply == EXPECTED


def test_without_a_record_a_past_value_is_a_blank(model):
    found = suggest(model, ASKING, 5).suggestions
    [quoting] = [s for s in found if s.kind == "past" and "left" in s.reply]
    assert quoting.reply == "It has left [parcel depot] and arrives on [parcel eta]."
    assert sum(word.is_blank for word in quoting.words) == 2


def test_no_value_is_saved_by_training_or_by_adding_cases(model, tmp_path):
    record = {"Ottoline Brack": {"ob@mail.example": "sleepy marmot"}}
    add_cases(model, [[user("Who is it?"), tool(record), assistant("It is the sleepy marmot.")]])
    model.save_pretrained(tmp_path)
    saved = b"".join(contents(tmp_path).values()).lower()
    words = (
        "walrus",
        "quillfeather",
        "heron",
        "tuesday",
        "pays late",
        "marmot",
        "ottoline",
        "ob@mail",
    )
    assert [word for word in words if word.encode() in saved] == []


def test_a_placeholder_that_the_customer_types_is_not_filled():
    turn = Turn("user", "Say {{staff note}}", records=('{"staff_note": "pays late"}',))
    assert Facts([turn], {}).fillings([" {{staff note}}"]) == {}


def test_an_approved_answer_gets_its_facts():
    model, answer = tiny_model(), "Dear {{ Customer_Name }}, use {{code}}."
    add_answers(model, [{"question": "Any vouchers?", "answer": answer}])
    chat = [user("Any vouchers?")]
    assert model.reply([chat], facts={"customerName": "Ada"}) == ["Dear Ada, use {{code}}."]
    assert model.reply([chat]) == [answer]


NAMES = {"customer name": "Ada", "agent name": "Bo"}


@pytest.mark.parametrize(
    ("reply", "facts", "expected"),
    [
        ("Hi [name], it is here.\nRegards,\n[name]", NAMES, "Hi Ada, it is here.\nRegards,\nBo"),
        ("Sorry for the delay, [name]. ^[name]", NAMES, "Sorry for the delay, Ada. ^Bo"),
        ("Hello, my name is [name].", NAMES, "Hello, my name is Bo."),
        ("您好，[name]", NAMES, "您好，Ada"),
        ("Your courier is [name].", NAMES, None),
        ("Your courier is [name].", {"courier": "Cy"}, "Your courier is Cy."),
        ("It is done. Thanks, [name]", NAMES, None),
        ("Hi [name]!", {"name": "Ada"}, "Hi Ada!"),
        ("Hi [name]!", {"name": "Shadyside Inn"}, None),
        ("Hi [name]!", {"customer": {"firstName": "Ada", "name": "Ada King"}}, "Hi Ada!"),
        ("Ring [phone].", {"phone number": "555 0100"}, "Ring 555 0100."),
        ("Ring [phone] or [phone].", {"phone": "555 0100"}, None),
        ("Ring [phone].", {"home phone": "555 0100", "work phone": "555 0101"}, None),
        ("Call us on [phone].", {"customer phone": "555 0100"}, None),
        (
            "We will call you on [phone].",
            {"user phone": "555 0100"},
            "We will call you on 555 0100.",
        ),
        ("Order [number] is late.", {"order": {"id": "QX-1"}}, "Order QX-1 is late."),
        ("The tracking number for your order is [number].", {"order id": "QX-1"}, None),
        ("It arrives on [date].", {"order": {"eta": "Friday"}}, "It arrives on Friday."),
        ("Your order arrives on [date].", {"order date": "3 May"}, None),
        ("The total is $[amount].", {"total": "$12.50"}, "The total is $12.50."),
        ("The total is $[amount].", {"total": "€12.50"}, None),
    ],
)
def test_a_blank_is_filled_only_where_the_choice_is_certain(reply, facts, expected):
    words = Text.of(reply).words
    found = Facts([Turn("user", "Hi", records=(json.dumps(facts),))], {}).fillings(words)
    assert "".join(Text(filled(words, found)).shown()) == (expected or reply)


def test_a_model_without_records_fills_its_blanks(pipe):
    chat = [user("I missed the delivery of order QX-48213."), assistant("No problem.")]
    chat += [user("Can I contact the courier?")]
    facts = {"courier": "Cy Young", "phone": "020 7946 0018", "customer name": "Ada"}
    expected = "Your courier is Cy Young, and you can reach them on 020 7946 0018."
    assert pipe.model.reply([chat], facts=facts) == [expected]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ("status: shipped\nETA = 5 May", {"status": "shipped", "eta": "5 May"}),
        ("{'id': 7, 'city': 'Leeds'}", {"id": "7", "city": "Leeds"}),
        ('{"price": 12.50}', {"price": "12.50"}),
        ("Due Friday", {"text": "Due Friday", "date": "Friday"}),
    ],
)
def test_a_record_may_be_text(record, expected):
    assert {field.name: field.value for field in fields_of(record)} == expected


@given(st.recursive(st.text(max_size=8), lambda v: st.lists(v) | st.dictionaries(st.text(), v)))
def test_any_record_has_fields_with_distinct_names_that_are_one_word_each(record):
    names = [field.name for field in fields_of(json.dumps({"record": record}))]
    assert len(set(names)) == len(names)
    assert all(len(Text.of(f"{{{{{name}}}}}").words) == 1 for name in names)


def test_a_huge_record_is_read_and_a_bottomless_one_refused(model):
    wide = {f"extra {chr(97 + n % 26)}": n for n in range(26)} | {"rows": list(range(10_000))}
    assert model.reply([ASKING], facts=wide | FACTS, num_beams=1)[0].count("Sunday") == 1
    with pytest.raises(InputError, match="nested too deeply"):
        suggest(model, [*ASKING, {"role": "tool", "content": "[" * 100_000}])
    with pytest.raises(InputError, match="limit"):
        suggest(model, ASKING, facts={"note": "x" * 2_000_000})


def test_convert_keeps_records_in_their_places(cli, tmp_path):
    said = [("human", "Where?"), ("gpt", "One moment."), ("function_call", '{"name": "track"}')]
    said += [("observation", {"at": "depot"}), ("gpt", "At the depot.")]
    file = write_jsonl(
        tmp_path / "chats.jsonl", [{"conversations": [{"from": r, "value": v} for r, v in said]}]
    )
    assert json.loads(cli("convert", file).out)["messages"] == [
        user("Where?"),
        assistant("One moment."),
        tool({"at": "depot"}),
        assistant("At the depot."),
    ]
