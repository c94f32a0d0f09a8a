// SPDX-License-Identifier: GPL-2.0-or-later
/* The choice of a cost and the plan of a volume, on headers in memory and with a profile's times.
 */
#include "unit.h"

#include "commands/writes.h"
#include "paper.h"
#include "plan/audits.h"
#include "plan/choose.h"
#include "plan/planner.h"
#include "plan/volumes.h"
#include "report/plan.h"

#define PAPER()                                 \
	CLEANUP(paper_free) struct paper paper; \
	paper_init(&paper, 4096)

static uint64_t eight_mib = 8 * KIB_PER_MIB, one_second = 1000;

/* Without a profile, only what needs no measuring can be asked. */
static void open_timings(struct paper *paper, const char *profile)
{
	paper->spec.goal.cost.use =
		(struct cost_use){ .relied_on = true, .in_keyslot = true, .in_volume = true };
	paper->spec.timing.profiles = (struct texts){ { profile }, profile != NULL };
	assert_int_equal(timings_open(&paper->spec.timing, &paper->plan.timings), 0);
}

TEST(argon2_is_the_default_unless_something_needs_pbkdf2)
{
	static const struct {
		int version;
		unsigned int grub; /* the version that opens the volume, or 0 */
		bool is_fips, names_grub, takes_pbkdf2;
		enum key_form form;
		enum kdf_family expected;
	} rows[] = {
		{ 2, .expected = KDF_ARGON2ID },
		{ 1, .expected = KDF_PBKDF2 },
		{ 2, 212, .expected = KDF_PBKDF2 },
		{ 2, 214, .expected = KDF_ARGON2ID },
		{ 2, 212, .form = KEY_NO_TEXT, .expected = KDF_ARGON2ID },
		{ 2, 212, .names_grub = true, .form = KEY_NO_TEXT, .expected = KDF_PBKDF2 },
		{ 2, .is_fips = true, .expected = KDF_PBKDF2 },
		{ 2, .names_grub = true, .expected = KDF_PBKDF2 },
		{ 2, .takes_pbkdf2 = true, .expected = KDF_PBKDF2 },
	};

	FOR_EACH (row, rows, ARRAY_SIZE(rows)) {
		struct consent consent = CONSENT();
		PAPER();

		paper_add(&paper, 0, paper_pbkdf2(1000), true);
		paper.disk->found.version = row->version;
		paper.disk->found.luks1_hash = label_of("sha256");
		paper.disk->boot.grub = row->grub ? GRUB_OPENS : GRUB_DOES_NOT_OPEN;
		paper.disk->boot.grub_build =
			(struct grub_build){ .version = row->grub, .has_argon2 = row->grub == 214 };
		paper.disk->boot.kernel.fips_origin.text[0] = row->is_fips ? '/' : '\0';
		paper.spec.goal.policy =
			(struct policy){ .has_kdf = row->takes_pbkdf2, .kdf = KDF_PBKDF2 };
		if (row->names_grub)
			consent.opener = (struct opener_claim){ CLAIM_BY_OPTION, OPENER_GRUB };
		open_timings(&paper, NULL);
		assert_int_equal(paper_hold(&paper, OPERATION_RETUNE, consent), 0);
		paper.change->key->form = row->form;
		change_reset(paper.disk, paper.change);
		assert_int_equal(choose_best_case(paper.disk, paper.change), 0);
		assert_int_equal(paper.change->cost.family, row->expected);
	}
}

/* Upgrades to 8 MiB and a second, which is t=9 on the board. Each keyslot has a key of its own. */
static void upgrade(struct paper *paper, struct consent consent)
{
	static struct line profile;
	struct disk *disk = paper->disk;

	profile = line_printf("%s/profile-schema-1.json", getenv("TEST_DATA_DIR"));
	paper->spec.goal.rules = command_upgrade.rules;
	paper->spec.goal.cost.memory_kib = (struct list){ &eight_mib, 1 };
	paper->spec.goal.cost.target_ms = (struct list){ &one_second, 1 };
	disk->boot.named = disk->boot.volume.by_linux = true;
	disk->boot.volume.keyslot = -1;
	disk->boot.grub = GRUB_DOES_NOT_OPEN;
	open_timings(paper, profile.text);
	disk_take_consent(disk, &consent);
	FOR_EACH_KEYSLOT (keyslot, &disk->found) {
		uint32_t opens = paper->opens & 1U << keyslot->number;

		assert_non_null(disk_add_change(disk, OPERATION_RETUNE,
						opens ? paper_key(paper, opens) : NULL,
						own_keyslot(keyslot)));
	}
	assert_int_equal(audits_now(disk), 0);
	assert_int_equal(planner_plan(disk), 0);
}

static const struct change *change_of(const struct paper *paper, int number)
{
	return disk_change(paper->disk, NOW, number);
}

TEST(a_minimum_raises_what_is_below_it_and_leaves_the_rest)
{
	PAPER();

	paper_add(&paper, 0, paper_pbkdf2(1000), true);
	paper_add(&paper, 1, paper_argon2(8, 7), true);
	paper_add(&paper, 2, paper_argon2(8, 40), true);
	paper_add(&paper, 3, paper_pbkdf2(1000), false);
	upgrade(&paper, CONSENT());
	assert_true(keyslot_same_cost(&change_of(&paper, 0)->cost,
				      (struct keyslot_cost[]){ paper_argon2(8, 9) }));
	for (int number = 0; number < 4; number++) {
		assert_int_equal(change_of(&paper, number)->effect.writes, number == 0);
		assert_int_equal(change_remains_weak(paper.disk, change_of(&paper, number)),
				 number == 3);
	}
	assert_contains(change_of(&paper, 1)->remark.text, "--tolerance 1");
	assert_contains(change_of(&paper, 2)->remark.text, "--allow-weak");
}

TEST(only_consent_lowers_a_keyslot)
{
	PAPER();

	paper_add(&paper, 0, paper_argon2(8, 40), true);
	upgrade(&paper, CONSENT(.weak = true));
	assert_int_equal(change_of(&paper, 0)->cost.cost.t_cost, 9);
}

TEST(a_rewritten_keyslot_keeps_its_place_by_a_priority)
{
	PAPER();

	paper_add(&paper, 0, paper_argon2(8, 4), true);
	paper_add(&paper, 1, paper_argon2(24, 40), false);
	upgrade(&paper, CONSENT());
	assert_int_equal(change_of(&paper, 0)->priority, PRIORITY_PREFER);
	assert_int_equal(change_of(&paper, 0)->priority_source, PRIORITY_OF_ORDER);
	assert_int_equal(paper.disk->after.keyslots[0].keyslot.number, 0);
}

TEST(a_refused_change_is_left_out_and_the_others_go_on)
{
	PAPER();

	paper_bind(&paper, paper_add(&paper, 0, paper_pbkdf2(1000), true), 0, "systemd-new");
	paper_add(&paper, 1, paper_pbkdf2(1000), true);
	upgrade(&paper, CONSENT());
	assert_int_equal(change_of(&paper, 0)->refusal.code, -ENODEV);
	assert_false(change_of(&paper, 0)->effect.writes);
	assert_true(change_of(&paper, 1)->effect.writes);
}

TEST(a_measured_time_far_from_the_predicted_one_is_explained)
{
	struct change *change;
	PAPER();

	paper_add(&paper, 0, paper_pbkdf2(1000), true);
	upgrade(&paper, CONSENT());
	change = paper.disk->changes;
	change->measured_ms = 7280;
	assert_string_equal(plan_explain_measured(&paper.plan, change).text, "");
	paper.plan.timings.source.is_this_one = true;
	assert_contains(plan_explain_measured(&paper.plan, change).text, "the predicted 1 s");
	change->measured_ms = 1050;
	assert_string_equal(plan_explain_measured(&paper.plan, change).text, "");
}

RUN_TESTS(cmocka_unit_test(a_measured_time_far_from_the_predicted_one_is_explained),
	  cmocka_unit_test(argon2_is_the_default_unless_something_needs_pbkdf2),
	  cmocka_unit_test(a_minimum_raises_what_is_below_it_and_leaves_the_rest),
	  cmocka_unit_test(only_consent_lowers_a_keyslot),
	  cmocka_unit_test(a_rewritten_keyslot_keeps_its_place_by_a_priority),
	  cmocka_unit_test(a_refused_change_is_left_out_and_the_others_go_on))
