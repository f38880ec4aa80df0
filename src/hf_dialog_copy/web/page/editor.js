// The reply box. A backdrop with the same text shows its blanks and the grey completion.

import { call } from "./api.js";
import { $, element, marked } from "./dom.js";
import { drafting, save, state } from "./state.js";

// Not the label of a Markdown link.
const BLANK = /\[[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\d ]{0,60}\](?!\()|\{\{[^{}\n]{1,80}\}\}/gu;

const box = $("#reply");
let completion = "";
let isAsking = false;

export const blanksIn = (text) =>
  [...text.matchAll(BLANK)].map((found) => [found.index, found.index + found[0].length]);

const isAtEnd = () => document.activeElement === box && box.selectionStart === box.value.length;

function paint() {
  const ghost = element("span", { id: "ghost" }, completion);
  $("#backdrop").replaceChildren(...marked(box.value, blanksIn(box.value), "blank"), ghost, "\n");
  $("#backdrop").scrollTop = box.scrollTop;
  $("#take").hidden = !completion;
}

function offer(text) {
  completion = text;
  paint();
}

/** One request at a time. If the text has moved on by its answer, the newest is asked for. */
async function complete() {
  if (isAsking || !isAtEnd() || !state.work.turns.length) return;
  const request = () => ({ ...drafting(), typed: box.value });
  const asked = request();
  isAsking = true;
  const { text } = await call("complete", asked).catch(() => ({ text: "" }));
  isAsking = false;
  if (JSON.stringify(asked) !== JSON.stringify(request())) complete();
  else if (isAtEnd()) offer(text);
}

function take() {
  state.work = { ...state.work, completed: state.work.completed + completion.replace(/\s/g, "").length };
  // Unlike setting the value, this leaves the browser's own undo working.
  document.execCommand("insertText", false, completion);
}

/** Selects the next blank, if there is one. */
export function goToBlank(from, backwards = false) {
  const blanks = blanksIn(box.value);
  const blank = backwards ? blanks.findLast(([, end]) => end <= from) : blanks.find(([start]) => start >= from);
  if (blank) box.setSelectionRange(...blank);
  return Boolean(blank);
}

export function showReply() {
  if (box.value !== state.work.reply) box.value = state.work.reply;
  offer("");
}

box.oninput = (event) => {
  const before = state.work.reply;
  state.work = { ...state.work, reply: box.value };
  save();
  // What is left of a completion still holds while the agent types along it.
  const offered = before + completion;
  const isAlong = box.value.length > before.length && offered.startsWith(box.value);
  offer(isAlong ? offered.slice(box.value.length) : "");
  if (!event.isComposing) complete();
};

box.onkeydown = (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape") offer("");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("#answer").requestSubmit();
  if (event.key !== "Tab") return;
  if (completion && !event.shiftKey) take();
  else if (!goToBlank(event.shiftKey ? box.selectionStart : box.selectionEnd, event.shiftKey)) return;
  event.preventDefault(); // with nothing to do, Tab leaves the box as usual
};

box.addEventListener("compositionend", complete);
box.onscroll = () => ($("#backdrop").scrollTop = box.scrollTop);
box.onfocus = () => setTimeout(complete);
box.onblur = () => offer("");
document.onselectionchange = () => completion && !isAtEnd() && offer("");

// A touch screen has no Tab. The box keeps the focus, and so its completion.
$("#take").onmousedown = (event) => event.preventDefault();
$("#take").onclick = take;
