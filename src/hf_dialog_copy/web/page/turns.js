// The conversation's turns, each of which can be edited or deleted.

import { $, button, element, marked } from "./dom.js";
import { change, save, state } from "./state.js";

const SPEAKERS = { user: "Customer", assistant: "Agent" };

/** `places` are those of the words that were copied from it. The server counts in code points. */
export function bubble({ role, content }, places = [], source = "", ...tools) {
  const offset = (count) => [...content].slice(0, count).join("").length;
  const spans = places.map(({ start, end }) => [offset(start), offset(end)]);
  return element(
    "li",
    { className: `turn ${role === "assistant" ? "agent" : "customer"}` },
    element("div", { className: "who" }, element("b", {}, SPEAKERS[role] ?? role), ...tools),
    element("p", { dir: "auto" }, ...marked(content, spans, source)),
  );
}

export function showTurns(onChange, places = []) {
  const { turns } = state.work;
  const replaced = (place, ...others) => {
    change({ turns: turns.toSpliced(place, 1, ...others) });
    onChange();
  };
  const edit = (editing) => {
    state.editing = editing;
    save();
    showTurns(onChange);
    $("#turns textarea")?.focus();
  };

  function editor(turn, place) {
    const box = element("textarea", { value: state.editing.text, rows: 3, ariaLabel: "Turn" });
    box.oninput = () => {
      state.editing.text = box.value;
      save();
    };
    const keep = () => box.value.trim() && replaced(place, { ...turn, content: box.value.trim() });
    const tools = [button("Cancel", () => edit(null)), button("Save", keep)];
    return element("li", {}, box, element("div", { className: "actions" }, ...tools));
  }

  function shown(turn, place) {
    if (state.editing?.place === place) return editor(turn, place);
    const name = `turn ${place + 1}`;
    return bubble(
      turn,
      places.filter((its) => its.case === null && its.turn === place),
      "conversation",
      button("Edit", () => edit({ place, text: turn.content }), { ariaLabel: `Edit ${name}` }),
      button("Delete", () => replaced(place), { ariaLabel: `Delete ${name}` }),
    );
  }

  $("#turns").replaceChildren(...turns.map(shown));
}
