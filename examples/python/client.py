"""Calls Freshet for each JSON line of standard input: client.py predict|observe

FRESHET_SERVER is the address. FRESHET_TOKEN and FRESHET_TLS_CA are for a server that needs them.
"""

import json
import os
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc
from freshet.v1 import freshet_pb2, freshet_pb2_grpc
from google.protobuf.struct_pb2 import Struct

PREDICT_SECONDS = 0.25
ATTEMPT_SECONDS = 5
RETRY_SECONDS = 60

# The server is away or busy. Any other code would only come again.
PASSING = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
}


def connect(address: str, tls_ca: str | None) -> grpc.Channel:
    # Left alone, gRPC waits up to two minutes before it looks for the server again.
    options = [("grpc.max_reconnect_backoff_ms", 1000)]
    if not tls_ca:
        return grpc.insecure_channel(address, options)
    roots = grpc.ssl_channel_credentials(Path(tls_ca).read_bytes())
    return grpc.secure_channel(address, roots, options)


# One channel serves every thread of the process.
channel = connect(os.getenv("FRESHET_SERVER", "127.0.0.1:50051"), os.getenv("FRESHET_TLS_CA"))
# A channel that nobody watches takes several seconds more to notice that the server is back.
channel.subscribe(lambda state: None, try_to_connect=True)
stub = freshet_pb2_grpc.FreshetStub(channel)
metadata = [("authorization", f"Bearer {token}")] if (token := os.getenv("FRESHET_TOKEN")) else []


def to_struct(features: dict[str, Any]) -> Struct:
    struct = Struct()
    struct.update(features)
    return struct


def predict(features: dict[str, Any], fallback: float) -> float:
    """The probability of yes, or `fallback` if the server does not answer in time."""
    request = freshet_pb2.PredictRequest(features=to_struct(features))
    try:
        return float(stub.Predict(request, timeout=PREDICT_SECONDS, metadata=metadata).probability)
    except grpc.RpcError as error:
        if error.code() not in PASSING:
            raise
        print(f"using the fallback: {error.code().name}", file=sys.stderr)
        return fallback


def with_retries(call: Callable[..., Any], request: object) -> Any:
    """For a request that is safe to repeat: one that only reads, or has an id."""
    give_up = time.monotonic() + RETRY_SECONDS
    while True:
        try:
            return call(request, timeout=ATTEMPT_SECONDS, metadata=metadata)
        except grpc.RpcError as error:
            if error.code() not in PASSING or time.monotonic() > give_up:
                raise
        time.sleep(random.uniform(0.1, 0.5))


def observe(event_id: str, features: dict[str, Any], label: bool) -> freshet_pb2.ObserveResponse:
    """Teaches the event once, however many attempts it takes."""
    if not event_id:
        raise ValueError("an event needs an id, or a retry could teach it twice")
    request = freshet_pb2.ObserveRequest(
        event_id=event_id, features=to_struct(features), label=label
    )
    response: freshet_pb2.ObserveResponse = with_retries(stub.Observe, request)
    return response


if __name__ == "__main__":
    if sys.argv[1:] not in (["predict"], ["observe"]):
        sys.exit(__doc__)
    for event in map(json.loads, filter(str.strip, sys.stdin)):
        if sys.argv[1] == "predict":
            answer = {"probability": predict(event["features"], fallback=0.3)}
        else:
            learned = observe(event["event_id"], event["features"], event["label"])
            answer = {"version": learned.version, "duplicate": learned.duplicate}
        print(json.dumps(answer), flush=True)
