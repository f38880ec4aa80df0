"""The model card, and the round trip through the real Hub client to a stand-in."""

import json
import re
import threading
from pathlib import Path

import pytest
from conftest import contents, python, tiny_model, user
from hub_stand_in import TOKEN, Hub
from huggingface_hub import ModelCard
from transformers import AutoModel

from hf_dialog_copy import ReplyAssistant

QUESTION = "Where is order QX-48213?"
PRELUDE = f"""
import json, hf_dialog_copy
from transformers import AutoModel, pipeline
token = {TOKEN!r}
def seen(model):
    return [len(model.case_bank), *model.reply([[{user(QUESTION)}]]), sorted(model.card_files)]
def failure(call):
    try:
        call()
    except Exception as error:
        return str(error)
"""


def snippet_of(card):
    return re.search(r"```python\n(.*?)```", card, re.DOTALL)[1]


@pytest.fixture(scope="module")
def hub():
    with Hub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def run(hub, tmp_path_factory):
    """Run a script against the stand-in, and return the JSON on its last line."""
    settings = {"HF_ENDPOINT": hub.url, "HF_HUB_DISABLE_XET": "1", "HF_TOKEN": ""}
    settings |= {"HF_HOME": str(tmp_path_factory.mktemp("home")), "HF_HUB_OFFLINE": "0"}
    return lambda script, **more: json.loads(
        python("-c", PRELUDE + script, **settings | more).stdout.splitlines()[-1]
    )


@pytest.fixture(scope="module")
def pushed(run, trained_folder, tmp_path_factory):
    return run(f"""
from hf_dialog_copy.cases import remove_cases
model = AutoModel.from_pretrained({str(trained_folder)!r})
whole = seen(model)
first = model.push_to_hub("team/drafts", token=token).oid
model.push_to_hub("team/open", token=token, private=False, tags=["lamps"])
model.push_to_hub("team/nested", token=token, private=False, subfolder="small")
remove_cases(model, [model.case_bank.dialogues[0].id])
model.push_to_hub("team/drafts", token=token, revision="next", subfolder="small")
folder = {str(tmp_path_factory.mktemp("saved"))!r}
pushing = dict(repo_id="team/drafts", token=token, squash_history=False)
model.save_pretrained(folder, push_to_hub=True, **pushing)
print(json.dumps({{"whole": whole, "smaller": seen(model), "first": first}}))
""")


def test_an_upload_holds_everything_and_is_private(hub, pushed, trained_folder):
    drafts, public = hub.repositories["team/drafts"], hub.repositories["team/open"]
    assert (drafts.private, public.private) == (True, False)
    assert set(drafts.files()) == {p.as_posix() for p in contents(trained_folder)} - {".editing"}
    assert "small/cases/store.sqlite" in drafts.files("next")
    nested = hub.repositories["team/nested"]
    assert set(nested.files()) == {"dialog_copy.py", *(f"small/{name}" for name in public.files())}
    assert len(nested.commits) == 2  # the empty one that it began with, and the upload
    assert "lamps" in ModelCard(public.files()["README.md"].decode()).data.tags
    assert not any(TOKEN.encode() in data for data in drafts.files().values())


def test_a_subfolder_cannot_leave_the_repository(run, trained_folder):
    refusal = run(f"""
model = AutoModel.from_pretrained({str(trained_folder)!r})
print(json.dumps(failure(lambda: model.push_to_hub("team/up", token=token, subfolder="../up"))))
""")
    assert "must not hold '..'" in refusal


def test_downloads_honour_revision_subfolder_token_and_offline_mode(hub, run, pushed):
    loads = f"""
load = lambda **options: seen(AutoModel.from_pretrained("team/drafts", token=token, **options))
piped = pipeline("text-generation", model="team/drafts", token=token, revision={pushed["first"]!r})
results = [load(), load(revision="next"), load(revision="next", subfolder="small")]
results.append(seen(piped.model))
"""
    expected = [pushed[name] for name in ("smaller", "whole", "smaller", "whole")]
    assert pushed["whole"][0] > pushed["smaller"][0]
    assert pushed["whole"][2] == ["README.md", "training.png"]
    cards = [
        hub.repositories[f"team/{name}"].files()[f"{folder}README.md"]
        for name, folder in (("open", ""), ("nested", "small/"))
    ]
    snippets = "".join(snippet_of(card.decode()) for card in cards)
    refusal, results = run(
        'refusal = failure(lambda: AutoModel.from_pretrained("team/drafts"))\n'
        f"{snippets}{loads}print(json.dumps([refusal, results]))"
    )
    assert "token" in refusal
    assert results == expected

    before = hub.requests
    assert run(f"{loads}print(json.dumps(results))", HF_HUB_OFFLINE="1") == expected
    assert hub.requests == before


def test_a_subfolder_loads_with_remote_code_and_no_import(hub, pushed, tmp_path):
    script = """
from transformers import AutoModel
model = AutoModel.from_pretrained("team/nested", subfolder="small", trust_remote_code=True)
print(len(model.case_bank))
"""
    settings = {"HF_ENDPOINT": hub.url, "HF_HUB_DISABLE_XET": "1", "HF_HUB_OFFLINE": "0"}
    assert int(python("-c", script, HF_HOME=str(tmp_path), **settings).stdout) == pushed["whole"][0]


def test_a_public_repository_gets_the_cases_only_when_told(hub, run, trained_folder, tmp_path):
    refusals = run(f"""
pipe = pipeline("text-generation", model={str(trained_folder)!r})
model, name = pipe.model, "team/words"
pipe.tokenizer.push_to_hub(name, token=token)
pipe.push_to_hub("team/piped", token=token)
calls = [
    lambda: model.push_to_hub(name, token=token),
    lambda: model.push_to_hub(name, token=token, private=True),
    lambda: pipe.push_to_hub(name, token=token),
    lambda: model.save_pretrained({str(tmp_path)!r}, push_to_hub=True, repo_id=name, token=token),
]
print(json.dumps(list(map(failure, calls))))
""")
    assert all("private=False" in refusal for refusal in refusals)
    words, piped = hub.repositories["team/words"], hub.repositories["team/piped"]
    assert not words.private and not [name for name in words.files() if "cases" in name]
    assert piped.private and "cases/bank.json" in piped.files()


def test_a_push_after_an_erasure_must_be_told_about_the_history(hub, run, tmp_path):
    tiny_model().save_pretrained(tmp_path)
    editor = ReplyAssistant.from_pretrained(tmp_path)
    editor.record_feedback([user("My walrus vase leaks")], "Oh no.", customer="7", agent="kit-9")
    refusals = run(f"""
editor = hf_dialog_copy.ReplyAssistant.from_pretrained({str(tmp_path)!r})
push = lambda name, **more: failure(lambda: editor.model.push_to_hub(name, token=token, **more))
found = [push("team/kept"), push("team/squashed")]
editor.remove_customer("7")
found += [push("team/kept"), push("team/kept", revision="next"), push("team/first")]
found += [push("team/kept", squash_history=False), push("team/squashed", squash_history=True)]
print(json.dumps([*found, push("team/squashed")]))
""")
    assert [bool(refusal) for refusal in refusals] == [0, 0, 1, 1, 0, 0, 0, 0]
    assert "squash_history=True" in refusals[2]
    kept, squashed = (
        b"".join(
            data for files in hub.repositories[name].commits.values() for data in files.values()
        )
        for name in ("team/kept", "team/squashed")
    )
    assert b"walrus" in kept and b"walrus" not in squashed
    assert b"kit-9" in contents(tmp_path)[Path("cases/store.sqlite")] and b"kit-9" not in kept


def test_a_hub_cache_opens_and_refuses_edits(run, pushed):
    refusals, is_same = run("""
from pathlib import Path
from huggingface_hub import snapshot_download
from hf_dialog_copy.cases import editing
cached = Path(snapshot_download("team/open"))
files = lambda: {path: path.read_bytes() for path in cached.parents[1].rglob("*") if path.is_file()}
before, editors = files(), map(hf_dialog_copy.ReplyAssistant.from_pretrained, [cached, "team/open"])
calls = [lambda e=e: e.remove_cases([e.model.case_bank.dialogues[0].id]) for e in editors]
calls.append(lambda: AutoModel.from_pretrained(cached).save_pretrained(cached))
calls.append(editing(cached).__enter__)
print(json.dumps([list(map(failure, calls)), files() == before]))
""")
    assert is_same and all("Hub" in refusal for refusal in refusals)


@pytest.mark.parametrize("name", ["trained_folder", "hrg_folder"])
def test_the_card_has_scores_curves_and_a_snippet_that_runs(request, name, monkeypatch, capsys):
    monkeypatch.chdir(folder := request.getfixturevalue(name))
    card = ModelCard.load(folder / "README.md")
    bleu = card.data.eval_results[0].metric_value
    assert card.data.pipeline_tag == "text-generation"
    assert 10 < bleu <= 100
    assert f"| This model | {bleu:.1f} |" in card.text
    assert ("act asked for" in card.text) == (name == "hrg_folder")
    assert (folder / re.search(r"!\[.*]\((.*)\)", card.text)[1]).read_bytes().startswith(b"\x89PNG")
    capsys.readouterr()
    exec(snippet_of(card.text), {})
    assert (
        capsys.readouterr().out.strip()
        == AutoModel.from_pretrained(".").decode_chats([[user("Hello")]])[0]
    )


def test_saving_beside_another_readme_leaves_it_alone(pipe, tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    for _ in range(2):
        pipe.model.save_pretrained(tmp_path)
    assert (tmp_path / "README.md").read_text() == "Mine"
