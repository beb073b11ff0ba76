// Live speaker labels and captions for any MediaStream. This file depends on nothing.
//
//   const live = new Diarist({ url: "https://diarist.example.com", options: { captions: true } });
//   live.on("caption", ({ speaker, text }) => console.log(speaker, text));
//   await live.start(mediaStream);
//   const summary = await live.stop();

const BLOCK_S = 0.05;
const PASSING = ["unreachable", "restarting", "unavailable", "full", "idle", "replaced"];
const FIRST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 3000;
// Every hop brings an event, so a connection that is this quiet is dead, whatever it says.
const DEAD_MS = 10_000;
const LAST_WORDS_MS = 30_000; // after the end, only captions are still to come

// It is text so that it survives bundlers and can be loaded from any origin.
const WORKLET = `
registerProcessor("diarist-pcm", class extends AudioWorkletProcessor {
  block = new Int16Array(Math.round(sampleRate * ${BLOCK_S}));
  filled = 0;
  constructor() {
    super();
    this.port.onmessage = () => { this.flush(); this.port.postMessage(null); };
  }
  flush() {
    this.port.postMessage(this.block.slice(0, this.filled));
    this.filled = 0;
  }
  process([[samples = new Float32Array(128)]]) {
    for (const sample of samples) {
      this.block[this.filled++] = Math.round(32767 * Math.max(-1, Math.min(1, sample)));
      if (this.filled === this.block.length) this.flush();
    }
    return true;
  }
});`;

/** `code` is the service's, or `unreachable`. */
export class DiaristError extends Error {
  constructor({ code, message }) {
    super(message);
    this.name = "DiaristError";
    this.code = code;
  }
}

/**
 * One stream. It dispatches each of the service's events under its `type`, and two of its own:
 * `status` (connecting, live, reconnecting, finishing or closed) and `level` (a peak from 0 to 1).
 */
export class Diarist extends EventTarget {
  #settings;
  #query;
  #context;
  #node;
  #socket;
  #isLive = false;
  #audio = []; // blocks that the service has not yet called safe
  #offset = 0; // of the first of them, in bytes
  #isComplete = false;
  #seq = 0;
  #captions = new Map(); // the speaker of each final one
  #hasBegun = false;
  #lostAt = null;
  #timer;
  #ready = deferred();
  #summary = deferred();
  #stopping;
  status = "new";

  /**
   * @param {object} [settings]
   * @param {string} [settings.url] The service. By default, this page's origin.
   * @param {string | (() => string | Promise<string>)} [settings.token] From POST /v1/tokens.
   *   Give a function, so that a stream can still be resumed after its first token has expired.
   * @param {object} [settings.options] The options of /v1/stream, such as `captions`.
   * @param {Record<string, string>} [settings.names] A voiceprint for each name.
   * @param {number} [settings.patience] Seconds for which a lost connection is tried again.
   */
  constructor({ url = location.origin, token, options = {}, names = {}, patience = 120 } = {}) {
    super();
    this.#settings = { url, token, names, patience };
    this.#query = { ...options, encoding: "s16le", channels: 1, resumable: true };
  }

  /** Like addEventListener, but the listener gets the event's fields. */
  on(type, listener) {
    this.addEventListener(type, (event) => listener(event.detail));
    return this;
  }

  /** Call it from a click, or the browser may not let audio run. Resolves to `ready`. */
  async start(mediaStream) {
    if (this.status !== "new") throw new Error("A Diarist is one stream; make another.");
    if (!mediaStream.getAudioTracks().length) throw new Error("The MediaStream has no audio.");
    this.#setStatus("connecting");
    try {
      await this.#record(mediaStream);
      this.#connect();
    } catch (error) {
      this.#fail({ code: "no_audio", message: error.message });
    }
    return this.#ready.promise;
  }

  /** Resolves to `summary`, once the last words have come. The MediaStream is left running. */
  stop() {
    this.#stopping ??= this.#finish();
    return this.#stopping;
  }

  /** Resolves to the voiceprint of a speaker, while the stream is live. */
  async voiceprint(speaker) {
    if (!this.#isLive || this.#isComplete) throw new Error("The stream is not live.");
    const { promise, resolve, reject } = deferred();
    const done = new AbortController();
    const listen = (type, listener) => this.addEventListener(type, listener, done);
    listen("status", () => reject(new Error("The stream was interrupted; try again.")));
    listen("voiceprint", ({ detail }) => {
      if (detail.speaker !== speaker) return;
      if (detail.voiceprint) resolve(detail.voiceprint);
      else reject(new DiaristError({ code: "bad_voiceprint", message: detail.message }));
    });
    this.#send({ type: "voiceprint", speaker });
    return promise.finally(() => done.abort());
  }

  async #record(mediaStream) {
    const context = (this.#context = new AudioContext());
    this.#query.sample_rate = context.sampleRate;
    const script = URL.createObjectURL(new Blob([WORKLET], { type: "text/javascript" }));
    await context.audioWorklet.addModule(script).finally(() => URL.revokeObjectURL(script));
    const mono = { channelCount: 1, channelCountMode: "explicit" };
    this.#node = new AudioWorkletNode(context, "diarist-pcm", mono);
    this.#node.port.onmessage = ({ data }) => (data ? this.#onBlock(data) : this.#onLastBlock());
    // A source takes one track only. The node's output is silent, and just keeps it running.
    for (const track of mediaStream.getAudioTracks()) {
      context.createMediaStreamSource(new MediaStream([track])).connect(this.#node);
    }
    this.#node.connect(context.destination);
    context.resume();
  }

  #onBlock(samples) {
    if (this.#isComplete || this.status === "closed") return;
    this.#audio.push(new Uint8Array(samples.buffer));
    if (this.#isLive) this.#socket.send(samples);
    const peak = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
    this.#emit("level", { level: peak / 32768 });
  }

  #onLastBlock() {
    if (this.#isComplete || this.status === "closed") return;
    this.#isComplete = true;
    if (this.#isLive) this.#end();
  }

  async #finish() {
    if (this.status === "new") throw new Error("The stream was never started.");
    if (this.#node && this.#context.state === "running") this.#node.port.postMessage("flush");
    else this.#onLastBlock();
    return this.#summary.promise;
  }

  #end() {
    this.#watch();
    this.#send({ type: "end" });
    this.#setStatus("finishing");
  }

  async #connect() {
    const { url, token } = this.#settings;
    let socket;
    try {
      const address = new URL(`${String(url).replace(/\/$/, "")}/v1/stream`, location.href);
      address.protocol = address.protocol.replace("http", "ws");
      address.search = new URLSearchParams(Object.entries(this.#query).filter(([, v]) => v != null));
      const secret = typeof token === "function" ? await token() : token;
      socket = this.#socket = new WebSocket(address, secret ? ["token", secret] : []);
    } catch (error) {
      this.#lose({ code: error.code === "unauthorized" ? error.code : "unreachable", message: error.message });
      return;
    }
    socket.onmessage = ({ data }) => this.#onEvent(JSON.parse(data));
    socket.onclose = () => {
      const message = this.#hasBegun
        ? "The connection to the service was lost."
        : "The service cannot be reached, or it refused this page's token or origin.";
      this.#lose({ code: "unreachable", message });
    };
    if (this.#hasBegun) this.#watch();
  }

  #onEvent(event) {
    if (event.type === "error") return this.#lose(event);
    if (event.type === "ready" && (event.offset ?? this.#offset) !== this.#offset) {
      const message = `The service wants audio from byte ${event.offset}, not ${this.#offset}.`;
      return this.#fail({ code: "not_resumable", message });
    }
    if (event.type === "ready") this.#onReady(event);
    if (event.type === "checkpoint") this.#onCheckpoint(event);
    this.#watch();
    if (this.#isNew(event)) this.#emit(event.type, event);
    if (event.type === "summary") {
      this.#close();
      this.#summary.resolve(event);
    }
  }

  #onReady(ready) {
    const { names } = this.#settings;
    if (!this.#query.resume) {
      // Before its first checkpoint, a stream is resumed by sending all of it again.
      for (const option of ["segmenter", "voices", "latency"]) this.#query[option] = ready[option];
      if (ready.offset != null) this.#query.replaces = ready.stream_id;
      if (Object.keys(names).length) this.#send({ type: "names", names });
    }
    for (const block of this.#audio) this.#socket.send(block);
    this.#isLive = true;
    this.#lostAt = null;
    if (this.#isComplete) this.#end();
    else this.#setStatus("live");
    this.#ready.resolve(ready);
  }

  #onCheckpoint({ token, offset }) {
    this.#query = { resume: token };
    while (this.#offset < offset) {
      const block = this.#audio.shift();
      const safe = Math.min(block.length, offset - this.#offset);
      if (safe < block.length) this.#audio.unshift(block.subarray(safe));
      this.#offset += safe;
    }
  }

  #isNew(event) {
    let isNew = event.type !== "checkpoint";
    if (event.type === "ready") {
      [isNew, this.#hasBegun] = [!this.#hasBegun, true];
    } else if (event.seq) {
      [isNew, this.#seq] = [event.seq > this.#seq, Math.max(event.seq, this.#seq)];
    } else if (event.type === "caption") {
      const told = this.#captions.get(event.id);
      isNew = event.final ? told !== event.speaker : told === undefined;
      if (event.final) this.#captions.set(event.id, event.speaker);
    }
    return isNew;
  }

  #watch() {
    clearTimeout(this.#timer);
    const silence = { code: "unreachable", message: "The service has stopped answering." };
    this.#timer = setTimeout(() => this.#lose(silence), this.#isComplete ? LAST_WORDS_MS : DEAD_MS);
  }

  #lose(error) {
    this.#lostAt ??= performance.now();
    const lostMs = performance.now() - this.#lostAt;
    const mayPass = this.#hasBegun && PASSING.includes(error.code);
    if (!mayPass || lostMs >= 1000 * this.#settings.patience) return this.#fail(error);
    this.#hangUp(4000); // 1000 would have the service delete its checkpoints
    this.#setStatus("reconnecting");
    // At random, so that a dead replica's clients do not all come back at once.
    const waitMs = (0.5 + Math.random() / 2) * Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS + lostMs);
    this.#timer = setTimeout(() => this.#connect(), waitMs);
  }

  #fail({ code, message }) {
    this.#emit("error", { type: "error", code, message });
    this.#close();
    for (const { reject } of [this.#ready, this.#summary]) reject(new DiaristError({ code, message }));
  }

  #close() {
    this.#hangUp(1000);
    this.#audio = [];
    this.#context?.close();
    this.#setStatus("closed");
  }

  #hangUp(code) {
    clearTimeout(this.#timer);
    this.#isLive = false;
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close(code);
  }

  #send(frame) {
    this.#socket.send(JSON.stringify(frame));
  }

  #setStatus(status) {
    if (status !== this.status) this.#emit("status", { status: (this.status = status) });
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

function deferred() {
  const ends = {};
  const promise = new Promise((resolve, reject) => Object.assign(ends, { resolve, reject }));
  promise.catch(() => {}); // the `error` event has told of it
  return { promise, ...ends };
}
