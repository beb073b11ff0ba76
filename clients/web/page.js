// What the page's controls do.

import { Diarist } from "./diarist.js";
import * as service from "./service.js";
import * as sources from "./sources.js";
import { EVENTS, Transcript } from "./transcript.js";
import { $, draw, drawVoices, notify, reset } from "./view.js";
import * as voices from "./voices.js";

const STATUSES = {
  idle: "Ready",
  connecting: "Connecting",
  live: "Listening",
  reconnecting: "Reconnecting",
  finishing: "Finishing",
  working: "Reading the file",
  closed: "Finished",
  failed: "Stopped",
};
const LANGUAGES = "ar cs da de el en es fi fr he hi hu id it ja ko nl no pl pt ro ru sv th tr uk vi zh";

let transcript = new Transcript();
let live = null;
let stop = null; // ends whatever is under way
let advice = "";
let isDrawDue = false;

function redraw() {
  if (isDrawDue) return;
  isDrawDue = true;
  requestAnimationFrame(() => {
    isDrawDue = false;
    draw(transcript, askName);
  });
}

function setStatus(status) {
  const wasBusy = !$("stop").hidden;
  const isBusy = !["idle", "closed", "failed"].includes(status);
  const hadFocus = document.activeElement.closest(".sources");
  document.body.dataset.status = status;
  $("status").textContent = STATUSES[status];
  for (const id of ["microphone", "tab", "open", "example"]) $(id).hidden = isBusy;
  $("stop").hidden = !isBusy;
  $("language").disabled = isBusy;
  if (hadFocus && wasBusy !== isBusy) $(isBusy ? "stop" : "microphone").focus();
  if (!isBusy) [stop, live, transcript.speaking, $("level").value] = [null, null, [], 0];
  redraw();
}

function options() {
  return { captions: true, voiceprints: true, language: $("language").value };
}

function show(fresh) {
  transcript = fresh;
  reset(!fresh.duration);
  redraw();
}

function complain(error) {
  const remedy = error.code === "bad_voiceprint" ? ". You can forget a voice below." : "";
  notify(error.message + remedy, "error");
}

async function listen(open) {
  let source;
  try {
    source = await open();
  } catch (error) {
    return complain(error);
  }
  if (stop) return source.close(); // a second click came while the first was being allowed
  notify(advice);
  const { url, token } = service;
  const stream = (live = new Diarist({ url, token, options: options(), names: voices.all() }));
  let failure = null;
  stop = () => stream.stop().catch(() => {}) && source.close();
  for (const type of EVENTS) stream.on(type, (event) => (transcript.add(event), redraw()));
  stream.on("ready", (ready) => {
    show(new Transcript());
    notify((advice = ready.advice ?? ""));
    source.play(() => stop?.());
  });
  stream.on("summary", (summary) => summary.advice && notify(summary.advice, "warning"));
  stream.on("level", ({ level }) => ($("level").value = Math.max(0, 1 + Math.log10(level) / 3)));
  stream.on("error", (error) => complain((failure = error)));
  stream.on("status", ({ status }) => {
    if (status === "reconnecting") {
      notify("The connection was lost. Keep talking: the audio is kept until it is back.", "warning");
    } else if (!failure && document.body.dataset.status === "reconnecting") {
      notify(advice);
    }
    if (status === "closed") source.close();
    setStatus(failure ? "failed" : status);
  });
  await stream.start(source.stream).catch(() => {}); // the `error` event has shown it
}

async function read(file) {
  if (stop) return notify("Stop first, and then open the file.", "warning");
  const request = new AbortController();
  stop = () => request.abort();
  setStatus("working");
  notify(`Reading ${file.name}. An hour of speech takes a few minutes.`);
  try {
    const result = await service.diarize(file, options(), voices.all(), request.signal);
    show(Transcript.of(result));
    notify(result.advice ?? (result.turns.length ? "" : "Nobody speaks in this file."));
    setStatus("closed");
  } catch (error) {
    if (request.signal.aborted) notify("");
    else complain(error);
    setStatus("failed");
  }
}

function askName({ name, labels }) {
  $("name").value = name;
  $("remember").checked = false;
  $("naming-fault").textContent = "";
  $("naming").showModal();
  $("name").select();
  $("naming-form").onsubmit = async (event) => {
    event.preventDefault();
    const chosen = $("name").value.trim();
    try {
      if ($("remember").checked) await remember(chosen, [...labels][0]);
    } catch (error) {
      $("naming-fault").textContent = `Not remembered: ${error.message}.`;
      return;
    }
    for (const label of labels) transcript.rename(label, chosen);
    $("naming").close();
    draw(transcript, askName);
    [...$("speakers").children].find((n) => n.dataset.key === chosen)?.querySelector("button").focus();
  };
}

async function remember(name, label) {
  if (/^S\d+$/.test(name)) throw new Error("give this person a name first");
  const made = Object.hasOwn(transcript.voiceprints, label) && transcript.voiceprints[label];
  const voiceprint = live ? await live.voiceprint(label) : made;
  if (!voiceprint) throw new Error("it takes about five seconds of this voice on its own");
  voices.remember(name, voiceprint);
  listVoices();
}

function listVoices() {
  drawVoices(Object.keys(voices.all()), (name) => (voices.forget(name), listVoices()));
}

async function save() {
  const format = $("format").value;
  try {
    const href = URL.createObjectURL(await service.exported(transcript.result(), format));
    const download = `conversation.${format === "text" ? "txt" : format}`;
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    notify(`${error.message} JSON can be saved without it.`, "error");
  }
}

async function warmUp() {
  const loading = "Loading the speech recogniser. The first time, the service downloads it.";
  const slow = setTimeout(() => $("notice").textContent || notify(loading), 1000);
  const ready = await service.warmUp().finally(() => clearTimeout(slow));
  advice = ready.advice ?? "";
  if ([loading, ""].includes($("notice").textContent)) notify(advice);
}

for (const source of ["microphone", "tab", "example"]) $(source).onclick = () => listen(sources[source]);
$("stop").onclick = () => stop?.();
$("open").onclick = () => $("file").click();
$("file").onchange = ({ target }) => (target.files[0] && read(target.files[0]), (target.value = ""));
$("export").onclick = save;
$("cancel").onclick = () => $("naming").close();
$("key-form").onsubmit = (event) => {
  event.preventDefault();
  service.useKey($("key").value);
  service.token().then(() => (($("key-form").hidden = true), notify(""), warmUp()), complain);
};
document.ondragover = (event) => (event.preventDefault(), document.body.classList.add("dropping"));
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  if (event.dataTransfer.files[0]) read(event.dataTransfer.files[0]);
};
window.onbeforeunload = (event) => void (live && event.preventDefault());

const languages = new Intl.DisplayNames("en", { type: "language" });
const choices = LANGUAGES.split(" ").map((code) => new Option(languages.of(code), code));
$("language").append(...choices.sort((a, b) => a.text.localeCompare(b.text)));
listVoices();
setStatus("idle");
service.health().then(({ needs_key }) => (needs_key ? ($("key-form").hidden = false) : warmUp()), complain);
