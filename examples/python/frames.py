"""Teaches Freshet a CSV file as a pandas frame, then scores it: frames.py FILE LABEL YES"""

import sys
import uuid
from collections.abc import Iterator

import numpy as np
import pandas as pd
from freshet.v1 import events_pb2, freshet_pb2

from client import stub, with_retries

BATCH_ROWS = 10_000


def to_columns(frame: pd.DataFrame) -> events_pb2.Columns:
    """Numeric columns go as numbers, and the rest as categories. Missing values stay missing."""
    columns = events_pb2.Columns(size=len(frame))
    for name, series in frame.items():
        values = series.dropna().infer_objects()
        if values.empty:
            continue
        column = columns.features.add(name=str(name))
        if len(values) < len(frame):
            column.rows.extend(np.flatnonzero(series.notna()).tolist())
        if pd.api.types.is_bool_dtype(values):
            column.bools.extend(values.astype(bool).tolist())
        elif pd.api.types.is_numeric_dtype(series):
            column.numbers.extend(values.tolist())
        else:
            codes, categories = series.dropna().factorize()
            column.strings.extend(map(str, categories))
            column.codes.extend(codes.tolist())
    return columns


def batches(rows: int) -> Iterator[slice]:
    return (slice(start, start + BATCH_ROWS) for start in range(0, rows, BATCH_ROWS))


def observe_frame(frame: pd.DataFrame, labels: pd.Series) -> None:
    """Teaches the rows in order, each once. `labels` holds a bool for each."""
    for rows in batches(len(frame)):
        columns = to_columns(frame.iloc[rows])
        columns.labels.extend(labels.iloc[rows].tolist())
        request = freshet_pb2.ObserveBatchRequest(columns=columns, batch_id=uuid.uuid4().hex)
        with_retries(stub.ObserveBatch, request)


def predict_frame(frame: pd.DataFrame) -> pd.Series:
    probabilities: list[float] = []
    for rows in batches(len(frame)):
        request = freshet_pb2.PredictBatchRequest(columns=to_columns(frame.iloc[rows]))
        probabilities += with_retries(stub.PredictBatch, request).probabilities
    return pd.Series(probabilities, index=frame.index, dtype=float)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    path, label, yes = sys.argv[1:]
    events = pd.read_csv(sys.stdin if path == "-" else path, dtype={label: str})
    labels = events.pop(label)
    if labels.isna().any() or labels.nunique() > 2 or yes not in labels.values:
        sys.exit(f"{label} must hold {yes} or one other value; it has {labels.unique()[:5]}")
    observe_frame(events, labels == yes)
    events.assign(probability=predict_frame(events)).to_csv(sys.stdout, index=False)
