// Keeps what the server has learnt in step with the sent turns on the page.

import { insist } from "./api.js";
import { notify } from "./dom.js";
import { ownName } from "./identity.js";
import { conversation, newId, save, state } from "./state.js";

let isPosting = false;

/**
 * Gives each sent turn that is new since `before` as feedback, and takes back each that is gone.
 * An edited turn is both. Leaving a conversation, or coming back to it, changes nothing.
 */
export function reportChanges(before) {
  const { turns, id, learns } = state.work;
  if (id !== before.id) return;
  const isIn = (others) => (turn) =>
    others.some((other) => other.sent?.key === turn.sent.key && other.content === turn.content);
  for (const turn of before.turns) {
    if (turn.sent && !isIn(turns)(turn)) takeBack(turn.sent.key);
  }
  for (const [place, turn] of turns.entries()) {
    if (turn.sent && !isIn(before.turns)(turn) && learns && place) give(turn, turns.slice(0, place));
  }
  save();
  post();
}

function give({ content, sent: { key, offered, completed } }, turns) {
  const id = (state.learnt[key] = newId());
  state.outbox.push({ ...conversation(turns), conversation: state.work.id, agent: ownName(), sent: content, offered, completed, id });
}

/** One that is still waiting may have arrived all the same, so the server is told in any case. */
function takeBack(key) {
  const id = state.learnt[key];
  delete state.learnt[key];
  if (id) state.outbox = [...state.outbox.filter((item) => item.id !== id), { takesBack: id }];
}

/** Each leaves the outbox only once the server has it on disk. */
export async function post() {
  if (isPosting) return;
  isPosting = true;
  while (state.outbox.length) {
    const [item] = state.outbox;
    const isWanted = () => state.outbox.includes(item);
    const request = item.takesBack
      ? insist(`feedback?id=${item.takesBack}`, undefined, { method: "DELETE" })
      : insist("feedback", item, { isWanted });
    await request.catch(({ status, message }) => {
      if (status !== 404) notify(`The reply was not ${item.takesBack ? "taken back" : "learnt"}. ${message}`);
    });
    state.outbox = state.outbox.filter((other) => other !== item);
    save();
  }
  isPosting = false;
}
