"""Files that are written whole, or not at all."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4

from aplens._util.errors import InputError


def write_whole(files: Mapping[Path, bytes]) -> None:
    """Each is written under another name first, so a full disk leaves all earlier files as they were."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            target = path.resolve()  # so that a link stays a link
            if target.exists() and not target.is_file():
                raise InputError(f"{path}: it exists and is no plain file. Choose another name.")
            target.parent.mkdir(parents=True, exist_ok=True)
            drafts[target] = target.with_name(f".aplens-{uuid4().hex}")
            with drafts[target].open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, drafts[target])
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
