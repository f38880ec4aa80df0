"""Which words of past conversations are blanked. All the people and details are invented."""

import unicodedata

import pytest
from conftest import assistant, user
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.privacy import Redactor, blanked

THINGS = ["lamp", "rug", "desk", "shade", "bulb", "kettle", "chair", "vase", "clock", "mirror"]
FAULTS = ["late", "cracked", "missing"]
QUESTIONS = [f"My {thing} is {fault}." for fault in FAULTS for thing in THINGS]
OTHERS = [[user(question), assistant("I will chase the depot.")] for question in QUESTIONS]


def stored(*chats):
    """Each chat's texts after blanking, when they are learnt from together."""
    dialogues = read_corpus(list(chats)).dialogues
    redactor = Redactor(dialogues, "assistant")
    return [[t.content for t in blanked(d, redactor.private_in(d)).turns] for d in dialogues]


def answered(*replies):
    """Different customers' chats, one for each reply."""
    return [[user(q), assistant(reply)] for q, reply in zip(QUESTIONS, replies, strict=False)]


ENGLISH = {
    "My name is Fionnuala O’Shaughnessy.": "My name is [name].",
    unicodedata.normalize("NFD", "My name is Chloé Béranger."): "My name is [name].",
    "hi, i'm perpetua vask. It broke.": "hi, i'm [name]. It broke.",
    "This is Mrs van Hollowmere.": "This is Mrs [name].",
    "my name is rose hill": "my name is [name]",
    "It broke.\n\nKind regards,\n\nAmbrose Fairweather": "It broke.\n\nKind regards,\n\n[name]",
    "Matt, what is wrong?": "[name], what is wrong?",
    "Ask Priya about it.": "Ask [name] about it.",
    "I am @night_owl88 there.": "I am @[name] there.",
    "Call me on 07.700.900.123": "Call me on [phone]",
    "It is 2 1 2 5 5 5 0 1 8 7": "It is [phone]",
    "It is +44 (0)20 7946 0321, thanks": "It is [phone], thanks",
    "My postcode is BS8 4QJ.": "My postcode is [address].",
    "I live at Flat 9, 41 Willow Gardens.": "I live at [address], [address].",
    "Send it to 7 MILL LANE please": "Send it to [address] please",
    "it is 20 rose street today": "it is [address] today",
    "See www.example.org/me?user=larkfield now": "See [link] now",
    "Write to ivo.marsh [at] example [dot] net": "Write to [email]",
    "Use DE89 3704 0044 0532 0130 00.": "Use [number].",
    "My reference is HXKQPL.": "My reference is [number].",
    "Thank you. Order QX-48213 has shipped.": "Thank you. Order [number] has shipped.",
    "It was $20.50 in all": "It was $[amount] in all",
}
CHINESE = {
    "我叫诸葛青云，台灯坏了。": "我叫[name]，台灯坏了。",
    "请找王建国。": "请找[name]。",
    "李先生，您好": "[name]先生，您好",
    "我的电话是13912345678。": "我的电话是[phone]。",
    "请寄到梧桐巷8号": "请寄到[address]",
}
GERMAN = {
    "Ich heiße Jörg Müller und die Lampe ist kaputt.": "Ich heiße [name] und die Lampe ist kaputt.",
    "Sehr geehrter Herr Koch, das tut uns leid.": "Sehr geehrter Herr [name], das tut uns leid.",
    "Ich wohne in der Lindenstraße 12a, bei der Post.": "Ich wohne in der [address], bei der Post.",
    "Sie erreichen mich unter 030 / 901820.": "Sie erreichen mich unter [phone].",
}
FRENCH = {
    "Je m'appelle Maëlle Le Goff et je suis là.": "Je m'appelle [name] et je suis là.",
    "Bonjour Pierre, votre colis est en route.": "Bonjour [name], votre colis est en route.",
    "Je suis au 14 rue des Lilas, avec mon chat.": "Je suis au [address], avec mon chat.",
    "Mon numéro est le 06 39 98 55 01.": "Mon numéro est le [phone].",
}
SPANISH = {
    "Me llamo Iñaki de la Fuente y no funciona.": "Me llamo [name] y no funciona.",
    "Hola Rosa, su pedido ya está en camino.": "Hola [name], su pedido ya está en camino.",
    "Es en la calle de Alcalá, 45 por la tarde.": "Es en la [address] por la tarde.",
    "Mi teléfono es el 612 34 56 78, por favor.": "Mi teléfono es el [phone], por favor.",
}


@pytest.mark.parametrize("tickets", [1, 4])
@pytest.mark.parametrize(
    ("text", "expected"), (ENGLISH | CHINESE | GERMAN | FRENCH | SPANISH).items()
)
def test_a_customers_details_go_however_many_tickets_hold_them(text, expected, tickets):
    chats = [[user(text), assistant(f"We will send a {thing}.")] for thing in THINGS[:tickets]]
    assert stored(*chats, *OTHERS)[0][0] == expected


@pytest.mark.parametrize(
    "text",
    [
        "Hello! Yes, unused vouchers are redeemable online, or we can issue a refund.",
        "Hope that helps. Will you be in today, or later this week?",
        "Please mark the box and bill us. It weighs 23kg, and flies from London to JFK.",
        "Hi there, sorry! You're welcome to re-enter your 16-digit number in Settings.",
        "您好，退款会在三个工作日内原路返回，谢谢。",
        "谢谢您的理解，很高兴为您服务，马上帮您查询，请稍等。",
        "Guten Tag, die Rückerstattung für Ihre Bestellung ist auf dem Weg zu Ihnen.",
        "Bonjour, nous allons très rapidement vous rembourser le colis, c'est promis.",
        "Hola, el reembolso de su pedido llegará en unos días. Gracias por su paciencia.",
    ],
)
def test_ordinary_wording_stays_even_in_one_conversation(text):
    assert stored([user("?"), assistant(text)]) == [["?", text]]


@pytest.mark.parametrize(
    "wording", ["Sorry for the delay, {}. Bear with us.", "@5001{n:02} Hi {}, bear with us."]
)
def test_names_go_even_where_they_are_frequent_or_ordinary_words(wording):
    names = ["Paul", "Anna", "Omar", "Mark", "Hope"] * 6
    chats = answered(*(wording.format(name, n=n) for n, name in enumerate(names)))
    assert {reply.count("[name]") > 0 for _, reply in stored(*chats)} == {True}
    assert not [name for name in names if name in str(stored(*chats))]


def test_a_place_that_mostly_holds_names_holds_a_name():
    names = ["Paul", "Anna", "Omar", "Nina", "Sunny"]
    chats = answered(*(f"We appreciate your patience {name} and will write." for name in names))
    assert stored(*chats)[-1][1] == "We appreciate your patience [name] and will write."


@pytest.mark.parametrize(
    "reply",
    [
        "Please call us on 020 7946 0100.",
        "Write to support@lamps.example for that.",
        "The steps are at https://help.example.com/returns today.",
        "Try the Lumora in the sale.",
    ],
)
def test_what_agents_offer_several_customers_is_the_companys(reply):
    assert stored(*answered(*[reply] * 4))[0][1] == reply
    assert stored(*answered(reply), *OTHERS[1:])[0][1] != reply


def test_tickets_that_share_a_detail_are_one_customer():
    chats = answered(*["Try the Lumora in the sale."] * 4)
    for chat in chats:
        chat[0]["content"] += " Write to od@mail.example"
    assert stored(*chats)[0][1] == "Try the [name] in the sale."


def test_what_the_customer_said_first_is_not_the_companys():
    chats = [
        [user(f"{question} Is it 020 7946 0100?"), assistant("Call us on 020 7946 0100.")]
        for question in QUESTIONS
    ]
    assert stored(*chats)[0][1] == "Call us on [phone]."


def test_copies_of_one_conversation_are_one_customer():
    chat = [user("Where is it?"), assistant("Your vrxqlet is late."), user("OK"), assistant("Bye.")]
    assert stored(chat, chat, chat, chat[:2], *OTHERS)[0][1] == "Your [omitted] is late."


def spaced(digits):
    return st.sampled_from(" .-").map(lambda mark: mark.join(digits))


def codes(pattern):
    return st.from_regex(pattern, fullmatch=True)


FIRST_NAMES = st.sampled_from(["Emily", "Zoé", "Mark", "Siobhan", "Thaddeus", "Xiomara", "Kwabena"])
SURNAMES = st.sampled_from(["O’Rourke", "de Vries", "Baker", "Quillfeather", "Núñez", "Ash-Pike"])
FULL_NAMES = st.builds("{} {}".format, FIRST_NAMES, SURNAMES)
PHONES = codes(r"0[1-7][0-9]{8}").flatmap(
    lambda n: spaced(n) | spaced([n[i : i + 2] for i in range(0, 10, 2)]) | spaced([n[:4], n[4:]])
)
EMAILS = st.builds(
    str.format,
    st.sampled_from(["{}@example.net", "{} [at] example [dot] net", "{}(at)example.net"]),
    codes(r"[qxz][a-z]{4,8}(\.[qxz][a-z]{3})?"),
)
STREETS = st.builds(
    "{} {} {}".format,
    st.integers(10, 999),
    st.sampled_from(["Rose", "Old Mill", "Larkspur"]),
    st.sampled_from(["Street", "Gardens", "Close", "Ave"]),
)
# Each form is the words of the customer, those of the agent, and the details that go in them.
FORMS = [
    ("My name is {}.", "Hello {}, I have it here.", FULL_NAMES),
    ("my name is {}", "Thanks, {}.", FULL_NAMES.map(str.upper)),
    ("Thanks,\n{}", "Sorry for the wait, {}.", FIRST_NAMES),
    ("Ring me on {}.", "We will call you on {}.", PHONES),
    ("Write to {} please.", "I have sent it to {} now.", EMAILS),
    ("I live at {}.", "It is going to {} today.", STREETS | STREETS.map(str.upper)),
    ("It is {}.", "Is {} right?", codes(r"[A-P]{2}[1-9] [1-9][AB][EFG]")),
    ("It is {}.", "I see {} here.", codes(r"[A-Z]{2}-?[1-9][0-9]{4,7}")),
    ("See {} for it.", "Open {} to track it.", codes(r"https://example\.org/t\?u=[qxz][a-z]{6}")),
]


@settings(max_examples=300)
@given(
    st.data(),
    st.sampled_from(FORMS),
    st.integers(1, 10),
    st.sampled_from(["customer", "agent", "both"]),
    st.sampled_from(["NFC", "NFD"]),
    st.sampled_from(" \xa0\u202f"),
)
def test_a_planted_detail_leaves_no_part_behind(data, form, tickets, typist, normal_form, space):
    detail = data.draw(form[2])
    asked, told = (
        unicodedata.normalize(normal_form, text.format(detail).replace(" ", space))
        for text in form[:2]
    )
    chats = [
        [
            user(f"My {thing} broke. {asked * (typist != 'agent')}"),
            assistant(f"That is bad. {told * (typist != 'customer')}"),
        ]
        for thing in THINGS[:tickets]
    ]
    left = " ".join(text for chat in stored(*chats, *OTHERS)[:tickets] for text in chat)
    assert not any(map(str.isdigit, left)), left
    assert not [part for part in detail.split() if len(part) > 2 and part in left], left


@given(st.text("Hi Dear Mr.@-#$1230 Road王路号\né"), codes(r"[A-Z]{2}-[0-9]{7}"))
def test_an_identifier_is_blanked_whatever_surrounds_it(noise, identifier):
    chat = [user(f"{noise}{identifier}{noise}"), assistant("OK")]
    assert identifier not in stored(chat)[0][0]
