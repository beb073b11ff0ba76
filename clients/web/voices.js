// Remembered voices. They stay in this browser.

const KEY = "diarist.voices.1";

export function all() {
  try {
    return JSON.parse(localStorage.getItem(KEY)) ?? {};
  } catch {
    return {}; // storage is blocked
  }
}

export function remember(name, voiceprint) {
  localStorage.setItem(KEY, JSON.stringify({ ...all(), [name]: voiceprint }));
}

export function forget(name) {
  const { [name]: _, ...others } = all();
  localStorage.setItem(KEY, JSON.stringify(others));
}
