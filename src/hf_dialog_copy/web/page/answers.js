// Adding, editing and deleting approved answers.

import { call } from "./api.js";
import { $, ask, button, element } from "./dom.js";
import { asLead } from "./identity.js";
import { save, state } from "./state.js";

const [questions, text, scope] = ["questions", "text", "scope"].map((name) => $(`#answer-${name}`));
const asText = (its = "") => (its.trim ? its : Object.entries(its).map((pair) => pair.join(": ")).join("; "));
const report = (words) => ($("#answer-status").textContent = words);

function edit(answer) {
  state.answer = answer;
  save();
  questions.value = answer?.questions.join("\n") ?? "";
  text.value = answer?.text ?? "";
  scope.value = asText(answer?.scope);
  report(answer?.id ? "You are editing a saved answer." : "");
}

/** Returns a function that opens the form with a question and a first draft of its answer. */
export function setUpAnswers(onChange) {
  /** The form keeps its text unless the server has saved it. */
  async function attempt(work) {
    try {
      // After a conflict too, the list shows what the other editor did.
      await work().finally(async () => $("#answer-list").replaceChildren(...(await call("answers")).map(row)));
    } catch (error) {
      report(`That did not work: ${error.message}`);
    }
  }

  async function remove({ id, version }) {
    if ((await ask("Delete this approved answer?", "Delete", "Keep it")) !== "Delete") return;
    await attempt(() => asLead("answers", { id, version }, undefined, "DELETE"));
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
      element("p", { className: "hint", dir: "auto" }, [asText(answer.scope), `Times sent: ${answer.uses}`].filter(Boolean).join(" · ")),
      element("div", { className: "actions" }, button("Edit", () => open(answer)), button("Delete", () => remove(answer))),
    );

  function showDialog() {
    edit(state.answer);
    $("#answers").showModal();
    attempt(async () => {});
  }

  $("#open-answers").onclick = showDialog;
  $("#answer-form").oninput = () => {
    state.answer = { ...state.answer, questions: questions.value.split("\n"), text: text.value, scope: scope.value, isChanged: true };
    save();
  };
  $("#answer-form").onreset = () => edit(null);
  $("#answer-form").onsubmit = (event) => {
    event.preventDefault();
    const answer = state.answer;
    report("Saving…");
    attempt(async () => {
      await asLead("answers", {}, answer).catch(async (error) => {
        if (error.status !== 409 || (await ask(error.message, "Save mine in its place", "Leave it")) !== "Save mine in its place") throw error;
        await asLead("answers", {}, { ...answer, replace: true });
      });
      if (state.answer === answer) edit(null);
      report("Saved.");
      onChange();
    });
  };
  return (question, draft) => {
    showDialog();
    open({ questions: [question], text: draft });
  };
}
