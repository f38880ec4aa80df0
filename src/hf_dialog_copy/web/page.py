"""The page: type the customer's turn, see suggestions, pick or edit one and go on."""

import textwrap
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from typing import Any

import gradio as gr

from ..dialogue import ASSISTANT, USER
from ..inputs import Chat
from ..modeling import DialogModel
from ..suggestions import SOURCES, Suggestions, suggest
from . import markup
from .examples import example_chats

_SUGGESTIONS = 3
_MAX_CHARACTERS = 20_000
_OWN_CHOICE = "model's choice"

Updates = dict[Any, Any]


@dataclass
class Visit:
    """One visitor's conversation. Gradio keeps a separate one for each open page."""

    chat: Chat = field(default_factory=list)
    found: Suggestions | None = None
    picked: int | None = None


class Page:
    def __init__(self, model: DialogModel) -> None:
        self.model = model
        with gr.Blocks(title="Reply drafts", analytics_enabled=False) as self.blocks:
            self.visit = gr.State(Visit())
            cases = len(model.case_bank) if model.config.num_cases else 0
            gr.HTML(markup.header(model.config.model_type, cases), padding=False)
            with gr.Row(elem_id="panels"):
                with gr.Column(scale=4, elem_classes="sheet"):
                    self._lay_out_conversation()
                with gr.Column(scale=5, elem_classes="sheet"):
                    self._lay_out_suggestions()
                with gr.Column(scale=4, elem_classes="sheet", visible=bool(cases)):
                    gr.HTML("<h2>Similar cases</h2>", padding=False)
                    waiting = markup.hint("Past replies that the model reads appear here.")
                    self.no_cases = waiting
                    self.cases = gr.HTML(waiting, elem_id="cases", padding=False)
            self._connect()

    def _lay_out_conversation(self) -> None:
        gr.HTML("<h2>Conversation</h2>", padding=False)
        self.chat = gr.HTML(markup.conversation([]), elem_id="conversation", padding=False)
        self.message = gr.Textbox(
            label="Customer's turn", max_length=_MAX_CHARACTERS, elem_id="message"
        )
        with gr.Row():
            self.ask = gr.Button("Suggest replies", variant="primary")
            self.restart = gr.Button("Start again")
        gr.HTML("<h3>Examples</h3>", padding=False)
        self.examples = {
            gr.Button(_caption(chat), size="sm", elem_classes="example"): chat
            for chat in example_chats(self.model)
        }

    def _lay_out_suggestions(self) -> None:
        config = self.model.config
        sources = SOURCES[: 1 + config.copies_words + bool(config.num_cases)]
        gr.HTML(f"<h2>Suggestions</h2>{markup.legend(sources)}", padding=False)
        acts = [_OWN_CHOICE, *config.acts]
        self.act = gr.Radio(acts, value=acts[0], label="Dialogue act", visible=len(acts) > 1)
        self.waiting = gr.HTML(markup.hint("Drafts appear after each turn."), padding=False)
        self.cards, self.drafts, self.picks = [], [], []
        for _ in range(_SUGGESTIONS):
            with gr.Row(visible=False, elem_classes="card") as card:
                self.drafts.append(gr.HTML(padding=False))
                self.picks.append(gr.Button("Use", size="sm", scale=0, min_width=64))
            self.cards.append(card)
        self.reply = gr.Textbox(label="Your reply", max_length=_MAX_CHARACTERS, elem_id="reply")
        self.send = gr.Button("Send reply", variant="primary")

    def _connect(self) -> None:
        outputs = [self.visit, self.chat, self.message, self.waiting, self.reply, self.cases]
        on = partial(
            gr.on,
            outputs=outputs + self.cards + self.drafts + self.picks,
            show_progress="hidden",
            api_visibility="private",
            concurrency_id="page",  # one at a time, or a quick click could undo the one before
        )
        on([self.message.submit, self.ask.click], self._asked, [self.visit, self.message, self.act])
        on([self.reply.submit, self.send.click], self._sent, [self.visit, self.reply])
        on(
            self.act.input,
            lambda visit, act: self._drafted(visit.chat, act),
            [self.visit, self.act],
        )
        on(self.restart.click, lambda: self._shown(Visit()) | {self.message: ""})
        for button, chat in self.examples.items():
            on(button.click, partial(self._drafted, chat), self.act)
        for number, button in enumerate(self.picks):
            on(button.click, partial(self._picked, number), self.visit)

    def _asked(self, visit: Visit, text: str, act: str) -> Updates:
        return self._drafted(_with(visit.chat, USER, text), act) | {self.message: ""}

    def _drafted(self, chat: Chat, act: str) -> Updates:
        if not chat or chat[-1]["role"] == ASSISTANT:
            return {self.visit: Visit(chat)}
        asked = None if act == _OWN_CHOICE else act
        found = suggest(self.model, chat, _SUGGESTIONS, asked)
        if found.is_truncated:
            gr.Warning("This turn is long, so the model read only its start and its end.")
        return self._shown(Visit(chat, found, 0 if found.suggestions[0].is_reliable else None))

    def _picked(self, number: int, visit: Visit) -> Updates:
        return self._shown(Visit(visit.chat, visit.found, number))

    def _sent(self, visit: Visit, text: str) -> Updates:
        return self._shown(Visit(_with(visit.chat, ASSISTANT, text)))

    def _shown(self, visit: Visit) -> Updates:
        drafts = visit.found.suggestions if visit.found else []
        picked = next((draft for n, draft in enumerate(drafts) if n == visit.picked), None)
        lit = picked.words if picked else []
        updates: Updates = {
            self.visit: visit,
            self.chat: markup.conversation(visit.chat, lit),
            self.waiting: gr.update(visible=not drafts),
            self.reply: picked.reply if picked else "",
            self.cases: markup.cases(visit.found.cases, lit) if visit.found else self.no_cases,
        }
        for number, card in enumerate(self.cards):
            is_used = number < len(drafts)
            updates[card] = gr.update(visible=is_used)
            updates[self.drafts[number]] = markup.suggestion(drafts[number]) if is_used else ""
            look = "primary" if number == visit.picked else "secondary"
            updates[self.picks[number]] = gr.update(variant=look)
        return updates


def _with(chat: Chat, role: str, text: str) -> Chat:
    if not text.strip() or len(text) > _MAX_CHARACTERS:
        problem = f"Type from 1 to {_MAX_CHARACTERS:,} characters."
        raise gr.Error(problem, title="Nothing was sent", print_exception=False)
    return [*chat, {"role": role, "content": text.strip()}]


def _caption(chat: Chat) -> str:
    return textwrap.fill(chat[-1]["content"], 64, max_lines=1, placeholder="…")


def launch(model: DialogModel, host: str = "127.0.0.1", port: int | None = None) -> gr.Blocks:
    """Serve the page in the background. It loads nothing from elsewhere and reports nothing."""
    fonts = [gr.themes.Font(name) for name in ("Inter", "system-ui", "sans-serif")]
    theme = gr.themes.Base(primary_hue="indigo", neutral_hue="slate", font=fonts, font_mono=fonts)
    blocks = Page(model).blocks
    blocks.launch(
        server_name=host,
        server_port=port,
        share=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        footer_links=[],
        max_file_size=0,
        theme=theme,
        css=(files(__package__) / "style.css").read_text(encoding="utf-8"),
        quiet=True,
        prevent_thread_lock=True,
    )
    return blocks
