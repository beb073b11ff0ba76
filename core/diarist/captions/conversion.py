"""Turns Whisper's published weights into CTranslate2's format, with NumPy alone.

The library's own converter needs PyTorch and Transformers, which are some gigabytes.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import WhisperSpec
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from diarist.arrays import Floats

SECONDS_PER_TIMESTAMP = 0.02


def convert(source: Path, target: Path) -> None:
    """From a folder as Transformers saves it, to one that faster-whisper loads. 8 bits a weight."""
    shape, generation = (
        json.loads((source / name).read_bytes())
        for name in ("config.json", "generation_config.json")
    )
    layers, heads = shape["decoder_layers"], shape["decoder_attention_heads"]
    spec = WhisperSpec(shape["encoder_layers"], shape["encoder_attention_heads"], layers, heads)
    _Weights(source).fill(spec)
    spec.register_vocabulary(_vocabulary(source, shape["vocab_size"]))

    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    # These heads attend to the audio of the word being written, which gives its time.
    upper_half = [[layer, head] for layer in range(layers // 2, layers) for head in range(heads)]
    spec.config.alignment_heads = generation.get("alignment_heads") or upper_half

    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        shutil.copyfile(source / name, target / name)


def _vocabulary(source: Path, size: int) -> list[str]:
    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    tokens = sorted(ids, key=ids.__getitem__)[:size]
    return tokens + [f"<|{n * SECONDS_PER_TIMESTAMP:.2f}|>" for n in range(size - len(tokens))]


class _Weights:
    def __init__(self, source: Path) -> None:
        self._tensors: dict[str, Floats] = {
            name.removeprefix("model."): tensor.astype(np.float32, copy=False)
            for file in sorted(source.glob("model*.safetensors"))
            for name, tensor in load_file(file).items()
        }

    def fill(self, spec: Any) -> None:
        self._affine(spec.encoder.conv1, "encoder.conv1")
        self._affine(spec.encoder.conv2, "encoder.conv2")
        self._stack(spec.encoder, "encoder")
        self._stack(spec.decoder, "decoder")
        spec.decoder.embeddings.weight = tied = self._tensors["decoder.embed_tokens.weight"]
        spec.decoder.projection.weight = self._tensors.get("proj_out.weight", tied)

    def _stack(self, spec: Any, side: str) -> None:
        spec.position_encodings.encodings = self._tensors[f"{side}.embed_positions.weight"]
        self._norm(spec.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(spec.layer):
            name = f"{side}.layers.{number}"
            self._attention(layer.self_attention, f"{name}.self_attn", ["qkv"])
            if side == "decoder":
                self._attention(layer.attention, f"{name}.encoder_attn", ["q", "kv"])
            self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            self._affine(layer.ffn.linear_0, f"{name}.fc1")
            self._affine(layer.ffn.linear_1, f"{name}.fc2")

    def _attention(self, spec: Any, name: str, groups: list[str]) -> None:
        """Projections that read the same input are stacked into one."""
        self._norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, parts in zip(spec.linear, [*groups, ["out"]], strict=True):
            self._affine(linear, *(f"{name}.{part}_proj" for part in parts))

    def _affine(self, spec: Any, *names: str) -> None:
        weights = [self._tensors[f"{name}.weight"] for name in names]
        no_bias = np.zeros(len(weights[0]), np.float32)  # as for attention's keys
        spec.weight = np.concatenate(weights)
        spec.bias = np.concatenate([self._tensors.get(f"{name}.bias", no_bias) for name in names])

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
