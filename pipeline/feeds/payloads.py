"""The messages of a WebSocket or of MQTT as lines."""

from contextlib import suppress

import orjson


def as_lines(payload: bytes, mmsi: int | None = None) -> bytes:
    """JSON that is spread over several lines is put on one. `mmsi` is added to an object that has none."""
    payload = payload.strip()
    if mmsi is not None or b"\n" in payload:
        with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):  # the decoder counts it, with the reason
            value = orjson.loads(payload)
            payload = orjson.dumps({"mmsi": mmsi} | value if mmsi is not None and type(value) is dict else value)
    return payload + b"\n"
