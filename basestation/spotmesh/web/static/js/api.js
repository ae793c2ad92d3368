// Calls to the station's JSON API.

import { h } from "./dom.js";
import { ask } from "./dialog.js";
import { query } from "./route.js";

const PATIENCE = 20e3;

/** The station answered, and said no. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The station did not answer. Only after a change is the message shown; otherwise the banner says it. */
export class Unreachable extends Error {
  message = "The station did not answer, so this may not have been saved.";
}

function unreachable() {
  throw new Unreachable();
}

const request = (path, options) =>
  fetch(path, { ...options, signal: AbortSignal.timeout(PATIENCE) }).catch(unreachable);

async function call(path, options) {
  const response = await request(path, options);
  if (response.ok) return response.json().catch(unreachable);
  const { error } = await response.json().catch(() => ({}));
  throw new Refusal(response.status, error ?? `The station answered ${response.status}.`);
}

export const get = (path, parameters = {}) => call(`api/${path}${query(parameters)}`);

/** Write, asking the person to sign in first where the station wants that. Null if they decline. */
export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const send = () => call(`api/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  try {
    return await send();
  } catch (error) {
    if (error.status !== 401) throw error;
    return (await signIn()) ? send() : null;
  }
}

function signIn() {
  const fields = [
    h(
      "p.muted",
      {},
      "Changes need the station's token. Print it with ",
      h("code", {}, "spotmesh token DIR"),
      ".",
    ),
    h("label", {}, "Token", h("input", { name: "token", type: "password", required: true })),
  ];
  return ask("Sign in", fields, "Sign in", async (values) => {
    const response = await request("signin", { method: "POST", body: new URLSearchParams(values) });
    if (response.status === 429) throw new Error("Too many tries. Wait a minute.");
    if (!response.ok) throw new Error("That is not this station's token.");
  });
}
