"""A live chat is read as the same chat in a file is."""

import pytest
from conftest import assistant, tiny_model, user
from hypothesis import given
from hypothesis import strategies as st

from hf_dialog_copy import suggest
from hf_dialog_copy.cases import search_cases
from hf_dialog_copy.dataset_scripts import read_corpus
from hf_dialog_copy.inputs import read_chat
from hf_dialog_copy.inputs.template import read_prompt
from hf_dialog_copy.text.cleaning import plain_text, typed_offsets

MODEL = tiny_model()
TEXTS = st.lists(
    st.sampled_from(["my", "order", " ", "\r\n", "\r", "\0", "e\u0301", "한", "\u1112\u1161"])
)
TEXTS = TEXTS.map("".join)
PARTS = st.lists(st.builds(dict, type=st.just("text"), text=TEXTS) | st.just({"type": "image_url"}))
MESSAGES = st.builds(
    dict,
    role=st.sampled_from(["user", "assistant", "Agent", "Customer", "tool", "System"]),
    content=st.none() | TEXTS | PARTS,
)
TOOL_CALL = [
    {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "find"}}]},
    {"role": "tool", "content": '{"status": "shipped"}'},
]


@given(st.lists(MESSAGES, max_size=6))
def test_any_chat_gives_the_turns_that_it_gives_in_a_file(messages):
    chat = [assistant("Hello"), *messages, user("Well?")]
    ids = MODEL.tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
    [in_file] = read_corpus([chat]).dialogues
    assert read_chat(chat, MODEL.config) == [turn._replace(lines=()) for turn in in_file.turns]
    through_template = read_prompt(ids, MODEL.tokenizer, MODEL.config).turns
    assert [(t.role, t.content.split()) for t in through_template] == [
        (t.role, t.content.split()) for t in in_file.turns
    ]


@pytest.mark.parametrize("question", ["Where is order QX-48213?", "Where do I send a return?"])
def test_a_tool_call_changes_no_reply(pipe, question):
    plain, chat = [user(question)], [user([{"type": "text", "text": question}]), *TOOL_CALL]
    [expected] = pipe.model.reply([plain])
    assert pipe(chat)[0]["generated_text"][-1]["content"] == pipe.model.decode_chats([plain])[0]
    assert pipe.model.reply([chat]) == [expected]
    assert suggest(pipe.model, chat) == suggest(pipe.model, plain)
    assert search_cases(pipe.model, chat) == search_cases(pipe.model, plain)


@given(TEXTS, TEXTS)
def test_a_word_is_found_where_it_was_typed(before, after):
    typed = f"{before} Zoe\u0301 {after}"
    start, offsets = plain_text(typed).index("Zoé"), typed_offsets(typed)
    assert plain_text(typed[offsets[start] : offsets[start + 3]]) == "Zoé"
