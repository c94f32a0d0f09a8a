# SPDX-License-Identifier: GPL-2.0-or-later
"""Power cuts that keep any subset of the 4 KiB pieces written since the last sync."""

import itertools
import json
import random
import unittest
from collections import namedtuple

from faulty import ADD_KEY, HEADERS_END, RETUNE, SEED, FaultCase, effort, overwritten, plan_in, said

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


def cuts_of(image, epochs):
    """Each different image that a cut can leave."""
    for number, epoch in enumerate(epochs):
        variants = {str(number): epoch}
        # libcryptsetup 2.8.7 and later do not sync between key material and header.
        if all(offset >= HEADERS_END for offset, _ in epoch) and epochs[number + 1 :]:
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


def outruns_key_material(cut):
    """Names the epoch if the cut keeps all of a header copy, but not all of the key material."""
    last = {offset: n for n, (offset, _) in enumerate(cut.pieces)}
    lost = [offset for offset, n in last.items() if n not in cut.kept]
    outruns = lost and min(last) < HEADERS_END <= min(lost)
    return cut.epoch if outruns else None


class PowerCuts(FaultCase):
    def strays(self, volume):
        """The keyslots that do not open, and whose salt the plan does not have."""
        plan = json.dumps(plan_in(volume.metadata()))
        return {
            number: volume.keyslot(number)
            for number, slot in volume.slots().items()
            if number != 1
            and slot["kdf"]["salt"] not in plan
            and not (volume.opens(b"old", number) or volume.opens(b"new", number))
        }

    def assert_finishes_beside(self, strays, command, volume):
        self.assert_key_is_safe(volume)
        done = self.finish(command, volume, "--format json")
        (result,) = json.loads(done.stdout)["results"]
        for number, keyslot in strays.items():
            self.assertEqual(volume.keyslot(number), keyslot)
            self.assertRegex(said(done), rf"keyslot {number}\b[^.]* not open")
        if command == RETUNE:
            self.assertEqual(result["keyslot"] == 0, 0 not in strays)
            self.assert_retuned(volume, result["keyslot"], others=(1, *strays))
        else:
            self.assert_added(volume, result["keyslot"], others=strays)

    def try_cuts(self, command, count, expected_strays):
        done = self.recorded(command, self.fresh_volume())
        self.assertEqual(done.returncode, 0, done.stderr)
        cuts, met = list(cuts_of(self.template.path.read_bytes(), done.epochs)), set()
        for cut in self.choose(cuts, count, outruns_key_material):
            with self.subTest(epoch=cut.epoch, kept=cut.kept):
                volume = self.volume_of(overwritten(cut.image, [cut.pieces[n] for n in cut.kept]))
                strays = self.strays(volume)
                met.update(strays)
                if strays:
                    self.assertTrue(outruns_key_material(cut))
                    self.assert_finishes_beside(strays, command, volume)
                else:
                    self.assert_recovers(command, volume)
        self.assertEqual(met, expected_strays)

    def test_retune(self):
        self.try_cuts(RETUNE, effort(28), {0, 31})

    def test_add_key(self):
        self.try_cuts(ADD_KEY, effort(10), {2})


if __name__ == "__main__":
    unittest.main()
