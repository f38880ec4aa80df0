// Adding, editing and deleting approved answers.

import { call } from "./api.js";
import { $, ask, button, element } from "./dom.js";
import { save, state } from "./state.js";

const [questions, text] = [$("#answer-questions"), $("#answer-text")];
const report = (words) => ($("#answer-status").textContent = words);

function edit(answer) {
  state.answer = answer;
  save();
  questions.value = answer?.questions.join("\n") ?? "";
  text.value = answer?.text ?? "";
  report(answer?.id ? "You are editing a saved answer." : "");
}

export function setUpAnswers(onChange) {
  /** The form keeps its text unless the server has saved it. */
  async function attempt(work) {
    try {
      await work();
      $("#answer-list").replaceChildren(...(await call("answers")).map(row));
    } catch (error) {
      report(`That did not work: ${error.message}`);
    }
  }

  async function remove({ id }) {
    if ((await ask("Delete this approved answer?", "Delete", "Keep it")) !== "Delete") return;
    await attempt(() => call(`answers?id=${encodeURIComponent(id)}`, undefined, "DELETE"));
    onChange();
  }

  async function open(answer) {
    const isUnsaved = state.answer?.isChanged && text.value.trim();
    if (isUnsaved && (await ask("Drop the answer that you are writing?", "Drop it", "Keep it")) !== "Drop it") return;
    edit(answer);
    text.focus();
  }

  const row = (answer) =>
    element(
      "li",
      { className: "suggestion" },
      element("b", { dir: "auto" }, answer.questions.join(" / ") || answer.title),
      element("p", { className: "draft", dir: "auto" }, answer.text),
      element("div", { className: "actions" }, button("Edit", () => open(answer)), button("Delete", () => remove(answer))),
    );

  $("#open-answers").onclick = () => {
    edit(state.answer);
    $("#answers").showModal();
    attempt(() => {});
  };
  $("#answer-form").oninput = () => {
    state.answer = { ...state.answer, questions: questions.value.split("\n"), text: text.value, isChanged: true };
    save();
  };
  $("#answer-form").onreset = () => edit(null);
  $("#answer-form").onsubmit = (event) => {
    event.preventDefault();
    const answer = state.answer;
    report("Saving…");
    attempt(async () => {
      await call("answers", answer);
      if (state.answer === answer) edit(null);
      report("Saved.");
      onChange();
    });
  };
}
