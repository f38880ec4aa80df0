// Who is at the page: their name, and the admin key once the server has asked for it.

import { call } from "./api.js";
import { $ } from "./dom.js";

const NAME = "reply-desk name";
const boxes = [$("#name"), $("#sign-in-name")];
let adminKey = ""; // never saved, so a reload signs the lead out

export const ownName = () => boxes[0].value.trim();

for (const box of boxes) {
  box.value = localStorage.getItem(NAME) ?? "";
  box.oninput = () => {
    for (const other of boxes) if (other !== box) other.value = box.value;
    localStorage.setItem(NAME, box.value);
  };
}

/** Resolves to whether a key was given. */
function signIn() {
  const dialog = $("#sign-in");
  $("#sign-in [role=status]").textContent = adminKey ? "That key is wrong." : "";
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      adminKey = dialog.returnValue ? $("#admin-key").value.trim() : "";
      $("#admin-key").value = "";
      resolve(Boolean(adminKey));
    };
  });
}
$("#sign-in [type=button]").onclick = () => $("#sign-in").close("");

/** Calls one of the lead's routes, and asks for the admin key if that is needed. */
export async function asLead(route, query = {}, body = undefined, method = undefined) {
  const bytes = String.fromCharCode(...new TextEncoder().encode(adminKey));
  const headers = adminKey ? { Authorization: `Bearer ${bytes}` } : {};
  try {
    return await call(`${route}?${new URLSearchParams({ ...query, by: ownName() })}`, body, method, headers);
  } catch (error) {
    if (![401, 403].includes(error.status) || !(await signIn())) throw error;
    return asLead(route, query, body, method);
  }
}
