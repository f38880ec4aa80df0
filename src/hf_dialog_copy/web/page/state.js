// The agent's work lives in the tab, so no reload, lost connection or restart can take it away.

import { notify } from "./dom.js";
import { ownName } from "./identity.js";

const KEY = "reply-desk";
const STEPS_KEPT = 50;

export const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

export const emptyWork = () => ({
  id: newId(), // of the conversation
  turns: [],
  reply: "",
  used: "", // the suggestion that the reply began as
  completed: 0, // characters of it that came from completions
  offered: [],
  facts: "",
  learns: true,
});

export const state = {
  work: emptyWork(),
  history: [],
  message: "",
  editing: null, // a turn's place and its text so far
  act: "",
  outbox: [],
  learnt: {}, // the id of each sent turn's feedback
  ...JSON.parse(sessionStorage.getItem(KEY)),
};

export function save() {
  // The tab's storage is small. Old undo steps go first.
  for (const history of [state.history, state.history.slice(-3), []]) {
    try {
      return sessionStorage.setItem(KEY, JSON.stringify({ ...state, history }));
    } catch {}
  }
  notify("This conversation is too long for the browser to keep. Do not reload the page.");
}

/** Its `change` events have the work as it was before. */
export const changes = new EventTarget();

function replaceWork(fields) {
  const detail = state.work;
  state.work = { ...state.work, ...fields };
  state.editing = null;
  save();
  changes.dispatchEvent(new CustomEvent("change", { detail }));
}

/** A change that Undo takes back. */
export function change(fields) {
  state.history = [...state.history.slice(1 - STEPS_KEPT), { before: state.work, fields }];
  replaceWork(fields);
}

/** Takes back the last change alone, and keeps whatever has been typed since. */
export function undo() {
  const { before, fields } = state.history.pop();
  const restored = Object.fromEntries(Object.keys(fields).map((name) => [name, before[name]]));
  for (const name of ["reply", "facts"]) {
    const isTypedSince = name in fields && state.work[name] && state.work[name] !== fields[name];
    if (isTypedSince) restored[name] = [before[name], state.work[name]].join("\n").trim();
  }
  replaceWork(restored);
}

/** What the API needs to know of the conversation. */
export function conversation(turns = state.work.turns) {
  const lines = state.work.facts.split("\n").map((line) => line.match(/^([^:=：]+)[:=：](.+)$/));
  const pairs = lines.filter(Boolean).map(([, name, value]) => [name.trim(), value.trim()]);
  const messages = turns.map(({ role, content }) => ({ role, content }));
  return { messages, facts: Object.fromEntries(pairs), act: state.act || null };
}

/** The same for suggestions and completions. Any turn of the agent's on the page has been sent. */
export function drafting() {
  const now = new Date();
  const local = new Date(now - 60_000 * now.getTimezoneOffset()).toISOString().slice(0, 16);
  return { ...conversation(), agent: ownName(), now: local, follow_up: true };
}
