// The page's HTTP requests. A key that the user types is held in memory only.

import { DiaristError } from "./diarist.js";

export const url = new URL("..", import.meta.url).href.replace(/\/$/, "");
let key = "";

export function useKey(typed) {
  key = typed.trim();
}

export async function health() {
  return (await request("GET", "/health")).json();
}

export async function token() {
  return key ? (await (await request("POST", "/v1/tokens")).json()).token : undefined;
}

export async function diarize(file, options, names, signal) {
  const form = new FormData();
  form.append("names", JSON.stringify(names));
  form.append("file", file);
  return (await request("POST", `/v1/diarize?${new URLSearchParams(options)}`, form, signal)).json();
}

export async function exported(result, format) {
  // JSON needs no service, so a conversation can be saved even when the connection is gone.
  if (format === "json") return new Blob([JSON.stringify(result, null, 2)]);
  return (await request("POST", `/v1/export?format=${format}`, JSON.stringify(result))).blob();
}

/** An empty stream with captions, which has the recogniser loaded. Resolves to its first event. */
export async function warmUp() {
  const secret = await token();
  const address = `${url.replace("http", "ws")}/v1/stream?captions=true`;
  const socket = new WebSocket(address, secret ? ["token", secret] : []);
  return new Promise((resolve) => {
    socket.onopen = () => socket.send('{"type":"end"}');
    socket.onmessage = ({ data }) => resolve(JSON.parse(data));
    socket.onclose = () => resolve({});
  });
}

async function request(method, path, body, signal) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const reply = await fetch(url + path, { method, headers, body, signal }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new DiaristError({ code: "unreachable", message: "The service cannot be reached." });
  });
  if (reply.ok) return reply;
  const proxys = { code: "unreachable", message: `The service answered HTTP ${reply.status}.` };
  throw new DiaristError(await reply.json().catch(() => proxys));
}
