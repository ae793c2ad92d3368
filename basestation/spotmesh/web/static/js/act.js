// Making a change at the station, and showing the result at once.

import { ask, toast } from "./dialog.js";
import { station } from "./station.js";

function done(message) {
  toast(message);
  station.changes += 1;
  dispatchEvent(new Event("refresh"));
}

/** Run `change`, which gives null if the person backs out. True if it was made. */
export async function act(change, message) {
  try {
    if ((await change()) === null) return false;
    done(message);
    return true;
  } catch (error) {
    toast(error.message, "critical");
    return false;
  }
}

/** The same, for a change that needs a form's values. */
export async function askAndAct({ title, fields, action, message }, change) {
  if (await ask(title, fields, action, change)) done(message);
}
