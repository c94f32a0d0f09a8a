# SPDX-License-Identifier: GPL-2.0-or-later
"""Power cuts that keep any subset of the 4 KiB pieces written since the last sync."""

import json
import unittest

from cuts import cuts_of
from faulty import ADD_KEY, HEADERS_END, RETUNE, FaultCase, effort, overwritten, plan_in, said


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
