"""Uploading a model. The stock upload goes only one folder deep, and would drop the case bank."""

import glob
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import CommitInfo, HfApi, ModelCard
from huggingface_hub.errors import RemoteEntryNotFoundError

from ...retrieval.stale_indexes import NOTED_INDEXES
from ...retrieval.storage import BANK_FOLDER, MANIFEST, read_manifest
from ...utils.errors import InputError
from .commits import LOCK
from .folder import CARD, STUB

_REPLACED = (f"{BANK_FOLDER}/*", "model.safetensors*", "model-*-of-*.safetensors")
_USAGE = re.compile(r'(?<=pipeline\("text-generation", )model=.*(?=\))')


def upload(
    save: Callable[[Path], None],
    repo_id: str,
    *,
    private: bool | None = None,
    token: bool | str | None = None,
    revision: str | None = None,
    subfolder: str | None = None,
    tags: Sequence[str] | str = (),
    commit_message: str | None = None,
    commit_description: str | None = None,
    create_pr: bool = False,
    squash_history: bool | None = None,
) -> CommitInfo:
    """Make one commit of what `save` writes, in place of any earlier case bank."""
    inner = Path((subfolder or "").strip("/"))
    if ".." in inner.parts:
        raise InputError(f"The subfolder {subfolder!r} must not hold '..'.")
    if squash_history and create_pr:
        raise InputError("A pull request cannot squash the history. Leave out one of the two.")
    prefix = "".join(f"{glob.escape(part)}/" for part in inner.parts)
    api = HfApi(token=token)
    with TemporaryDirectory() as name:
        folder = name / inner
        save(folder)
        if prefix:  # `trust_remote_code` looks for the stub at the root alone
            shutil.copy(folder / STUB, name)
        repo_id = api.create_repo(repo_id, private=private is not False, exist_ok=True).repo_id
        if private is not False and not api.model_info(repo_id).private:
            raise InputError(
                f"{repo_id} is public, and the model's case bank holds transcript text. Nothing "
                "was uploaded. Make the repository private, or pass private=False to publish it."
            )
        if squash_history is None and _has_erased_since(api, repo_id, revision, folder, inner):
            raise InputError(
                f"Nothing was uploaded. Text has been erased since the last push, and the history "
                f"of {repo_id} still holds it. Pass squash_history=True to delete that history for "
                "good, or squash_history=False to keep it."
            )
        _address_card(folder / CARD, repo_id, subfolder, tags)
        if revision and not revision.startswith("refs/pr"):
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        commit = api.upload_folder(
            repo_id=repo_id,
            folder_path=name,
            revision=revision,
            ignore_patterns=[prefix + LOCK, prefix + NOTED_INDEXES],
            delete_patterns=[prefix + pattern for pattern in _REPLACED],
            commit_message=commit_message or "Upload model",
            commit_description=commit_description,
            create_pr=create_pr,
        )
    if squash_history:
        api.super_squash_history(repo_id, branch=revision)
    return commit


def _has_erased_since(
    api: HfApi, repo_id: str, revision: str | None, folder: Path, inner: Path
) -> bool:
    """Whether the repository has a case bank from before some of the erasures in `folder`."""
    if not (erasures := read_manifest(folder / BANK_FOLDER)["erasures"]):
        return False
    if revision and not api.revision_exists(repo_id, revision):
        revision = None  # it is about to branch off
    with TemporaryDirectory() as cache, suppress(RemoteEntryNotFoundError):
        name = (inner / BANK_FOLDER / MANIFEST).as_posix()
        file = api.hf_hub_download(repo_id, name, revision=revision, cache_dir=cache)
        return read_manifest(Path(file).parent).get("erasures") != erasures
    return False


def _address_card(file: Path, repo_id: str, subfolder: str | None, tags: Any) -> None:
    if file.exists():
        usage = f'model="{repo_id}"' + f', model_kwargs={{"subfolder": "{subfolder}"}}' * bool(
            subfolder
        )
        card = ModelCard(_USAGE.sub(lambda _: usage, file.read_text(encoding="utf-8")))
        added = [tags] if isinstance(tags, str) else tags or []
        card.data["tags"] = list(dict.fromkeys([*(card.data.get("tags") or []), *added]))
        card.save(file)
