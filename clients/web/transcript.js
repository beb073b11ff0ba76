// What is known of one conversation, under the names that the user has given its speakers.

export const EVENTS = ["turn_start", "turn_end", "progress", "revision", "caption", "summary"];

export class Transcript {
  #turns = new Map();
  #captions = new Map();
  #renamed = new Map();
  duration = 0;
  speaking = [];
  voiceprints = {};

  /** From the reply of POST /v1/diarize. */
  static of(result) {
    const transcript = new Transcript();
    result.turns.forEach((turn, index) => transcript.#turns.set(index + 1, turn));
    result.captions?.forEach((caption) => transcript.add(caption));
    transcript.add({ ...result, type: "summary" });
    return transcript;
  }

  add(event) {
    const { type, turn, speaker, start, end } = event;
    if (type === "turn_start" || type === "turn_end") this.#turns.set(turn, { speaker, start, end });
    if (type === "revision") for (const t of event.turns) this.#turns.get(t.turn).speaker = t.speaker;
    if (type === "caption") this.#captions.set(event.id, event);
    if (type === "progress") [this.duration, this.speaking] = [event.time, event.speaking];
    if (type === "summary") [this.duration, this.voiceprints] = [event.duration, event.voiceprints ?? {}];
  }

  rename(label, name) {
    this.#renamed.set(label, name);
  }

  nameOf(label) {
    return this.#renamed.get(label) ?? label;
  }

  /** In order of arrival. Labels that were given one name are one person. */
  speakers() {
    const people = new Map();
    for (const [id, { speaker, start, end = Math.max(start, this.duration) }] of this.#turns) {
      const name = this.nameOf(speaker);
      if (!people.has(name)) people.set(name, { name, labels: new Set(), turns: [], seconds: 0 });
      const person = people.get(name);
      person.labels.add(speaker);
      person.turns.push({ id, speaker: name, start, end });
      person.seconds += end - start;
    }
    return [...people.values()];
  }

  captions() {
    const said = [...this.#captions.values()].filter((caption) => caption.text);
    return said.map((caption) => {
      const label = this.#turns.get(caption.turn)?.speaker ?? caption.speaker;
      return { ...caption, speaker: this.nameOf(label) };
    });
  }

  /** As the service writes one, where a caption's `turn` counts `turns` from 1. */
  result() {
    const people = this.speakers();
    const turns = people.flatMap((person) => person.turns).sort((a, b) => a.start - b.start);
    const numbers = new Map(turns.map(({ id }, index) => [id, index + 1]));
    const finals = this.captions().filter((caption) => caption.final);
    return {
      duration: this.duration,
      turns: turns.map(({ speaker, start, end }) => ({ speaker, start, end })),
      speakers: people.map((person) => person.name),
      captions: finals.map((caption) => ({ ...caption, turn: numbers.get(caption.turn) ?? 0 })),
    };
  }
}
