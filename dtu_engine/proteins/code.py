"""The standard genetic code."""

from itertools import product

import numpy as np

STOP = "*"
STOP_CODONS = ("TAA", "TAG", "TGA")

_AMINO_ACIDS = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
_CODONS = dict(zip(map("".join, product("TCAG", repeat=3)), _AMINO_ACIDS, strict=True))
_NUMBERS = bytes("TCAG".index(chr(byte)) if chr(byte) in "TCAG" else 4 for byte in range(256))
_LETTERS = np.frombuffer("".join(_CODONS.get("".join(c), "X") for c in product("TCAGN", repeat=3)).encode(), np.uint8)
_COMPLEMENT = str.maketrans("ACGTRYKMBDHV", "TGCAYRMKVHDB")


def translate(sequence: str) -> str:
    """The whole codons of DNA in capitals, with `STOP` for a stop codon and X for one with an unknown base."""
    numbers = np.frombuffer(sequence.encode().translate(_NUMBERS), np.uint8, len(sequence) // 3 * 3)
    return _LETTERS.take(numbers[0::3] * 25 + numbers[1::3] * 5 + numbers[2::3]).tobytes().decode()


def reverse_complement(sequence: str) -> str:
    return sequence.translate(_COMPLEMENT)[::-1]
