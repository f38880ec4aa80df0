// The suggestions, where their words came from, and the cases behind them.

import { call } from "./api.js";
import { $, button, element, notify } from "./dom.js";
import { bubble } from "./turns.js";

const KINDS = { approved: "Approved answer", past: "Past reply", written: "Written by the model" };

const hint = (text) => element("p", { className: "hint" }, text);

/** Neighbouring words from one source, as one phrase. */
function phrasesOf({ words }) {
  const phrases = [];
  for (const word of words) {
    const source = word.is_blank ? "blank" : word.source;
    const origin = {
      blank: "for you to fill",
      conversation: `turn ${word.place?.turn + 1}`,
      case: word.place ? `case ${word.place.case + 1}` : "a case",
      record: `the fact “${word.field}”`,
    }[source] ?? "the model";
    if (phrases.at(-1)?.origin === origin) phrases.at(-1).text += word.text;
    else phrases.push({ source, origin, text: word.text });
  }
  return phrases;
}

function card(suggestion, number, { onUse, onSources }) {
  const phrases = phrasesOf(suggestion);
  const coloured = ({ source, text }) => element("span", { className: source }, text.trimStart());
  const spaced = (phrase) => [phrase.text.match(/^\s*/)[0], coloured(phrase)];
  const line = (phrase) => element("li", {}, coloured(phrase), ` — ${phrase.origin}`);
  const sources = element("ul", { className: "sources", hidden: true }, ...phrases.map(line));
  const toggle = button("Sources", () => {
    sources.hidden = !sources.hidden;
    toggle.ariaExpanded = !sources.hidden;
    onSources(sources.hidden ? [] : suggestion.words.map((word) => word.place).filter(Boolean));
  }, { ariaExpanded: false, ariaLabel: `Sources of suggestion ${number}` });
  const facts = [KINDS[suggestion.kind], suggestion.act, `confidence ${suggestion.confidence.toFixed(2)}`];
  return element(
    "article",
    { className: "suggestion" },
    element("p", { className: "draft", dir: "auto" }, ...phrases.flatMap(spaced)),
    element(
      "div",
      { className: "actions" },
      element("p", {}, element("kbd", {}, `${number}`), " ", facts.filter(Boolean).join(" · ")),
      toggle,
      button("Use", () => onUse(suggestion), { ariaLabel: `Use suggestion ${number}` }),
    ),
    sources,
  );
}

/** Returns them in the order of their number keys. */
export function showSuggestions(found, actions) {
  const all = found?.suggestions.filter((s) => s.reply) ?? [];
  const [sure, unsure] = [true, false].map((is) => all.filter((s) => s.is_reliable === is));
  const cards = [...sure, ...unsure].map((suggestion, n) => card(suggestion, n + 1, actions));
  const summary = element("summary", {}, `${unsure.length} not reliable`);
  $("#suggestions").replaceChildren(
    ...[
      !found && hint("Suggestions appear after the customer's message."),
      found?.is_truncated && hint("The message is long. The model read only its start and its end."),
      found && !sure.length && hint("No suggestion is reliable here."),
      ...cards.slice(0, sure.length),
      unsure.length > 0 && element("details", {}, summary, ...cards.slice(sure.length)),
    ].filter(Boolean),
  );
  return [...sure, ...unsure];
}

export function showCases(found, places = []) {
  const answers = new Set(found?.suggestions.filter((s) => s.kind === "approved").map((s) => s.case));
  const shown = ({ id, messages }, n) => {
    const copied = (turn) => places.filter((place) => place.case === n && place.turn === turn);
    const open = button("Open", () => openCase(id), { ariaLabel: `Open case ${n + 1}` });
    return element(
      "article",
      { className: "past" },
      element("div", { className: "heading" }, element("h3", {}, `Case ${n + 1}`), !answers.has(id) && open),
      element("ol", {}, ...messages.map((message, turn) => bubble(message, copied(turn), "case"))),
    );
  };
  const cases = found?.cases.map(shown) ?? [];
  $("#cases").replaceChildren(...(cases.length ? cases : [hint("Past replies appear here.")]));
  const lit = $("#cases mark")?.closest("article");
  $("#cases").scrollTop = lit ? lit.offsetTop : 0;
}

async function openCase(id) {
  try {
    const { messages } = await call(`case?id=${encodeURIComponent(id)}`);
    $("#case ol").replaceChildren(...messages.map((message) => bubble(message)));
    $("#case").showModal();
  } catch (error) {
    notify(`Cannot open the case: ${error.message}`);
  }
}
