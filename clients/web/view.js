// Draws a transcript. Nodes are kept between drawings, so focus and selection stay where they are.

export const $ = (id) => document.getElementById(id);

const COLOURS = 8; // as in style.css
const LEAST_SPAN_S = 30;
const PARAGRAPH_S = 25;
const colours = new Map();
let isFollowing = true; // the newest caption, until the reader scrolls back

$("captions").onscroll = ({ target }) => {
  isFollowing = target.scrollHeight - target.scrollTop - target.clientHeight < 40;
};

export function reset(follow) {
  isFollowing = follow;
  colours.clear();
  for (const id of ["speakers", "captions"]) $(id).replaceChildren();
}

export function draw(transcript, onRename) {
  const people = transcript.speakers();
  for (const { name, labels } of people) {
    const [label] = labels; // a renamed speaker keeps their colour
    const taken = new Set(people.map((person) => colours.get(person.name)));
    const free = [...Array(COLOURS).keys()].find((n) => !taken.has(n)) ?? colours.size % COLOURS;
    if (!colours.has(name)) colours.set(name, colours.get(label) ?? free);
  }
  drawSpeakers(transcript, people, onRename);
  drawCaptions(transcript.captions());
  $("export").disabled = !people.length;
}

export function drawVoices(names, onForget) {
  $("remembered").hidden = !names.length;
  sync($("voices"), "voice", names, String, (node, name) => {
    setText(node, "span", name);
    const button = node.querySelector("button");
    button.ariaLabel = `Forget ${name}`;
    button.onclick = () => onForget(name);
  });
}

export function notify(message, kind = "info") {
  $("notice").textContent = message ? message[0].toUpperCase() + message.slice(1) : "";
  $("notice").dataset.kind = kind;
}

function drawSpeakers(transcript, people, onRename) {
  const span = Math.max(LEAST_SPAN_S, transcript.duration);
  const total = people.reduce((sum, person) => sum + person.seconds, 0) || 1;
  const speaking = transcript.speaking.map((label) => transcript.nameOf(label));
  sync($("speakers"), "speaker", people, (person) => person.name, (node, person) => {
    node.dataset.colour = colours.get(person.name);
    node.classList.toggle("speaking", speaking.includes(person.name));
    setText(node, ".name", person.name);
    setText(node, ".share", `${Math.round((100 * person.seconds) / total)}%`);
    setText(node, ".talk", clock(person.seconds));
    const button = node.querySelector("button");
    button.ariaLabel = `Rename or remember ${person.name}`;
    button.onclick = () => onRename(person);
    const bars = person.turns.map(({ start, end }) => `M${start} 0H${end}V1H${start}Z`);
    node.querySelector("svg").setAttribute("viewBox", `0 0 ${span} 1`);
    node.querySelector("path").setAttribute("d", bars.join(""));
  });
  [...$("axis").children].forEach((mark, n) => (mark.textContent = clock((span * n) / 2)));
  $("clock").textContent = clock(transcript.duration);
}

function drawCaptions(captions) {
  const list = $("captions");
  sync(list, "paragraph", paragraphs(captions), ([first]) => first.id, (node, parts) => {
    node.dataset.colour = colours.get(parts[0].speaker) ?? 0;
    setText(node, "time", clock(parts[0].start));
    setText(node, ".name", parts[0].speaker);
    sync(node.querySelector(".text"), "caption", parts, (part) => part.id, (span, caption) => {
      span.classList.toggle("interim", !caption.final);
      span.ariaHidden = !caption.final; // a screen reader would repeat every draft
      span.lang = caption.language;
      if (span.textContent !== `${caption.text} `) span.textContent = `${caption.text} `;
    });
  });
  if (isFollowing) list.scrollTop = list.scrollHeight;
}

function paragraphs(captions) {
  const runs = [];
  for (const caption of captions.toSorted((a, b) => a.id - b.id)) {
    const run = runs.at(-1);
    const goesOn = run?.[0].speaker === caption.speaker && caption.start - run[0].start < PARAGRAPH_S;
    if (goesOn) run.push(caption);
    else runs.push([caption]);
  }
  return runs;
}

/** Gives `list` a copy of a template for each item, in order. */
function sync(list, template, items, keyOf, update) {
  const nodes = new Map([...list.children].map((node) => [node.dataset.key, node]));
  const wanted = new Set(items.map((item) => String(keyOf(item))));
  for (const [key, node] of nodes) if (!wanted.has(key)) node.remove();
  let next = list.firstElementChild;
  items.forEach((item, index) => {
    const key = String(keyOf(item));
    const node = nodes.get(key) ?? $(template).content.firstElementChild.cloneNode(true);
    if (node === next) next = node.nextElementSibling;
    else list.insertBefore(node, next).dataset.key = key;
    update(node, item, index);
  });
}

function setText(node, selector, text) {
  const part = node.querySelector(selector);
  if (part.textContent !== text) part.textContent = text;
}

function clock(seconds) {
  return new Date(1000 * seconds).toISOString().slice(11, 19).replace(/^(00:)?0?/, "");
}
