// Every text goes in as a text node, so none is ever read as markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (label, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, label);

export function notify(text = "") {
  $("#notice").textContent = text;
}

/** Resolves to the label that was chosen. The last has the focus, and Escape gives "". */
export function ask(text, ...labels) {
  const dialog = $("#question");
  const last = labels.at(-1);
  $("#question-text").textContent = text;
  $("#question .actions").replaceChildren(
    ...labels.map((value) => element("button", { value, autofocus: value === last }, value)),
  );
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

/** The text in pieces, with a `<mark>` around each of the [start, end] spans. */
export function marked(text, spans, className) {
  const pieces = [];
  let done = 0;
  for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
    if (start < done) continue;
    pieces.push(text.slice(done, start), element("mark", { className }, text.slice(start, end)));
    done = end;
  }
  return [...pieces, text.slice(done)];
}
