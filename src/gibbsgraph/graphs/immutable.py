"""Objects and arrays that cannot change after construction."""

from typing import Any, NoReturn

import numpy as np


def freeze_array(array: Any) -> Any:
    """Make a NumPy array read-only, in place, and return it. Any other value is returned as it is."""
    if isinstance(array, np.ndarray):
        array.flags.writeable = False
    return array


class Immutable:
    """A base class whose attributes are set through `_set_attributes` only, also when it is unpickled."""

    _MUTATION_ADVICE = "Construct a new one."

    def _set_attributes(self, **attributes: Any) -> None:
        vars(self).update({name: freeze_array(value) for name, value in attributes.items()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set_attributes(**state)

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError(
            f"{type(self).__name__} is immutable, so `{name}` cannot be changed. {self._MUTATION_ADVICE}"
        )

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name)
