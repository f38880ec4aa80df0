// The lead's view: phrases, sent replies to approve, statistics and the log of changes.

import { $, button, element } from "./dom.js";
import { asLead } from "./identity.js";

const SHOWN = 100;
const ACTIONS = { approve: "saved the answer", delete: "deleted the answer", retire: "retired", replace: "replaced", restore: "restored" };

const hint = (text) => element("p", { className: "hint", dir: "auto" }, text);
const draft = (text) => element("p", { className: "draft", dir: "auto" }, text);
const when = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const report = (words) => ($("#lead-status").textContent = words);

const card = (texts, note, ...buttons) =>
  element("li", { className: "suggestion" }, ...texts, element("div", { className: "actions" }, hint(note), ...buttons));

function fill(selector, items, ifEmpty) {
  $(selector).replaceChildren(...(items.length ? items : [element("li", { className: "hint" }, ifEmpty)]));
}

function table(title, rows) {
  const cells = (tag, texts) => element("tr", {}, ...texts.map((text) => element(tag, { dir: "auto" }, text)));
  const line = ([name, { replies, accepted, edited, ignored, typing_saved }]) =>
    cells("td", [name || "Not named", `${replies}`, ...[accepted, edited, ignored, typing_saved].map((share) => `${Math.round(share)}%`)]);
  const heading = cells("th", [title, "Replies", "Accepted", "Edited", "Ignored", "Typing saved"]);
  return element("table", { ariaLabel: `By ${title.toLowerCase()}` }, heading, ...rows.map(line));
}

/** `writeAnswer` opens the form for an approved answer. */
export function setUpLead({ onChange, writeAnswer }) {
  let [tab, latest] = ["phrases", 0];

  /** Each fetches its data, and resolves to the step that shows it. */
  const views = {
    async phrases() {
      const text = $("#phrase-old").value.trim();
      const rules = await asLead("phrases/rules");
      const phrases = await asLead("phrases", { text, count: SHOWN });
      return () => {
        fill("#rule-list", rules.toReversed().map(ruleCard), "None so far.");
        fill("#phrase-list", phrases.map(phraseCard), text ? "No reply holds those words." : "No wording is shared yet.");
        $("#phrase-note").textContent = phrases.length < SHOWN ? "" : `These are the commonest ${SHOWN}. Search to see others.`;
      };
    },
    async unshared() {
      const replies = await asLead("unshared");
      return () => fill("#unshared-list", replies.map(replyCard), "No sent reply is waiting.");
    },
    async stats() {
      const stats = await asLead("stats");
      const days = [["All", stats], ...Object.entries(stats.by_day).toReversed()];
      return () => {
        $("#by-agent").replaceChildren(table("Agent", Object.entries(stats.by_agent)));
        $("#by-day").replaceChildren(table("Day", days));
        fill("#unanswered-list", stats.unanswered.map(questionCard), "None so far.");
      };
    },
    async changes() {
      const changes = await asLead("changes");
      return () => fill("#change-list", changes.map(changeLine), "Nothing has been changed.");
    },
  };

  async function refresh() {
    const number = ++latest;
    for (const its of document.querySelectorAll("#lead [data-tab]")) {
      its.ariaPressed = its.dataset.tab === tab;
      $(`#lead-${its.dataset.tab}`).hidden = its.dataset.tab !== tab;
    }
    try {
      const show = await views[tab]();
      if (number === latest) show();
    } catch (error) {
      report(error.message);
    }
  }

  /** Resolves to whether the server made the change. */
  async function change(...request) {
    report("Saving…");
    try {
      report((await asLead("phrases/rules", ...request))?.summary ?? "Restored it.");
    } catch (error) {
      report(`That did not work: ${error.message}`);
      return false;
    }
    onChange();
    return true;
  }

  const retire = (old) => change({}, { old, new: null }).then(refresh);

  function startReplacing(text) {
    $("#phrase-old").value = $("#phrase-new").value = text;
    $("#phrase-new").focus();
  }

  const phraseCard = ({ text, customers, is_offered }) =>
    card(
      [draft(text)],
      `Customers: ${customers}${is_offered ? "" : " · not offered"}`,
      button("Edit", () => startReplacing(text)),
      button("Retire", () => retire(text)),
    );

  const ruleCard = (rule) =>
    card(
      [element("del", { dir: "auto" }, rule.old), rule.new && draft(rule.new)],
      rule.new ? "Replaced" : "Retired",
      button("Restore", () => change({ old: rule.old }, undefined, "DELETE").then(refresh)),
    );

  const replyCard = ({ question, reply, agent, time }) =>
    card(
      [element("b", { dir: "auto" }, question), draft(reply)],
      [agent, when(time)].filter(Boolean).join(" · "),
      button("Approve…", () => writeAnswer(question, reply)),
    );

  const questionCard = ({ question, count }) =>
    card([draft(question)], `Times asked: ${count}`, button("Write an answer…", () => writeAnswer(question, "")));

  const changeLine = (its) =>
    element("li", { dir: "auto" }, hint(when(its.time)), `${its.by} ${ACTIONS[its.action]} “${its.subject}”`, its.new && ` with “${its.new}”`);

  $("#open-lead").onclick = () => {
    report("");
    $("#lead").showModal();
    refresh();
  };
  for (const its of document.querySelectorAll("#lead [data-tab]")) {
    its.onclick = () => {
      tab = its.dataset.tab;
      report("");
      refresh();
    };
  }
  $("#phrase-form").onsubmit = async (event) => {
    event.preventDefault();
    const [old, wording] = [$("#phrase-old"), $("#phrase-new")];
    const action = event.submitter.value;
    report("");
    if (action === "replace" && (await change({}, { old: old.value, new: wording.value }))) [old.value, wording.value] = [wording.value, ""];
    if (action === "retire" && (await change({}, { old: old.value, new: null }))) old.value = "";
    refresh();
  };
  $("#phrase-new").onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    $("#phrase-form").requestSubmit($("#phrase-form [value=replace]"));
  };
  $("#answers").addEventListener("close", () => $("#lead").open && refresh());
}
