// Requests to the orchestrator.

import { key, signOut } from "./session.js";

class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether another try could go better. */
  get mayPass() {
    return !this.status || this.status >= 500;
  }
}

/** Resolves with the reply, whatever its status. */
export async function send(path, { as = key(), headers, ...options } = {}) {
  headers = { ...headers, Authorization: `Bearer ${as}` };
  const reply = await fetch(path, { ...options, headers }).catch(unanswered);
  if (reply.status === 401 && as === key()) signOut((await errorIn(reply.clone())).message);
  return reply;
}

/** One of the console's own routes. Throws ApiError unless it succeeds. */
export async function request(path, options) {
  const reply = await send(`console/api/${path}`, options);
  if (!reply.ok) throw await errorIn(reply);
  return reply;
}

export async function read(path, options) {
  return (await request(path, options)).json().catch(unanswered);
}

function unanswered(error) {
  throw error.name === "AbortError" ? error : new ApiError("toolq doesn't answer.");
}

async function errorIn(reply) {
  const body = await reply.json().catch(() => null);
  return new ApiError(body?.error?.message ?? `toolq answered ${reply.status}.`, reply.status);
}
