# SPDX-License-Identifier: GPL-2.0-or-later
"""The images that a power cut can leave: any 4 KiB pieces written since the last sync."""

import itertools
import random
from collections import namedtuple

from faulty import HEADERS_END, SEED, overwritten

PIECE = 4096
EXHAUSTIVE_PIECES = 8
RANDOM_SUBSETS = 8

# `image` is what the last sync made durable. `kept` numbers the surviving `pieces`.
Cut = namedtuple("Cut", "epoch image pieces kept")


def pieces_of(image, writes):
    """Splits the writes at 4 KiB, and leaves out the pieces that can change nothing."""
    pieces, touched = [], set()
    for offset, data in writes:
        edges = [offset, *range(offset // PIECE * PIECE + PIECE, offset + len(data), PIECE)]
        for start, end in zip(edges, [*edges[1:], offset + len(data)]):
            piece = data[start - offset : end - offset]
            if start // PIECE in touched or piece != image[start:end]:
                touched.add(start // PIECE)
                pieces.append((start, piece))
    return pieces


def subsets(count):
    """Each is in the order of writing, so any version of a block written twice can be the last."""
    every = tuple(range(count))
    if count <= EXHAUSTIVE_PIECES:
        return [kept for n in range(count + 1) for kept in itertools.combinations(every, n)]
    chance = random.Random(SEED)
    return [
        *(every[:n] for n in range(count + 1)),
        *((n,) for n in every),
        *(every[:n] + every[n + 1 :] for n in every),
        *(tuple(n for n in every if chance.random() < 0.5) for _ in range(RANDOM_SUBSETS)),
    ]


def cuts_of(image, epochs, drops_syncs=True):
    """Each different image that a cut can leave."""
    for number, epoch in enumerate(epochs):
        variants = {str(number): epoch}
        # libcryptsetup 2.8.7 and later do not sync between key material and header.
        is_material = all(offset >= HEADERS_END for offset, _ in epoch)
        if drops_syncs and is_material and epochs[number + 1 :]:
            variants[f"{number} and {number + 1}"] = epoch + epochs[number + 1]
        # Keeping nothing is the same as keeping all of the epoch before.
        seen = {frozenset()} if number else set()
        for name, writes in variants.items():
            pieces = pieces_of(image, writes)
            for kept in subsets(len(pieces)):
                outcome = frozenset({(pieces[n][0], len(pieces[n][1])): n for n in kept}.items())
                if outcome not in seen:
                    seen.add(outcome)
                    yield Cut(name, image, pieces, kept)
        image = overwritten(image, epoch)
