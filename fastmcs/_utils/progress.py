"""Progress bars, on standard error."""

import contextlib
from collections.abc import Callable, Iterator

Advance = Callable[[int], object]


@contextlib.contextmanager
def progress(show: bool, description: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Yield a function that moves a bar forward by a count, or does nothing unless `show`."""
    if not show:
        yield lambda count: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=description, total=total, unit=f" {unit}") as bar:
        yield bar.update
