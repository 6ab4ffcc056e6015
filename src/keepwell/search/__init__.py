"""Text analysis, the encoder, per-scope indexes and ranking."""

import os

# Both libraries report usage by default, and read these as they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
