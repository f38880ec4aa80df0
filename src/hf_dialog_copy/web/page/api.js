/** The server understood the request and will not do it, so asking again is no use. */
export class Refusal extends Error {}

const PATIENCE = 30_000;

export async function call(path, body, method = body ? "POST" : "GET", headers = {}) {
  // An address that came with a name and password cannot be fetched from.
  const response = await fetch(new URL(`v1/${path}`, location.origin + location.pathname), {
    method,
    headers: { "Content-Type": "application/json", ...headers },
    body: body && JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value),
    signal: AbortSignal.timeout(PATIENCE),
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const { detail } = await response.json();
  const mayPass = response.status === 429 || response.status > 500;
  throw Object.assign(new (mayPass ? Error : Refusal)(detail), { status: response.status });
}

/** Tries until it is answered or refused, or `isWanted` says that it no longer matters. */
export async function insist(path, body, { method, isWanted = () => true, onWait = () => {} } = {}) {
  for (let pause = 300; isWanted(); pause = Math.min(2 * pause, 3000)) {
    try {
      return await call(path, body, method);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      if (isWanted()) onWait();
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}
