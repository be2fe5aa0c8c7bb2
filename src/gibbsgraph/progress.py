"""Progress bars."""

from typing import Any


def create_progress_bar(enabled: bool, **settings: Any) -> Any:
    """Return a tqdm bar that is erased when it is closed, and that does nothing unless `enabled`."""
    from tqdm.auto import tqdm

    return tqdm(disable=not enabled, leave=False, **settings)
