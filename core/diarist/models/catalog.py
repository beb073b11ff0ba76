"""The networks: where they are published, and what their bytes must be."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Model:
    name: str
    repository: str
    file: str  # also its path under DIARIST_MODEL_DIR
    revision: str
    sha256: str | None

    def sibling(self, file: str) -> "Model":
        """A small file beside this one, which the revision pins."""
        return replace(self, file=file, sha256=None)

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.file}"


SEGMENTATION = Model(
    name="segmentation",
    repository="onnx-community/pyannote-segmentation-3.0",
    file="onnx/model.onnx",
    revision="733a93b6473d019a773298e08cefa686894b1854",
    sha256="057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
EMBEDDING = Model(
    name="embedding",
    repository="csukuangfj/speaker-embedding-models",
    file="3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    revision="0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    sha256="aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)
MODELS = (SEGMENTATION, EMBEDDING)

WHISPERS = {
    size: Model("recogniser", f"openai/whisper-{size}", "model.safetensors", revision, sha256)
    for size, revision, sha256 in (
        (
            "tiny",
            "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
            "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
        ),
        (
            "base",
            "e37978b90ca9030d5170a5c07aadb050351a65bb",
            "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
        ),
        (
            "small",
            "973afd24965f72e36ca33b3055d56a652f456b4d",
            "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
        ),
    )
}
