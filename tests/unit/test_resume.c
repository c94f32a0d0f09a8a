// SPDX-License-Identifier: GPL-2.0-or-later
/* What is believed of a journal, on headers in memory. */
#include "unit.h"

#include "paper.h"

/* The journal of a retune of keyslot 0 whose spare is recorded, and whose old keyslot is gone. */
static void interrupt(struct paper *paper)
{
	paper_init(paper, 4096);
	paper->disk->found.tokens[0].type = label_printf(JOURNAL_TOKEN_TYPE);
	paper->disk->journal = (struct journal){
		.is_retune = true,
		.old = { 0, { "gone" }, paper_argon2(64, 4), PRIORITY_NORMAL },
		.spare = { 31, { "salt 31" }, paper_argon2(64, 4), PRIORITY_NORMAL },
		.new = { 0, { "" }, paper_argon2(128, 9), PRIORITY_NORMAL },
	};
}

#define PAPER()                                 \
	CLEANUP(paper_free) struct paper paper; \
	interrupt(&paper)

static int finish(struct paper *paper, struct consent consent)
{
	consent.longer_wait = true;
	return paper_write(paper, OPERATION_RETUNE, paper_argon2(128, 9), consent);
}

TEST(cost_cipher_and_hash_never_come_from_the_token)
{
	PAPER();

	paper_add(&paper, 31, paper_argon2(64, 4), true);
	paper.disk->journal.new.kdf = paper.disk->journal.old.kdf = paper_pbkdf2(1000);
	paper.disk->journal.cipher = label_printf("aes-ecb");
	assert_int_equal(finish(&paper, CONSENT()), 0);
	assert_true(paper.change->own.resumed && paper.change->effect.removed == 1U << 31);
	assert_int_equal(paper.change->effect.number, 0);
	assert_true(keyslot_same_cost(&paper.journal.new.kdf,
				      (struct keyslot_cost[]){ paper_argon2(128, 9) }));
	assert_string_equal(paper.journal.spare.kdf.hash.text, "sha512");
	assert_string_equal(paper.journal.cipher.text, PAPER_CIPHER);

	/* The cost to compare with is the spare's, whatever the token says of the old keyslot. */
	assert_int_equal(paper_write(&paper, OPERATION_RETUNE, paper_argon2(32, 4), CONSENT()),
			 -ECANCELED);
	assert_contains(failure_message(), "weaker than keyslot 31");
}

TEST(a_keyslot_among_peoples_keys_is_no_spare)
{
	PAPER();

	paper_add(&paper, 0, paper_argon2(64, 4), true);
	paper_add(&paper, 1, paper_argon2(64, 4), false);
	paper.disk->journal.old.salt = label_printf("salt 0");
	paper.disk->journal.spare = journal_keyslot_of(&paper.disk->found.keyslots[1]);
	assert_int_equal(finish(&paper, CONSENT()), 0);
	assert_true(!paper.change->own.resumed && paper.change->effect.removed == 1U << 0);

	/* Nor does the owner's keyslot become the spare, and the other one the old keyslot. */
	paper.disk->journal.old = paper.disk->journal.spare;
	paper.disk->journal.spare = journal_keyslot_of(&paper.disk->found.keyslots[0]);
	assert_int_equal(finish(&paper, CONSENT()), 0);
	assert_true(!paper.change->own.resumed && paper.change->effect.removed == 1U << 0);
}

TEST(a_wiped_keyslot_goes_and_an_unrecorded_one_stays)
{
	PAPER();

	paper_add(&paper, 0, paper_argon2(128, 9), false);
	paper_add(&paper, 31, paper_argon2(64, 4), true);
	assert_int_equal(finish(&paper, CONSENT()), 0);
	assert_int_equal(paper.change->effect.removed, 1U << 31);
	assert_int_equal(paper.change->effect.number, 1);

	paper.disk->journal.old.salt = label_printf("salt 0");
	assert_int_equal(finish(&paper, CONSENT()), 0);
	assert_int_equal(paper.change->effect.removed, 1U << 31 | 1U << 0);
	assert_int_equal(paper.change->effect.number, 0);

	/* The spare would have had the tokens and the cipher of a keyslot that it replaced. */
	paper.disk->found.keyslots[0].cipher = label_printf("twofish-xts-plain64");
	assert_int_equal(finish(&paper, CONSENT()), 0);
	assert_int_equal(paper.change->effect.removed, 1U << 31);
	paper.disk->found.keyslots[0].cipher = paper.disk->found.keyslots[1].cipher;
	paper_bind(&paper, &paper.disk->found.keyslots[0], 1, "clevis");
	assert_int_equal(finish(&paper, CONSENT()), 0);
	assert_int_equal(paper.change->effect.removed, 1U << 31);
}

TEST(the_priority_ignore_needs_more_than_the_tokens_word)
{
	PAPER();

	paper.disk->journal.old.priority = PRIORITY_IGNORE;
	paper.disk->journal.new.salt = paper_add(&paper, 0, paper_argon2(64, 4), true)->salt;
	assert_int_equal(finish(&paper, CONSENT()), 0);
	assert_int_equal(paper.journal.new.priority, PRIORITY_NORMAL);

	paper_add(&paper, 31, paper_argon2(64, 4), true);
	assert_int_equal(finish(&paper, CONSENT(.weak = true)), -ECANCELED);
	assert_int_equal(finish(&paper, CONSENT(.attended = true)), -ECANCELED);
	assert_int_equal(finish(&paper, (struct consent){ .keyslot = 31 }), -ECANCELED);
	assert_int_equal(finish(&paper, (struct consent){ .keyslot = 0 }), -ECANCELED);
	paper.disk->found.keyslots[0].priority = PRIORITY_IGNORE;
	assert_int_equal(finish(&paper, (struct consent){ .keyslot = 0 }), 0);
	assert_int_equal(paper.journal.new.priority, PRIORITY_IGNORE);
}

TEST(removing_a_pbkdf2_spare_raises_the_grub_question)
{
	PAPER();

	paper_add(&paper, 31, paper_pbkdf2(700000), true);
	paper.disk->journal.new.salt = paper_add(&paper, 0, paper_argon2(128, 9), true)->salt;
	assert_int_equal(finish(&paper, CONSENT()), -ECANCELED);
	assert_false(paper.change->effect.derives);
	assert_contains(failure_message(), "GRUB");
}

RUN_TESTS(cmocka_unit_test(cost_cipher_and_hash_never_come_from_the_token),
	  cmocka_unit_test(a_keyslot_among_peoples_keys_is_no_spare),
	  cmocka_unit_test(a_wiped_keyslot_goes_and_an_unrecorded_one_stays),
	  cmocka_unit_test(the_priority_ignore_needs_more_than_the_tokens_word),
	  cmocka_unit_test(removing_a_pbkdf2_spare_raises_the_grub_question))
