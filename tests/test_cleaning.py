"""Markup, quoted history and signatures go. What only looks like them stays."""

import pytest
from conftest import tiny_model, user
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy.inputs import read_chat
from hf_dialog_copy.text.cleaning import clean_text, typed_offsets

HISTORY = "\n> Can I swap it?\n>> Hello"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "<p>Sorry.</p><p>It ships&nbsp;<b>today</b>.<br>More?</p>",
            "Sorry.\nIt ships today.\nMore?",
        ),
        (
            'See <a href="https://a.example/x">this page</a>.',
            "See this page (https://a.example/x).",
        ),
        ('<p><a href="https://a.example">a.example</a></p>', "a.example"),
        ("<html><head><style>p {}</style></head><body>Hi</body></html>", "Hi"),
        ('Yes.<div class="gmail_quote">Ann:<blockquote>Is it?</blockquote></div>', "Yes."),
        ("<p>Use &lt;b&gt; there</p>", "Use <b> there"),
        ("One<br>two", "One\ntwo"),
        ("It hasn&#39;t come &amp; I move", "It hasn't come & I move"),
        ("Is the cafÃ© open? Itâ€™s late.", "Is the café open? It’s late."),
        (f"Yes.\n\nOn Tue, 5 Mar 2024 at 10:00, Ann <a@b.example>\nwrote:{HISTORY}", "Yes."),
        (f"Ja.\n\nAm 05.03.2024 um 10:00 schrieb Ann:{HISTORY}", "Ja."),
        (f"好的\n\n在 2024年3月5日 10:00，Ann 写道：{HISTORY}", "好的"),
        (f"On 5 Mar 2024, Ann wrote:{HISTORY}\nYes, below.", "Yes, below."),
        ("Yes.\n\n-----Original Message-----\nFrom: Ann\nSubject: Lamp\n\nIs it?", "Yes."),
        ("Yes.\n\nFrom: Ann <a@b.example>\nSent: Monday\nTo: Help\n\nIs it?", "Yes."),
        (f"Thanks\n\nSent from my iPhone\n\nOn 5 Mar 2024, Ann wrote:{HISTORY}", "Thanks"),
        (f"A\nB\nC\n\nD\n\nOn 5 Mar 2024, Ann wrote:{HISTORY * 200}\nE", "A\nB\nC\n\nD\nE"),
        ("Thanks\n-- \nAnn Lee\nLamps Ltd", "Thanks"),
        (
            "Done.\nKind regards,\nKit\nLead | Lamps Ltd\n+44 20 7946 0100",
            "Done.\nKind regards,\nKit",
        ),
    ],
)
def test_a_message_is_cleaned_alike_in_a_live_chat(text, expected):
    assert clean_text(text) == clean_text(expected) == expected
    assert read_chat([user(text)], tiny_model().config)[0].content == expected


@pytest.mark.parametrize(
    "text",
    [
        "if a < b and c > d, then <3",
        "Why does the <div> tag break? Use <br> there.",
        "```\n<p>Hi &amp; bye</p>\n```",
        'My page has <div class="x">Hi</div> on it',
        "This HTML fails: <b>bold</b>",
        "List<String> and Map<K, V>",
        "Write to Ann <ann@b.example>, or AT&T at a.example/?x=1&copy=2",
        "From: London\nTo: Paris\nDate: 3 May",
        "On your site you wrote:\nfree delivery",
        "> pip install lamp\n> lamp on\n> lamp off\nfails",
        "It was sent from my iPhone but never came",
        "Thanks\nAnn\nP.S. call me on 020 7946 0100",
        "Steps:\n- one\n- two",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert clean_text(text) == text


@given(st.lists(st.sampled_from(["<p>", "</p>", "<br>", "<b>", "</b>", "&amp;", "b ", "\n"])))
def test_a_copied_word_is_found_in_the_markup(pieces):
    text = f"<div>{''.join(pieces)} QX-48213</div>"
    start, offsets = clean_text(text).index("QX"), typed_offsets(text)
    assert text[offsets[start] : offsets[start + 8]] == "QX-48213"
