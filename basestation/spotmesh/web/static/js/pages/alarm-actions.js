// What the operator can do about an alarm, and the record of what was done.

import { act, askAndAct } from "../act.js";
import { acknowledgeButton } from "../alarm-parts.js";
import { post } from "../api.js";
import { h } from "../dom.js";
import { capital, dateTime, localTimes } from "../format.js";
import { icon } from "../icons.js";
import { field } from "../widgets.js";

const LENGTHS = { "1h": "1 hour", "4h": "4 hours", "12h": "12 hours", "1d": "1 day", "7d": "7 days" };

/** Each has a key, so that a button never takes on another's meaning while it is being pressed. */
export function actions(alarm) {
  const real = () => act(() => post(`alarms/${alarm.id}/mark`, { verdict: "real" }), "Marked as real");
  return [
    acknowledgeButton(alarm, "primary"),
    !alarm.cleared &&
      h("button", { key: "silence", onclick: () => silence(alarm) }, icon("silence"), "Silence"),
    alarm.kind !== "fault" && [
      h("button", { key: "real", "aria-pressed": alarm.verdict === "real", onclick: real }, "Mark real"),
      h(
        "button",
        { key: "false", "aria-pressed": alarm.verdict === "false", onclick: () => markFalse(alarm) },
        "Mark false",
      ),
    ],
  ];
}

function markFalse({ id, kind, cleared }) {
  const learns = !cleared && kind !== "rule";
  const effect = learns
    ? "The alarm clears, and the present level at its sites becomes normal."
    : "This goes on the alarm's record.";
  const form = {
    title: "Mark as a false alarm?",
    fields: h("p", {}, effect),
    action: "Mark false",
    message: "Marked as false",
  };
  return askAndAct(form, () => post(`alarms/${id}/mark`, { verdict: "false" }));
}

function silence({ id, sites }) {
  const scope = sites.length ? "this kind of alarm at these sites" : "any fault, here or at any site";
  const lengths = Object.entries(LENGTHS).map(([value, label]) => h("option", { value }, label));
  const fields = [
    h("p.muted", {}, `Nobody is notified of ${scope}. The console still shows it.`),
    h("label", {}, "For", h("select", { name: "duration" }, lengths)),
    field("Reason", { name: "reason", maxlength: 200, placeholder: "Flushing the main" }),
  ];
  const form = { title: "Silence notifications", fields, action: "Silence", message: "Silenced" };
  return askAndAct(form, (values) => post(`alarms/${id}/silence`, values));
}

export function noteForm(id) {
  const text = h("input", {
    required: true,
    maxlength: 2000,
    placeholder: "What did you find?",
    "aria-label": "Note",
  });
  async function onsubmit(event) {
    event.preventDefault();
    if (await act(() => post(`alarms/${id}/notes`, { text: text.value }), "Note added")) text.value = "";
  }
  return h("form.note.write", { onsubmit }, text, h("button", {}, "Add note"));
}

export function history({ history }) {
  return history.map(({ time, who, action, text }) =>
    h(
      "li",
      {},
      h("div", {}, h("b", {}, capital(action)), who && h("span.muted", {}, ` by ${who}`)),
      text && h("p", {}, localTimes(text)),
      h("time.muted", {}, dateTime(time)),
    ),
  );
}
