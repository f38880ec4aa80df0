import { setUpAnswers } from "./answers.js";
import { insist } from "./api.js";
import { $, ask, button, element, notify } from "./dom.js";
import { blanksIn, goToBlank, showReply } from "./editor.js";
import { post, reportChanges } from "./feedback.js";
import { setUpLead } from "./lead.js";
import { change, changes, drafting, emptyWork, newId, save, state, undo } from "./state.js";
import { showCases, showSuggestions } from "./suggestions.js";
import { turnsIn } from "./transcript.js";
import { showTurns } from "./turns.js";

const FACTS_PAUSE = 400;

let info = { examples: [], max_characters: Infinity, max_reply_characters: Infinity };
let numbered = [];
let latest = 0; // only the newest request's answer is shown

function show() {
  const { turns, facts, learns } = state.work;
  showTurns(show);
  showReply();
  showExamples();
  if ($("#facts").value !== facts) $("#facts").value = facts;
  $("#learns").checked = learns;
  $("#undo").disabled = !state.history.length;
  if (turns.length) $("#talk-scroller").scrollTop = $("#talk-scroller").scrollHeight;
  return suggest();
}

/** Only in an empty conversation, so that no click can replace a live one. */
function showExamples() {
  const start = (turns) => {
    change({ turns, learns: false }); // the bank already holds it
    show();
  };
  const examples = state.work.turns.length ? [] : info.examples;
  $("#examples").replaceChildren(
    ...examples.slice(0, 1).map(() => element("p", { className: "hint" }, "Or try a past case:")),
    ...examples.map((turns) => button(turns.at(-1).content, () => start(turns))),
  );
}

function showFound(found) {
  const onSources = (places) => {
    showTurns(show, places);
    showCases(found, places);
  };
  numbered = showSuggestions(found, { onUse: use, onSources });
  showCases(found);
}

async function suggest() {
  const number = ++latest;
  const isWanted = () => number === latest;
  const setBusy = (text) => ($("#busy").textContent = text);
  showFound(null);
  if (!state.work.turns.some(({ role }) => role === "user")) return setBusy("");
  $("#suggestions").replaceChildren();
  setBusy("Drafting…");
  try {
    const onWait = () => setBusy("No answer from the server. Trying again…");
    const found = await insist("suggest", { ...drafting(), sources: true }, { isWanted, onWait });
    if (!isWanted()) return;
    const offered = found.suggestions.map(({ words, ...rest }) => rest);
    state.work = { ...state.work, offered };
    showFound(found);
  } catch (error) {
    if (isWanted()) notify(error.message);
  }
  if (isWanted()) setBusy("");
}

async function use({ reply: used }) {
  const { reply: written, used: before } = state.work;
  let reply = used;
  if (written.trim() && written !== before) {
    const choice = await ask("You have already written a reply.", "Replace it", "Add below", "Keep it");
    if (choice === "Add below") reply = `${written}\n${used}`;
    else if (choice !== "Replace it") return;
  }
  change({ reply, used, completed: 0 });
  $("#undo").disabled = false;
  showReply();
  $("#reply").focus();
  goToBlank(reply.length - used.length);
}

function isTooLong(texts, limit) {
  const longest = Math.max(...texts.map((text) => [...text].length));
  const [has, may] = [longest, limit].map((count) => count.toLocaleString("en"));
  notify(longest > limit ? `That has ${has} characters, and the limit is ${may}. Shorten it.` : "");
  return longest > limit;
}

async function addMessage(event) {
  event.preventDefault();
  const turns = turnsIn($("#message").value);
  if (!turns[0].content || isTooLong(turns.map((turn) => turn.content), info.max_characters)) return;
  $("#message").value = state.message = "";
  change({ turns: [...state.work.turns, ...turns] });
  await show();
  $("#suggestions").scrollIntoView({ block: "nearest" });
}

async function send(event) {
  event.preventDefault();
  const sent = $("#reply").value.trim();
  if (!sent || isTooLong([sent], info.max_reply_characters)) return;
  const blanks = blanksIn(sent).map((span) => sent.slice(...span));
  if (blanks.length && (await ask(`The reply still has ${blanks.join(", ")}.`, "Send anyway", "Fill it in")) !== "Send anyway") {
    $("#reply").focus();
    return goToBlank(0);
  }
  const { turns, offered, completed } = state.work;
  const turn = { role: "assistant", content: sent, sent: { key: newId(), offered, completed } };
  change({ turns: [...turns, turn], reply: "", used: "", completed: 0, offered: [] });
  show();
  $("#message").focus();
}

function onKey(event) {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])") || event.ctrlKey || event.metaKey;
  const number = event.code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1];
  const isFolded = numbered[number - 1]?.is_reliable === false && !$("#suggestions details").open;
  if (!numbered[number - 1] || $("dialog[open]") || (isTyping && !event.altKey) || event.ctrlKey) return;
  event.preventDefault();
  if (isFolded) $("#suggestions details").open = true; // to be read before it is used
  else use(numbered[number - 1]);
}

let factsTimer;
$("#facts").oninput = ({ target }) => {
  state.work = { ...state.work, facts: target.value };
  save();
  clearTimeout(factsTimer);
  factsTimer = setTimeout(suggest, FACTS_PAUSE);
};
$("#learns").onchange = ({ target }) => {
  state.work = { ...state.work, learns: target.checked };
  save();
};
$("#act").onchange = ({ target }) => {
  state.act = target.value;
  save();
  suggest();
};
$("#message").oninput = ({ target }) => {
  state.message = target.value;
  save();
};
$("#message").onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) addMessage(event);
};
$("#undo").onclick = () => {
  undo();
  show();
};
$("#restart").onclick = () => {
  const agents = state.work.facts.split("\n").filter((line) => /^\s*agent/i.test(line));
  change({ ...emptyWork(), facts: agents.join("\n") });
  notify();
  show();
};
$("#ask").onsubmit = addMessage;
$("#answer").onsubmit = send;
document.onkeydown = onKey;
changes.addEventListener("change", ({ detail }) => reportChanges(detail));
setUpLead({ onChange: suggest, writeAnswer: setUpAnswers(suggest) });

$("#message").value = state.message;
show();
post();

info = await insist("info");
$("#about").textContent = `${info.model.toUpperCase()} model · ${info.cases.toLocaleString("en")} past replies`;
$("#act").replaceChildren(new Option("Any act", ""), ...info.acts.map((act) => new Option(act)));
$("#act").hidden = !info.acts.length;
$("#act").value = state.act = info.acts.includes(state.act) ? state.act : "";
showExamples();
