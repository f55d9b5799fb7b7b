"""The one exception that bad input raises."""

import re
from collections.abc import Callable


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

    def spelled(self, spell: Callable[[str], str]) -> str:
        """The message as a front end shows it.

        Args:
            spell: turns an option's name into that front end's word for it.

        Returns:
            The message with those words.
        """
        return re.sub(r"`(\w+)=`", lambda found: spell(found[1]), str(self))
