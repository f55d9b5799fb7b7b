"""The one exception that bad input raises."""

import re
from collections.abc import Callable


class InputError(ValueError):
    """Input that cannot be used. The message gives the file, the place, the cause and what to do.

    Options are written as `name=` in the message, so that each front end can spell them its own way.
    """

    def spelled(self, spell: Callable[[str], str]) -> str:
        """The message, with each option's name passed through `spell`."""
        return re.sub(r"`(\w+)=`", lambda found: spell(found[1]), str(self))
