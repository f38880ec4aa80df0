"""A model folder under kills, full disks, and several processes at once."""

import shutil
import subprocess
import sys

import pytest
from conftest import PAST, bank_of, contents, dialogue, python, tiny_model, user, write_jsonl
from transformers import AutoConfig, AutoModel, AutoTokenizer, pipeline

from hf_dialog_copy import InputError
from hf_dialog_copy.modeling import MODELS, load_model
from hf_dialog_copy.sample import sample_chats
from hf_dialog_copy.text import build_tokenizer

PRELUDE = """
import itertools, os, resource, shutil, signal, sys
from sqlalchemy import Engine, event
from hf_dialog_copy import ReplyAssistant
from hf_dialog_copy.cases import add_cases, editing, remove_cases
from hf_dialog_copy.cli import main
from hf_dialog_copy.modeling import load_model
os.chdir(sys.argv[1])
"""


@pytest.fixture
def folders(tmp_path):
    """`old` and `new` hold models of the same sizes, so their files would load if mixed."""
    old = tiny_model(privacy=False)
    old.save_pretrained(tmp_path / "old")
    words = sorted(old.vocabulary, key=old.vocabulary.get)
    config = AutoConfig.from_pretrained(tmp_path / "old", max_reply_words=5)
    bank = bank_of(PAST[0], dialogue("3", "kettle", "Soon"), config=config)
    new = MODELS["ccn"](config).attach(build_tokenizer([*words[:-1], " kettle"]), bank)
    new.save_pretrained(tmp_path / "new")
    return tmp_path


def parts(model):
    ids = tuple(dialogue.id for dialogue in model.case_bank.dialogues)
    weights = model.embedding.weight.sum().item()
    return model.config.max_reply_words, weights, " kettle" in model.vocabulary, ids


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("change", "steps"),
    [
        ("new.save_pretrained(folder)", 12),
        ("with editing(folder) as model: remove_cases(model, ['2'])", 2),
        ("main(['cases', 'remove', folder, '2'])", 1),
    ],
)
def test_a_kill_at_any_step_leaves_the_old_model_or_the_new(folders, change, steps):
    script = f"""
new = load_model("new")
for point in itertools.count():
    folder = shutil.copytree("old", f"killed-{{point:03}}")
    if not os.fork():
        steps = itertools.count()
        def kill(name, _):
            if name in ("os.rename", "os.rmdir", "commit") and next(steps) == point:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        event.listen(Engine, "commit", lambda connection: kill("commit", ()))
        {change}
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""
    python("-c", PRELUDE + script, folders, OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    killed = sorted(folders.glob("killed-*"))
    old, *found = (parts(AutoModel.from_pretrained(f)) for f in (folders / "old", *killed))
    assert len(killed) > steps and found[0] == old != found[-1]
    assert set(found) == {old, found[-1]}
    for folder, its_parts in zip(killed, found, strict=True):
        if its_parts != old:
            assert "你好".encode() not in b"".join(contents(folder / "cases").values())
            assert names(folder) == names(folders / "old")


def test_a_kill_in_the_middle_of_a_commit_is_rolled_back(folders):
    """The system kills a process whose file grows past a limit, here with pages half written."""
    script = """
rows = [{"id": f"n{n}", "question": "lamp " * 200, "answer": "Soon"} for n in range(40)]
for limit in itertools.count(8000, 16000):
    folder = shutil.copytree("old", f"killed-{limit:07}")
    if not os.fork():
        editor = ReplyAssistant.from_pretrained(folder)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        editor.add_cases(rows)
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""
    python("-c", PRELUDE + script, folders, OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
    *killed, whole = sorted(folders.glob("killed-*"))
    saved = (folders / "old" / "cases" / "store.sqlite").read_bytes()
    assert any((folder / "cases" / "store.sqlite").read_bytes() != saved for folder in killed)
    assert {len(load_model(str(folder)).case_bank) for folder in killed} == {2}
    assert len(load_model(str(whole)).case_bank) == 42


def test_loads_are_whole_while_another_process_saves_and_edits(folders):
    script = """
models = [load_model("old"), load_model("new")]
for model in itertools.cycle(models):
    model.save_pretrained("live")
    print(flush=True)
    with editing("live") as edited:
        remove_cases(edited, ["1"])
"""
    whole = [parts(load_model(str(folders / name))) for name in ("old", "new")]
    allowed = {*whole, *((*its[:3], its[3][1:]) for its in whole)}
    command = [sys.executable, "-c", PRELUDE + script, folders]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as writer:
        try:
            writer.stdout.readline()
            found = {parts(AutoModel.from_pretrained(folders / "live")) for _ in range(40)}
            assert writer.poll() is None
        finally:
            writer.kill()
    assert len(found) > 1 and found <= allowed


def test_a_config_or_tokenizer_that_was_read_before_a_save_is_not_used(folders):
    live = shutil.copytree(folders / "old", folders / "live")
    config, tokenizer = AutoConfig.from_pretrained(live), AutoTokenizer.from_pretrained(live)
    (new := load_model(str(folders / "new"))).save_pretrained(live)
    pipe = pipeline("text-generation", model=str(live), config=config, tokenizer=tokenizer)
    assert parts(pipe.model) == parts(new) and pipe.tokenizer.get_vocab() == new.vocabulary


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json", "cases"])
def test_files_of_different_saves_are_refused(folders, name):
    (folders / "old" / name).rename(folders / "aside")
    (folders / "new" / name).rename(folders / "old" / name)
    with pytest.raises(InputError, match="different saves"):
        AutoModel.from_pretrained(folders / "old")


def test_shards_replace_a_single_file_of_weights(folders):
    new = load_model(str(folders / "new"))
    new.save_pretrained(folders / "old", max_shard_size="20KB")
    assert "model.safetensors" not in names(folders / "old")
    assert parts(AutoModel.from_pretrained(folders / "old")) == parts(new)


def test_an_edit_during_training_is_not_undone(cli, tmp_path, chats_file):
    folder, more = tmp_path / "model", write_jsonl(tmp_path / "more.jsonl", sample_chats(9, seed=1))
    cli("train", chats_file, "--output", folder, "--max-steps", 1)
    erased = load_model(str(folder)).case_bank.dialogues[0].id
    flags = ["train", more, "--from", folder, "--output", folder, "--overwrite", "--max-steps", "3"]
    command = [sys.executable, "-m", "hf_dialog_copy", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as training:
        next(line for line in training.stderr if "Going on from" in line)
        assert load_model(str(folder)).reply([[user("hi")]])
        cli("cases", "remove", folder, erased)
        training.communicate()
    model = load_model(str(folder))
    assert (training.returncode, model.config.training_steps) == (0, 3)
    assert erased not in [dialogue.id for dialogue in model.case_bank.dialogues]


def test_a_full_disk_gets_one_message_and_changes_nothing(folders, chats_file):
    script = """
commands = ["cases add old chats.jsonl", "train chats.jsonl --output new --overwrite --max-steps 1"]
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for command in commands:
    try:
        main(command.split())
    except SystemExit as stopped:
        print(stopped.code)
"""
    before = contents(folders / "old"), parts(load_model(str(folders / "new")))
    done = python("-c", PRELUDE + script, folders)
    assert [line[:27] for line in done.stdout.splitlines()] == ["dialog-copy: Cannot save in"] * 2
    assert "Added" not in done.stderr and "Traceback" not in done.stderr
    assert (contents(folders / "old"), parts(load_model(str(folders / "new")))) == before


def test_loading_writes_nothing(folders):
    (folders / "old" / ".editing").unlink()
    before = (folders / "old").stat().st_mtime_ns
    load_model(str(folders / "old")).reply([[user("hi")]])
    assert (folders / "old").stat().st_mtime_ns == before
