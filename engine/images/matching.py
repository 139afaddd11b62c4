"""Find the images that a name in a user's file refers to."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from engine.images.paths import clean_path, clean_text


class PathIndex:
    """A name may leave out folders or the extension, or begin with another machine's folders."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = [_parts(path) for path in paths]
        self._wrappers = len(posixpath.commonprefix([parts[:-1] for parts in self._paths]))
        self._by_ending: dict[str, list[int]] = defaultdict(list)
        self._by_bare_ending: dict[str, list[int]] = defaultdict(list)
        for image, parts in enumerate(self._paths):
            for ending in _endings(parts):
                self._by_ending[ending].append(image)
                self._by_bare_ending[posixpath.splitext(ending)[0]].append(image)

    def __len__(self) -> int:
        return len(self._paths)

    def find(self, name: str) -> list[int]:
        """The positions in `paths` of the best matches: one, unless the name is ambiguous."""
        if not name.strip():
            return []
        parts = _parts(name)
        for index in (self._by_ending, self._by_bare_ending):
            for dropped, ending in enumerate(_endings(parts)):
                found = index.get(ending, [])
                if dropped and "/" not in ending:  # `bird/1.jpg` is not `cat/1.jpg`
                    found = [i for i in found if len(self._paths[i]) == self._wrappers + 1]
                if found:
                    return self._closest(found, parts[dropped:])
        return []

    def _closest(self, found: list[int], parts: list[str]) -> list[int]:
        if len(found) == 1:
            return found
        found = [i for i in found if self._paths[i][-len(parts) :] == parts] or found  # by case
        whole = [i for i in found if len(self._paths[i]) - len(parts) in (0, self._wrappers)]
        return whole or found


def _parts(path: str) -> list[str]:
    return [clean_text(part) for part in clean_path(path.strip()).split("/")]


def _endings(parts: list[str]) -> list[str]:
    return ["/".join(parts[start:]).casefold() for start in range(len(parts))]
