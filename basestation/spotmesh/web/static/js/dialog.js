// Asking for a few values, and saying how a change went.

import { byId, h } from "./dom.js";

/** A modal form. `submit` gets its values; an error it throws is shown in the form. True once submitted. */
export function ask(title, fields, action, submit) {
  const problem = h("p.error", { role: "alert" });
  const confirm = h("button.primary", {}, action);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h(
    "form.stack",
    { onsubmit },
    h("h2", {}, title),
    fields,
    problem,
    h("footer", {}, cancel, confirm),
  );
  const dialog = h("dialog", { "aria-label": title }, form);

  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      if ((await submit(Object.fromEntries(new FormData(form)))) !== null) dialog.close("done");
    } catch (error) {
      problem.textContent = error.message;
    }
    confirm.disabled = false;
  }

  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}

let fading;

export function toast(message, tone = "calm") {
  Object.assign(byId("toast"), { textContent: message, className: `toast ${tone}` });
  clearTimeout(fading);
  fading = setTimeout(() => byId("toast").replaceChildren(), tone === "calm" ? 3000 : 10e3);
}
