"""Names for known voices, from voiceprints that the caller keeps."""
