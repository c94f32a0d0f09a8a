# SPDX-License-Identifier: GPL-2.0-or-later
"""A signal or a closed stderr in mid-write stops kdfcal, but only at a safe point."""

import json
import signal
import unittest

from faulty import ADD_KEY, RETUNE, FaultCase, effort, plan_in, said

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def steps(done):
    events = [json.loads(line) for line in done.stderr.splitlines()]
    return [event["message"] for event in events if event["event"] == "step"]


class Signals(FaultCase):
    def assert_stopped_safely(self, done, command, volume):
        metadata = volume.metadata()
        self.assertTrue(volume.opens(b"old", 0), "keyslot 0 does not open")
        self.assertIn("0", metadata["tokens"]["0"]["keyslots"])
        self.assertEqual(metadata["keyslots"]["0"].get("priority"), 2)
        # Before the first write there is nothing to finish.
        if "w" not in done.log:
            self.assertTrue(volume.path.read_bytes() == self.template.path.read_bytes())
        elif not plan_in(metadata):
            self.assert_finished(command, volume)
        self.assert_recovers_from(done, command, volume)

    def try_signals(self, command, count):
        total = len(self.operations(command))
        points = [(at, number) for at in range(1, total + 1) for number in SIGNALS]
        # A sample has a point in each of `count` equal stretches of the run, and every signal.
        covers = (lambda point: (point[0] - 1) * count // total), (lambda point: point[1])
        for at, number in self.choose(points, count, *covers):
            with self.subTest(at=at, signal=number.name):
                volume = self.fresh_volume()
                done = self.attempt(command, volume, "signal", at, FAULT_SIGNAL=str(number.value))
                self.assertEqual(done.returncode, -number, done.stderr)
                unfinished = plan_in(volume.metadata())
                self.assert_stopped_safely(done, command, volume)
                if unfinished:
                    self.assertIn("Run the same command again", said(done))

    def try_closed_stderr(self, command, count):
        whole = self.finish(command, self.fresh_volume(), "--progress-json")
        total, statuses = len(whole.log), set()
        for at in self.choose(range(1, total + 1), count, lambda at: (at - 1) * count // total):
            with self.subTest(at=at):
                volume = self.fresh_volume()
                done = self.attempt(command, volume, "pipe", at, "--progress-json")
                statuses.add(done.returncode)
                # After its last line, kdfcal cannot notice that the pipe is closed.
                if done.returncode == 0 and steps(done) == steps(whole):
                    self.assert_finished(command, volume)
                else:
                    self.assertEqual(done.returncode, -signal.SIGPIPE, done.stderr)
                self.assert_stopped_safely(done, command, volume)
        self.assertIn(-signal.SIGPIPE, statuses)

    def test_retune_signals(self):
        self.try_signals(RETUNE, effort(15, len(self.operations(RETUNE))))

    def test_add_key_signals(self):
        self.try_signals(ADD_KEY, effort(6, len(self.operations(ADD_KEY))))

    def test_retune_closed_stderr(self):
        self.try_closed_stderr(RETUNE, effort(8))

    def test_add_key_closed_stderr(self):
        self.try_closed_stderr(ADD_KEY, effort(3))


if __name__ == "__main__":
    unittest.main()
