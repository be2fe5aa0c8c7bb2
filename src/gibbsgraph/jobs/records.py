"""Files of records. A record is what a task returns: arrays of numbers and plain data, by name.

Each file is netCDF, is written once, and ends its name with a checksum of all its bytes.
"""

import hashlib
import io
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gibbsgraph.atomic import write_atomically
from gibbsgraph.errors import InputError, StoreError
from gibbsgraph.io.netcdf import check_format, get_format_attributes

Record = dict[str, Any]
RETRY_ADVICE = "Then run this again: the work already in the store is safe."


def compute_checksum(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def write_records(directory: Path, prefix: str, records: Mapping[str, Record]) -> Path:
    """Write a new file. The arrays of one name are flattened and concatenated, and the rest is JSON."""
    import h5netcdf

    columns: dict[str, list[np.ndarray]] = {}
    index = {}
    for task, record in records.items():
        arrays = {name: value for name, value in record.items() if isinstance(value, np.ndarray)}
        attributes = {name: value for name, value in record.items() if name not in arrays}
        layout = {name: [array.dtype.name, array.shape] for name, array in arrays.items()}
        index[task] = {"facts": attributes, "arrays": layout}
        for name, array in arrays.items():
            columns.setdefault(name, []).append(array.reshape(-1))
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        file.attrs.update(get_format_attributes("Part"), tasks=json.dumps(index, default=np.generic.item))
        for name, parts in columns.items():
            values = np.concatenate(parts)
            file.dimensions[f"{name}_index"] = len(values)
            file.create_variable(name, (f"{name}_index",), data=values)
    path = directory / f"{prefix}-{compute_checksum(content.getbuffer())}.nc"
    try:
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content.getbuffer())
    except InputError as error:
        raise StoreError(str(error), RETRY_ADVICE) from error
    return path


def read_records(path: Path) -> dict[str, Record]:
    import h5py

    try:
        content = path.read_bytes()
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}.") from error
    if not path.stem.endswith(compute_checksum(content)):
        raise StoreError(f"{path} is damaged.", "Delete it and run this again: only its work is repeated.")
    with h5py.File(io.BytesIO(content)) as file:
        check_format(file.attrs, path)
        index, records = json.loads(file.attrs["tasks"]), {}
        unread = {name: file[name][...] for name in {n for entry in index.values() for n in entry["arrays"]}}
    for task, entry in index.items():
        record = records[task] = entry["facts"]
        for name, (dtype, shape) in entry["arrays"].items():
            values, unread[name] = np.split(unread[name], [math.prod(shape)])
            record[name] = values.astype(dtype).reshape(shape)
    return records
