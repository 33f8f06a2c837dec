// Calls to the server that served the page.

const TOKEN_KEY = 'freshet-token';
const TIMEOUT_MS = 15000;

export class CallError extends Error {
  /**
   * @param {string} code gRPC's name for it.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export const hasCode = (error, code) => error instanceof CallError && error.code === code;

/**
 * What to tell the user about a call that failed. Any other error is a bug, and is thrown again.
 * @param {unknown} error
 */
export function messageOf(error) {
  if (error instanceof CallError) return error.message;
  throw error;
}

/** @param {string} token */
export const setToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);
export const getToken = () => sessionStorage.getItem(TOKEN_KEY);

/**
 * Throws a CallError, which is UNAVAILABLE if no answer of Freshet's came back.
 * @template {keyof Responses} Name
 * @param {Name} name
 * @param {object} request
 * @returns {Promise<Responses[Name]>}
 */
export async function call(name, request) {
  const token = getToken();
  let response;
  let body;
  try {
    response = await fetch(`v1/${name}`, {
      method: 'POST',
      headers:
        {'Content-Type': 'application/json', ...(token && {Authorization: `Bearer ${token}`})},
      body: JSON.stringify(request),
      signal: /** @type {any} */ (AbortSignal).timeout(TIMEOUT_MS),
    });
    body = await response.json();
  } catch {
    throw new CallError('UNAVAILABLE', 'The server is not answering.');
  }
  if (!response.ok) throw new CallError(body.code, body.message);
  return body;
}
