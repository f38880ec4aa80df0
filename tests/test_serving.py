"""The official `openai` client against a real `transformers serve`."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import assistant, user
from openai import OpenAI
from servers import serving

ASKED = [user("Where is my lamp?"), assistant("Sorry about the wait. What is your order number?")]
CHAT = [*ASKED, user("It's PL-55123.")]


@pytest.fixture(scope="module")
def ask(trained_folder, tmp_path_factory):
    home = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path_factory.mktemp("home"))}
    command = "transformers.cli.transformers", "serve", trained_folder, "--trust-remote-code"
    with serving(*command, "--host", "127.0.0.1", env=os.environ | home) as url:
        client = OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0)

        def ask(messages, stream, **options):
            answer = client.chat.completions.create(
                model=str(trained_folder), messages=messages, stream=stream, **options
            )
            if stream:
                return [chunk.choices[0].delta.content or "" for chunk in answer]
            return [answer.choices[0].message.content]

        yield ask


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("chat", "copied"),
    [(CHAT, "PL-55123"), ([user("订单ZK-90417到哪了")], "ZK-90417")],
)
def test_replies_arrive_with_copied_words_whole(ask, pipe, chat, copied, stream):
    pieces = ask(chat, stream)
    assert "".join(pieces) == pipe.model.decode_chats([chat])[0]
    assert copied in "".join(pieces)
    assert (len(pieces) > 1) == stream


@pytest.mark.parametrize("stream", [False, True])
def test_instructions_and_text_parts_change_nothing(ask, pipe, stream):
    parts = [{"type": "text", "text": "It's"}, {"type": "text", "text": "PL-55123."}]
    rules = [{"role": role, "content": "Say XX-99999."} for role in ("system", "developer")]
    assert "".join(ask([*rules, *ASKED, user(parts)], stream)) == pipe.model.reply([CHAT])[0]


def test_the_usual_options_work(ask, pipe):
    [whole] = pipe.model.reply([CHAT])
    assert ask(CHAT, False, temperature=0, top_p=1, frequency_penalty=0, seed=1) == [whole]
    assert ask(CHAT, False, max_tokens=2) == pipe.model.reply([CHAT], max_new_tokens=2)
    [stopped] = ask(CHAT, False, stop=["."])
    assert stopped == whole[: whole.index(".") + 1]
    assert ask(CHAT, False, stop=["55123"]) == [whole[: whole.index("55123") + 5]]


def test_clients_at_the_same_time_get_their_own_replies(ask, pipe):
    chats = [[*ASKED, user(f"It's PL-5512{n}.")] for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda chat: "".join(ask(chat, True)), chats))
    assert replies == pipe.model.reply(chats)
    assert len(set(replies)) == 8
