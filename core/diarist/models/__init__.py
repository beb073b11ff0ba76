"""Finding, fetching and running the networks."""

import os

# Both libraries read these as they load, which is later than this. Otherwise ONNX Runtime stores
# a device id and queues reports for Microsoft, and the hub's client describes what is running it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
