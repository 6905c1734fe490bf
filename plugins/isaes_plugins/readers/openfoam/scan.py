"""Finds phrases and the numbers after them in a log of any size, with no Python loop over its lines."""

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.rows import to_number

_BLOCK = 2**19
"""Small enough to stay in the processor's cache."""
_NUMBER_WIDTH = 26
_ENDS_A_NUMBER = np.isin(np.arange(256), list(b" \t\r\n,s"))


class Scanner:
    """Places are byte offsets, in rising order."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self._codes = np.frombuffer(content, dtype=np.uint8)

    def after(self, phrase: bytes) -> Array:
        """The place just past each occurrence of the phrase."""
        # Capitals are rare in a log, so looking for one first leaves few candidates.
        anchor = next((at for at, code in enumerate(phrase) if chr(code).isupper()), 0)
        found = [np.zeros(0, dtype=np.intp)]
        for start in range(anchor, len(self._codes), _BLOCK):
            places = np.flatnonzero(self._codes[start : start + _BLOCK] == phrase[anchor]) + (start - anchor)
            found.append(places[self.holds(places, phrase)] + len(phrase))
        return np.concatenate(found)

    def next(self, places: Array, phrase: bytes, within: int = 48) -> Array:
        """Just past the phrase's first occurrence after each place. Places with none nearby are dropped."""
        found = []
        for block in np.array_split(places, len(places) * within // _BLOCK + 1):
            offsets = np.char.find(self._pieces(block, within), phrase)
            found.append((block + offsets + len(phrase))[offsets >= 0])
        return np.concatenate(found)

    def holds(self, places: Array, phrase: bytes) -> Array:
        """Whether the phrase begins at each place."""
        blocks = np.array_split(places, len(places) // _BLOCK + 1) if len(places) > _BLOCK else [places]
        return np.concatenate([self._pieces(block, len(phrase)) == phrase for block in blocks])

    def numbers(self, places: Array) -> Array:
        """The number that begins at each place, and NaN where there is none."""
        values = np.empty(len(places))
        for start in range(0, len(places), _BLOCK // 32):
            block = slice(start, start + _BLOCK // 32)
            words = self._pieces(places[block], _NUMBER_WIDTH)
            codes = words.view(np.uint8).reshape(-1, _NUMBER_WIDTH)
            codes *= np.arange(_NUMBER_WIDTH) < _ENDS_A_NUMBER[codes].argmax(axis=1)[:, None]
            try:
                values[block] = words.astype(float)
            except ValueError:
                # The ranks of a parallel run can write over each other's lines.
                values[block] = np.array([to_number(word.decode(errors="replace")) for word in words], dtype=float)
        return values

    def line(self, place: int) -> int:
        return self.content.count(b"\n", 0, place) + 1

    def _pieces(self, places: Array, width: int) -> Array:
        count = max(len(self.content) - width + 1, 0)
        windows: Array = np.ndarray(count, dtype=f"S{width}", buffer=self.content, strides=(1,))
        inside = int(np.searchsorted(places, count))
        pieces = windows[places[:inside]]
        if inside == len(places):
            return pieces
        return np.append(pieces, np.array([self.content[at:] for at in places[inside:]], dtype=pieces.dtype))
