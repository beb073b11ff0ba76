// Where live audio comes from. Each gives { stream, play, close }, and ends its track when done.

// The browser's filters are made for one voice. They would remove whoever is on the loudspeaker.
const UNTOUCHED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

const MICROPHONE_FAULTS = {
  NotAllowedError:
    "The microphone is blocked. Allow it for this site, from the icon beside the address, and try again.",
  NotFoundError: "No microphone was found. Connect one, or share a tab or open a file.",
  NotReadableError: "The microphone could not be opened. Another program may be using it.",
};

export async function microphone() {
  checkSecure();
  const stream = await navigator.mediaDevices.getUserMedia({ audio: UNTOUCHED }).catch((error) => {
    throw new Error(MICROPHONE_FAULTS[error.name] ?? `The microphone failed: ${error.message}`);
  });
  return captured(stream);
}

export async function tab() {
  checkSecure();
  if (!navigator.mediaDevices.getDisplayMedia) throw new Error("This browser cannot share a tab.");
  const wanted = { video: true, audio: UNTOUCHED };
  const stream = await navigator.mediaDevices.getDisplayMedia(wanted).catch((error) => {
    throw new Error(error.name === "NotAllowedError" ? "Nothing was shared." : error.message);
  });
  const source = captured(stream);
  if (stream.getAudioTracks().length) return source;
  source.close();
  throw new Error("That share has no sound. In Chrome or Edge, pick a tab and turn on its audio.");
}

export async function example() {
  checkSecure();
  const context = new AudioContext();
  const reply = await fetch(new URL("conversation.flac", import.meta.url));
  const buffer = await context.decodeAudioData(await reply.arrayBuffer());
  const player = new AudioBufferSourceNode(context, { buffer });
  const tap = player.connect(context.createMediaStreamDestination());
  player.connect(context.destination);
  return {
    stream: tap.stream,
    play(onEnded) {
      player.onended = onEnded;
      player.start();
    },
    close: () => context.state !== "closed" && context.close(),
  };
}

function captured(stream) {
  return {
    stream,
    play: (onEnded) => stream.getAudioTracks().forEach((track) => (track.onended = onEnded)),
    close: () => stream.getTracks().forEach((track) => track.stop()),
  };
}

function checkSecure() {
  if (!isSecureContext) {
    throw new Error("Browsers allow live audio only over HTTPS or on localhost. Files still work.");
  }
}
