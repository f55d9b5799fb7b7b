"""The one exception that bad input raises."""

import re
from collections.abc import Callable

_OPTION = re.compile(r"`(\w+)=`")


class InputError(ValueError):
    """Input that cannot be used. The message gives the file, the place, the cause and what to do.

    Options are written as `name=` in the message, so that each front end can spell them its own way.

    Example:
        >>> try:
        ...     aplens.load("gt.json", "nothing.json")
        ... except aplens.InputError as error:
        ...     print(error)
        nothing.json: there is no such file or folder. Check the path.
    """

    @property
    def options(self) -> list[str]:
        """The options of `load` that the message names as a way out."""
        return _OPTION.findall(str(self))

    def spelled(self, spell: Callable[[str], str]) -> str:
        """The message as a front end shows it.

        Args:
            spell: turns an option's name into that front end's word for it.

        Returns:
            The message with those words.
        """
        return _OPTION.sub(lambda found: spell(found[1]), str(self))
