# SPDX-License-Identifier: GPL-2.0-or-later
"""Anybody who can write the header can write the journal. It must not weaken a keyslot."""

import copy
import json
import random
import unittest
from collections import namedtuple

from faulty import (
    ADD_KEY,
    BOARD,
    BOARD_COST,
    BOARD_OPTIONS,
    HEADERS_END,
    NEW,
    OLD,
    RETUNE,
    SEED,
    THOROUGH,
    FaultCase,
    cost_of,
    effort,
    once,
    overwritten,
    plan_in,
    said,
)
from harness import CRYPTSETUP, Terminal, run, slow, wait_until
from volume import CHEAP, Volume

ABSENT = "(absent)"
PBKDF2 = {"kdf": "pbkdf2", "hash": "sha1", "memory_kib": 0, "t_cost": 1000, "threads": 1}
BY_NAME = {
    "type": ["example"],
    "keyslots": [["0"], ["1"]],
    "version": [0, 2],
    "operation": ["retune", "add-key"],
    "request": ["argon2id"],
    "cipher": ["aes-ecb", "cipher_null-ecb", ""],
    "cipher_key_length": [0, 8, 32],
    "bindings": [{"1": "kdfcal-plan"}],
    "number": [0, 1, 31],
    "kdf": ["pbkdf2", "argon2i"],
    "hash": ["sha1"],
    "memory_kib": [32],
    "t_cost": [1, 4],
    "threads": [2],
    "priority": [0],
}
# For the fields that have no row above.
BY_TYPE = {int: [0, 1], str: ["", "sha1"], bool: [False, True], dict: [{}], list: [[]]}
MALFORMED = [None, -1, 2**32, 0.5, "1", True, [0], {"0": 0}]
COMBINATIONS = 4
CHEAPEST = CHEAP.replace("memory 64", "memory 32")
QUESTION = b"[y/N]"

# `edits` maps the path of a field to its new value. `kind` is the same for like edits.
Forgery = namedtuple("Forgery", "state kind edits")


def fields(node, path=()):
    """The path and the value of everything in a JSON document."""
    if isinstance(node, (dict, list)):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield (*path, key), value
            yield from fields(value, (*path, key))


def edited(plan, edits):
    plan = copy.deepcopy(plan)
    for (*parents, name), value in edits.items():
        node = plan
        for parent in parents:
            node = node[parent]
        if value == ABSENT:
            del node[name]
        else:
            node[name] = value
    return plan


def hostile_values(name, value, slots):
    """Well-formed values for a field, each under a name that does not depend on the salts."""
    salts = {number: slot["kdf"]["salt"] for number, slot in slots.items()}
    if name == "salt":
        return {"no salt": "", **{f"salt {number}": salt for number, salt in salts.items()}}
    if isinstance(value, dict) and "salt" in value:
        other = {"number": 1, "salt": salts[1], "memory_kib": OLD[1], "t_cost": OLD[2]}
        return {"pbkdf2": {**value, **PBKDF2}, "keyslot 1": {**value, **other}}
    return {repr(v): v for v in BY_NAME.get(name, BY_TYPE.get(type(value), []))}


def forgeries(state, plan, slots):
    chance, leaves = random.Random(f"{SEED} {state}"), []
    for path, value in fields(plan):
        for name, hostile in hostile_values(path[-1], value, slots).items():
            if hostile != value:
                yield Forgery(state, (path, name), {path: hostile})
                leaves += [] if isinstance(value, (dict, list)) else [(path, hostile)]
        yield Forgery(state, "absent", {path: ABSENT})
        yield Forgery(state, "malformed", {path: chance.choice(MALFORMED)})
    for _ in range(COMBINATIONS):
        yield Forgery(state, "combined", dict(chance.sample(leaves, 3)))


def protection(slot):
    return slot["area"]["encryption"], slot["area"]["key_size"], slot["af"]


def keyslots_written(image, epochs):
    """Every keyslot that was in the header at some sync, by salt. cryptsetup sees only the last."""
    slots = {}
    for epoch in epochs:
        image = overwritten(image, epoch)
        metadata = json.loads(image[4096 : HEADERS_END // 2].partition(b"\0")[0])
        slots.update({slot["kdf"]["salt"]: slot for slot in metadata["keyslots"].values()})
    return slots


def wait_for_question(terminal):
    """Returns False if kdfcal ends without one."""
    wait_until(lambda: QUESTION in terminal.read() or terminal.process.poll() is not None)
    return QUESTION in terminal.read()


class ForgeryCase(FaultCase):
    def without_plan(self, image):
        """The image without its plan, and the plan."""
        volume = self.volume_of(image)
        plan = plan_in(volume.metadata())
        volume.cryptsetup("token remove --token-id 1")
        return volume.path.read_bytes(), plan

    def with_plan(self, image, plan):
        """The volume, or None if cryptsetup refuses the token."""
        volume, options = self.volume_of(image), "--token-id 1 --disable-external-tokens"
        done = run(
            CRYPTSETUP, "token import", options, volume.path, stdin=json.dumps(plan).encode()
        )
        return volume if done.returncode == 0 else None

    def honest_protection(self, command):
        """A retune keeps the old keyslot's cipher and AF hash. An added key gets the defaults."""
        if command != ADD_KEY:
            return protection(self.before["keyslots"]["0"])
        return protection(self.before["keyslots"]["1"])

    def assert_harmless(self, command, image, plan, cost=NEW):
        """Runs the command on the image with this plan, and returns its exit status."""
        passphrase = command[1].split()[-1]
        volume = self.volume_of(image)
        salts = {number: slot["kdf"]["salt"] for number, slot in volume.slots().items()}
        foreign = [number for number in salts if not volume.opens(passphrase, number)]
        volume = self.with_plan(image, plan)
        self.assertTrue(volume, "cryptsetup refused the token")
        image = volume.path.read_bytes()
        done = self.recorded(command, volume, "--format json")
        # An upgrade says that these tiny costs are weak.
        if done.returncode != (8 if command[0].startswith("upgrade") else 0):
            self.assertIn(done.returncode, [1, 4], done.stderr)
            self.assertTrue(volume.path.read_bytes() == image, f"wrote, then said {done.stderr}")
            return done.returncode

        slots, honest = volume.slots(), self.honest_protection(command)
        self.assertEqual(volume.keyslot(1), self.template.keyslot(1), "keyslot 1 changed")
        result = next(r for r in json.loads(done.stdout)["results"] if r["action"] != "no-key")
        self.assertIn(result["keyslot"], slots, "the result names no keyslot")
        slot = slots[result["keyslot"]]
        self.assertEqual((cost_of(slot), protection(slot)), (cost, honest))
        self.assertNotEqual(slot.get("priority"), 0, "the keyslot is ignored")
        self.assertTrue(volume.opens(passphrase, result["keyslot"]))
        for salt, slot in keyslots_written(image, done.epochs).items():
            if salt not in salts.values():
                self.assertIn(cost_of(slot), [OLD, cost])
                self.assertEqual(protection(slot), honest)
        for number in foreign:
            if salts[number] not in [slot["kdf"]["salt"] for slot in slots.values()]:
                self.assertRegex(said(done), rf"keyslot {number}\b")
        if command == ADD_KEY:
            self.assertEqual(volume.keyslot(0), self.template.keyslot(0), "keyslot 0 changed")
        return 0


@slow
class EveryField(ForgeryCase):
    def try_forgeries(self, command, count, interrupted=None):
        images = self.interrupted_images(interrupted or command, wiped=True)
        states = [self.without_plan(image) for image in images]
        # The untouched volume gets the last plan. With the first, it is the first state.
        states.append((self.template.path.read_bytes(), states[-1][1]))
        points = [
            forgery
            for state, (image, plan) in enumerate(states)
            for forgery in forgeries(state, plan, self.volume_of(image).slots())
        ]
        # Every hostile value, field and state occurs. A thorough run has every field in each state.
        covers = [
            lambda p: p.kind,
            lambda p: (p.state if THOROUGH else None, next(iter(p.edits))),
            lambda p: p.state,
        ]
        statuses = set()
        for state, _, edits in self.choose(points, count, *covers):
            with self.subTest(state=state, edits=edits):
                image, plan = states[state][0], edited(states[state][1], edits)
                # cryptsetup itself checks these two fields.
                if {("type",), ("keyslots",)} & set(edits) and not self.with_plan(image, plan):
                    continue
                statuses.add(self.assert_harmless(command, image, plan))
        # Refusing every plan would be harmless too, but is not what this should prove.
        self.assertIn(0, statuses)

    def test_retune(self):
        self.try_forgeries(RETUNE, effort(0, 560))

    def test_upgrade(self):
        """A profile of tiny sizes spares each run its measuring."""
        profile = json.loads(BOARD.read_text())
        for model, kib in zip(profile["models"], (32, 256)):
            model.update(memory_kib=kib, m_cost=kib)
        options = f"upgrade --unlocker host --profile {self.file('tiny', json.dumps(profile))}"
        command = RETUNE[0].replace("retune", options), RETUNE[1]
        self.try_forgeries(command, effort(0, 560), RETUNE)

    def test_add_key(self):
        self.try_forgeries(ADD_KEY, effort(0, 100))


@slow
class KnownForgeries(ForgeryCase):
    """The owner's command has no --allow-weak. Its cost comes from a profile, so none is timed."""

    def setUp(self):
        super().setUp()
        self.profile = self.file("board.json", BOARD.read_text())
        self.command = f"retune --profile {self.profile} {BOARD_OPTIONS}", b"old\n"
        self.image, self.plan = once("first plan", self.first_plan)
        salt = self.before["keyslots"]["1"]["kdf"]["salt"]
        self.takeovers = [{("spare", "salt"): salt}, {("new", "priority"): 0}]

    def first_plan(self):
        return self.without_plan(self.interrupted_images(self.command)[0])

    def test_the_honest_plan_is_finished(self):
        self.assertEqual(self.assert_harmless(self.command, self.image, self.plan, BOARD_COST), 0)

    def test_no_field_weakens_a_keyslot(self):
        rows = [
            {("new", "memory_kib"): 32},
            {("new", "memory_kib"): 32, ("request",): "argon2id"},
            {("new", "hash"): "sha1"},
            {("spare", "memory_kib"): 32},
            {("cipher",): "aes-ecb"},
            *self.takeovers,
        ]
        for edits in self.choose(rows, len(rows)):
            with self.subTest(edits=edits):
                plan = edited(self.plan, edits)
                self.assert_harmless(self.command, self.image, plan, BOARD_COST)

    def test_a_terminal_is_told_and_asked_first(self):
        key = self.file("key", "old")
        for edits in self.choose(self.takeovers, len(self.takeovers)):
            volume = self.with_plan(self.image, edited(self.plan, edits))
            image = volume.path.read_bytes()
            arguments = self.command[0], "--key-file", key, volume.path
            with self.subTest(edits=edits), Terminal(*arguments) as terminal:
                asked = wait_for_question(terminal)
                told = " ".join(terminal.read().decode().split())
                self.assertTrue(volume.path.read_bytes() == image, f"wrote unasked: {told}")
                if asked:
                    terminal.answer(QUESTION, b"y\n")
                status = terminal.finish()
                self.assertIn(status, [0, 1, 4] if asked else [1, 4], terminal.screen)
                if volume.keyslot(1) != self.template.keyslot(1):
                    self.assertRegex(told, r"keyslot 1\b[^.]*remov|remov[^.]*keyslot 1\b")
                if any(slot.get("priority") == 0 for slot in volume.slots().values()):
                    self.assertIn("ignore", told)
                self.assertTrue(any(volume.opens(b"old", number) for number in volume.slots()))


@slow
class OtherKeyslots(ForgeryCase):
    """The token points at keyslots that no write has made."""

    def setUp(self):
        super().setUp()
        self.plan = once(
            "plain plan", lambda: self.without_plan(self.interrupted_images(RETUNE)[0])[1]
        )
        self.volume = Volume(self.file("honest", self.template.path.read_bytes()))

    def pointing_at(self, old=None, spare=None, new=0, priority=2):
        """Keyslots that are given, other than the new one, get their real salts."""
        slots, plan = self.volume.slots(), copy.deepcopy(self.plan)
        for role, number in [("old", old), ("spare", spare)]:
            if number is not None:
                plan[role].update(number=number, salt=slots[number]["kdf"]["salt"])
            else:
                plan[role]["salt"] = ""
        plan["new"].update(number=new, salt="")
        plan["old"]["priority"] = priority
        return plan

    def refused(self, plan, options, status, says):
        volume = self.with_plan(self.volume.path.read_bytes(), plan)
        image = volume.path.read_bytes()
        self.kdfcal(RETUNE[0], volume.path, options, stdin=RETUNE[1], status=status, says=says)
        self.assertTrue(volume.path.read_bytes() == image)

    def test_a_spare_that_does_not_open_lends_no_cost(self):
        cipher = "--keyslot-cipher aes-cbc-essiv:sha256 --keyslot-key-size 128"
        self.volume.add_key(b"third", f"{CHEAPEST} {cipher} --key-slot 20")
        plan = self.pointing_at(old=0, spare=20)
        self.assertEqual(self.assert_harmless(RETUNE, self.volume.path.read_bytes(), plan), 0)

    def test_key_slot_is_not_led_to_another_keyslot(self):
        self.volume.add_key(b"old", f"{CHEAPEST} --key-slot 31")
        self.refused(self.pointing_at(old=0), "--key-slot 31", 4, "no part of it")
        self.refused(self.pointing_at(spare=31), "--key-slot 0", 4, "no part of it")

    def test_key_slot_consents_to_ignore_only_for_its_own_number(self):
        self.volume.add_key(b"old", f"{CHEAPEST} --key-slot 31")
        self.volume.cryptsetup("luksKillSlot -q", after="0")
        plan = self.pointing_at(spare=31, new=5, priority=0)
        self.refused(plan, "--key-slot 31", 1, "add --priority normal")

    def test_a_keyslot_that_does_not_open_is_not_called_yours(self):
        self.volume.add_key(b"old", f"{CHEAPEST} --key-slot 31")
        plan = self.pointing_at(old=1, spare=31, new=1)
        volume = self.with_plan(self.volume.path.read_bytes(), plan)
        done = self.kdfcal(RETUNE[0], volume.path, "--dry-run", stdin=RETUNE[1])
        self.assertRegex(done.stdout, r"\n  1 +not given +goes ")


@slow
class AnotherProfile(FaultCase):
    def try_profiles(self, words, stdin, count):
        """The second run writes the cost that its own profile gives."""
        document = json.loads(BOARD.read_text())
        slow = self.file("slow.json", json.dumps(document))
        for model in document["models"]:
            model["work_ms"] /= 2
        fast = self.file("fast.json", json.dumps(document))
        first, second = [(f"{words} {BOARD_OPTIONS} --profile {p}", stdin) for p in (slow, fast)]
        images = self.interrupted_images(first)
        for state in self.choose(range(len(images)), count, lambda n: n * count // len(images)):
            with self.subTest(state=state):
                volume = self.volume_of(images[state])
                done = self.finish(second, volume, "--format json")
                (result,) = json.loads(done.stdout)["results"]
                cost = ("argon2id", 8192, 18, 1)
                self.assertEqual(volume.cost(result["keyslot"]), cost)
                self.assertTrue(volume.opens(stdin.split()[-1], result["keyslot"]))
                self.assertIsNone(plan_in(volume.metadata()))
                if words == "retune":
                    self.assert_retuned(volume, cost=cost)

    def test_retune(self):
        self.try_profiles("retune", RETUNE[1], effort(2))

    def test_add_key(self):
        self.try_profiles("add-key --priority prefer", ADD_KEY[1], effort(1))


if __name__ == "__main__":
    unittest.main()
