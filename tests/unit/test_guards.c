// SPDX-License-Identifier: GPL-2.0-or-later
/* The guards, on headers in memory. */
#include "unit.h"

#include "base/message.h"
#include "paper.h"
#include "report/formats.h"
#include "report/plan.h"

#define PAPER(mib)                              \
	CLEANUP(paper_free) struct paper paper; \
	paper_init(&paper, mib)

static int retune(struct paper *paper, struct keyslot_cost cost, struct consent consent)
{
	return paper_write(paper, OPERATION_RETUNE, cost, consent);
}

static int retune_to(struct paper *paper, struct keyslot_cost cost, enum priority priority)
{
	return retune(paper, cost, CONSENT(.has_priority = true, .priority = priority));
}

static const struct consent none = { .keyslot = -1 }, weak = { .keyslot = -1, .weak = true },
			    attended = { .keyslot = -1, .attended = true };

TEST(leaving_pbkdf2_raises_the_grub_question_whatever_else_is_there)
{
	PAPER(4096);

	paper_add(&paper, 0, paper_pbkdf2(700000), true);
	paper_add(&paper, 1, paper_pbkdf2(700000), false);
	assert_int_equal(retune(&paper, paper_argon2(32, 4), weak), -ECANCELED);
	assert_int_equal(paper.question.kind, QUESTION_GRUB);
	assert_int_equal(
		retune(&paper, paper_argon2(32, 4), CONSENT(.opener.source = CLAIM_BY_OPTION)), 0);
	assert_int_equal(retune(&paper, paper_pbkdf2(800000), attended), 0);
}

TEST(weak_and_weaker_keyslots_need_consent)
{
	PAPER(4096);

	paper_bind(&paper, paper_add(&paper, 0, paper_argon2(2, 9), true), 0, "clevis");
	assert_int_equal(retune(&paper, paper_argon2(4, 9), attended), -ECANCELED);
	assert_contains(failure_message(), "below the published minimum");
	assert_int_equal(retune(&paper, paper_argon2(4, 9), weak), 0);
	assert_int_equal(retune(&paper, paper_argon2(2, 9), none), 0);
	assert_false(paper.change->effect.writes);

	paper.disk->found.keyslots[0].kdf = paper_argon2(64, 9);
	assert_int_equal(retune(&paper, paper_argon2(32, 99), attended), -ECANCELED);
	assert_contains(failure_message(), "weaker than keyslot 0");
	assert_int_equal(retune(&paper, paper_argon2(32, 99), weak), 0);
}

TEST(no_keyslot_goes_behind_one_that_does_not_fit)
{
	const struct keyslot_cost cost = paper_argon2(64, 4);
	PAPER(240);

	paper_add(&paper, 0, paper_argon2(32, 4), true);
	paper_add(&paper, 1, paper_argon2(300, 4), false);
	assert_int_equal(retune_to(&paper, cost, PRIORITY_NORMAL), -ECANCELED);
	assert_contains(failure_message(), "Use --priority prefer");
	assert_int_equal(retune(&paper, cost, weak), -ECANCELED);
	assert_int_equal(paper.question.kind, QUESTION_FIRST);
	assert_int_equal(retune_to(&paper, cost, PRIORITY_PREFER), 0);
	assert_int_equal(paper.journal.spare.priority, PRIORITY_PREFER);

	assert_int_equal(paper_write(&paper, OPERATION_ADD_KEY, cost, none), -ECANCELED);
	assert_contains(failure_message(), "keyslot 2 would not open at boot");

	paper.disk->found.keyslots[0].priority = paper.disk->found.keyslots[1].priority =
		PRIORITY_PREFER;
	assert_int_equal(retune(&paper, cost, attended), -ECANCELED);
	assert_int_equal(paper.question.kind, QUESTION_NONE);
	assert_contains(failure_message(), "Give keyslot 1 less memory");
}

TEST(a_priority_alone_is_judged_too)
{
	PAPER(240);

	paper_add(&paper, 1, paper_argon2(300, 4), false);
	paper_add(&paper, 0, paper_argon2(32, 4), true)->priority = PRIORITY_PREFER;
	assert_int_equal(retune_to(&paper, paper_argon2(32, 4), PRIORITY_NORMAL), -ECANCELED);
	assert_true(paper.change->effect.writes && !paper.change->effect.derives);
	assert_int_equal(retune_to(&paper, paper_argon2(32, 4), PRIORITY_IGNORE), 0);
}

TEST(nobody_elses_key_is_shut_out)
{
	PAPER(240);

	paper_bind(&paper, paper_add(&paper, 1, paper_pbkdf2(1000), false), 0, "clevis");
	paper_add(&paper, 0, paper_argon2(300, 4), true);
	assert_int_equal(retune_to(&paper, paper_argon2(300, 4), PRIORITY_PREFER), -ECANCELED);
	assert_contains(failure_message(), "Keyslot 1 is never tried");
	paper_bind(&paper, &paper.disk->found.keyslots[0], 0, "systemd-tpm2");
	assert_int_equal(retune_to(&paper, paper_argon2(300, 4), PRIORITY_PREFER), 0);
}

TEST(a_fault_that_is_there_already_stops_nothing)
{
	PAPER(240);

	paper_add(&paper, 1, paper_argon2(300, 4), false);
	paper_add(&paper, 2, paper_pbkdf2(1000), false);
	paper_add(&paper, 0, paper_argon2(32, 4), true);
	assert_int_equal(retune(&paper, paper_argon2(64, 4), none), 0);
	assert_int_equal(retune(&paper, paper_argon2(256, 4), none), -ENOMEM);
}

TEST(grub_has_a_ceiling_and_goes_on_past_it)
{
	struct consent for_grub = CONSENT(.opener = { CLAIM_BY_OPTION, OPENER_GRUB });
	PAPER(4096);

	paper_add(&paper, 0, paper_argon2(32, 4), true);
	paper_add(&paper, 1, paper_argon2(1024, 4), false);
	assert_int_equal(retune(&paper, paper_argon2(1024, 4), for_grub), -ENOMEM);
	/* An allocation that fails costs GRUB no time, but a keyslot that fits does. */
	assert_int_equal(retune(&paper, paper_argon2(64, 4), for_grub), 0);
	paper_add(&paper, 2, paper_argon2(512, 4), false);
	assert_int_equal(retune(&paper, paper_argon2(64, 4), for_grub), -ECANCELED);
	assert_null(strstr(failure_message(), "prefer"));
	for_grub.attended = true;
	assert_int_equal(retune(&paper, paper_argon2(64, 4), for_grub), 0);
}

TEST(a_longer_wait_is_a_question)
{
	PAPER(4096);

	paper_add(&paper, 0, paper_argon2(32, 4), true);
	paper_add(&paper, 1, paper_argon2(25, 4), false);
	assert_int_equal(retune(&paper, paper_argon2(100, 10), none), 0);
	assert_int_equal(retune(&paper, paper_argon2(100, 9), attended), -ECANCELED);
	assert_contains(failure_message(), "adds 100 ms");
	assert_int_equal(paper.question.kind, QUESTION_FIRST);
	assert_int_equal(retune(&paper, paper_argon2(100, 9), CONSENT(.longer_wait = true)), 0);
}

TEST(a_size_near_the_searchs_answer_is_kept)
{
	struct margin margin = { paper_argon2(100, 4), .is_final = true, .tolerance = 0.1 };
	const struct {
		uint64_t mib;
		uint32_t t_cost;
		bool met;
	} keyslots[] = { { 100, 4, true }, { 72, 4, true },   { 80, 5, true },  { 190, 4, true },
			 { 68, 4, false }, { 40, 10, false }, { 210, 4, false } };

	margin.least_kib = 32 * KIB_PER_MIB;
	margin.most_kib = 256 * KIB_PER_MIB;
	for (size_t i = 0; i < ARRAY_SIZE(keyslots); i++) {
		struct keyslot_cost cost = paper_argon2(keyslots[i].mib, keyslots[i].t_cost);

		assert_int_equal(margin_admits(&margin, &cost), keyslots[i].met);
	}
	margin.most_kib = 110 * KIB_PER_MIB;
	assert_false(margin_admits(&margin, (struct keyslot_cost[]){ paper_argon2(120, 4) }));
	margin.least_kib = margin.most_kib = 0;
	assert_false(margin_admits(&margin, (struct keyslot_cost[]){ paper_argon2(99, 4) }));
}

static char *shown;

static void keep_shown(const char *text)
{
	shown = strdup(text);
}

static char *show_plan(struct paper *paper)
{
	static const struct message_sink sink = { .notice = keep_shown };

	paper->spec.format = format_find("text");
	message_redirect(&sink);
	assert_int_equal(plan_show(&paper->plan, BY_KEYSLOT), 0);
	message_redirect(NULL);
	return shown;
}

TEST(a_size_that_is_likely_stronger_can_still_need_consent)
{
	CLEANUP(free_pointer) char *text = NULL;
	PAPER(8192);

	paper_add(&paper, 0, paper_argon2(64, 400), true);
	assert_int_equal(retune_to(&paper, paper_argon2(1024, 24), PRIORITY_NORMAL), -ECANCELED);
	assert_contains(failure_message(), "an attacker whose card is large enough");
	assert_int_equal(retune_to(&paper, paper_argon2(64, 480), PRIORITY_NORMAL), 0);
	paper.change->result.cell.target_ms = 30000;
	paper.change->result.stronger = (struct stronger){ paper_argon2(1024, 29).cost, 30000, 7 };
	text = show_plan(&paper);
	assert_contains(text, "--mem 1G is about 7 times as strong");
	assert_contains(text, "--allow-weak");
	free(text);
	paper.change->result.stronger.cost.t_cost = 31;
	text = show_plan(&paper);
	assert_null(strstr(text, "--allow-weak"));
}

TEST(the_summary_is_one_table_within_80_columns)
{
	CLEANUP(free_pointer) char *text = NULL;
	PAPER(8192);

	paper_add(&paper, 0, paper_argon2(1000, 100), true);
	paper_bind(&paper, paper_add(&paper, 1, paper_pbkdf2(2000000), false), 0,
		   "systemd-recovery");
	assert_int_equal(retune_to(&paper, paper_argon2(4000, 123), PRIORITY_PREFER), 0);
	text = show_plan(&paper);
	assert_contains(text, "/dev/sda3, LUKS2, opened by cryptsetup");
	assert_contains(text, "stays");
	assert_contains(text, " 492 s");
	for (char *rest = text; rest;)
		assert_in_range(strlen(strsep(&rest, "\n")), 0, 80);
}

RUN_TESTS(cmocka_unit_test(leaving_pbkdf2_raises_the_grub_question_whatever_else_is_there),
	  cmocka_unit_test(weak_and_weaker_keyslots_need_consent),
	  cmocka_unit_test(no_keyslot_goes_behind_one_that_does_not_fit),
	  cmocka_unit_test(a_priority_alone_is_judged_too),
	  cmocka_unit_test(nobody_elses_key_is_shut_out),
	  cmocka_unit_test(a_fault_that_is_there_already_stops_nothing),
	  cmocka_unit_test(grub_has_a_ceiling_and_goes_on_past_it),
	  cmocka_unit_test(a_longer_wait_is_a_question),
	  cmocka_unit_test(a_size_near_the_searchs_answer_is_kept),
	  cmocka_unit_test(a_size_that_is_likely_stronger_can_still_need_consent),
	  cmocka_unit_test(the_summary_is_one_table_within_80_columns))
