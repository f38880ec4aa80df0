// The agent's work lives in the tab, so no reload, lost connection or restart can take it away.

import { notify } from "./dom.js";

const KEY = "reply-desk";
const STEPS_KEPT = 50;

export const emptyWork = () => ({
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

/** A change that Undo takes back. */
export function change(fields) {
  state.history = [...state.history.slice(1 - STEPS_KEPT), { before: state.work, fields }];
  state.work = { ...state.work, ...fields };
  state.editing = null;
  save();
}

/** Takes back the last change alone, and keeps whatever has been typed since. */
export function undo() {
  const { before, fields } = state.history.pop();
  const restored = Object.fromEntries(Object.keys(fields).map((name) => [name, before[name]]));
  for (const name of ["reply", "facts"]) {
    const isTypedSince = name in fields && state.work[name] && state.work[name] !== fields[name];
    if (isTypedSince) restored[name] = [before[name], state.work[name]].join("\n").trim();
  }
  state.work = { ...state.work, ...restored };
  state.editing = null;
  save();
}

/** What the API needs to know of the conversation. */
export function conversation() {
  const lines = state.work.facts.split("\n").map((line) => line.match(/^([^:=：]+)[:=：](.+)$/));
  const pairs = lines.filter(Boolean).map(([, name, value]) => [name.trim(), value.trim()]);
  return { messages: state.work.turns, facts: Object.fromEntries(pairs), act: state.act || null };
}
