// Asking for a few values, and saying how a change went.

import { byId, h } from "./dom.js";

/** A modal form. `submit` gets its values; an error it throws is shown in the form. True once submitted. */
export function ask(title, fields, action, submit) {
  const problem = h("p.error", { role: "alert" });
  const confirm = h("button.primary", {}, action);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const parts = [h("h2", {}, title), fields, problem, h("footer", {}, cancel, confirm)];
  const dialog = h("dialog", { "aria-label": title }, h("form.stack", { onsubmit }, parts));

  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      if ((await submit(Object.fromEntries(new FormData(event.target)))) !== null) dialog.close("done");
    } catch (error) {
      problem.textContent = error.message;
    }
    confirm.disabled = false;
  }

  return answerOf(dialog);
}

async function answerOf(dialog) {
  document.body.append(dialog);
  dialog.showModal();
  await new Promise((closed) => (dialog.onclose = closed));
  dialog.remove();
  return dialog.returnValue === "done";
}

let fading;

export function toast(message, tone = "calm") {
  Object.assign(byId("toast"), { textContent: message, className: `toast ${tone}` });
  clearTimeout(fading);
  fading = setTimeout(() => byId("toast").replaceChildren(), tone === "calm" ? 3000 : 10e3);
}
