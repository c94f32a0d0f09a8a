// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/judge.h"
#include "luks/steps.h"

static void judge_journal(struct judge *judge)
{
	const struct header *header = &judge->device->header;
	const struct keyslot *found[ROLES] = { 0 };
	struct journal journal;
	int r = journal_read(header, &journal);
	struct label place = journal_place(header, journal.token);
	struct remedy remedy = { REMEDY_REMOVE_TOKEN, journal.token };
	struct line message;

	if (journal.token < 0)
		return;
	if (header->version == 1)
		remedy = NO_REMEDY;
	if (r < 0) {
		judge_report(judge, FINDING_INTERRUPTED, -1, remedy,
			     "This kdfcal cannot read the unfinished write in %s.", place.text);
		return;
	}
	if (journal.is_retune)
		steps_locate(&journal, header, found);
	for (enum role role = 0; role < ROLES; role++) {
		if (!found[role])
			continue;
		/* The fix goes by the spare only if that is all that is left. */
		if (role == ROLE_NEW || !judge->unfinished)
			remedy = (struct remedy){ REMEDY_FINISH, found[role]->number };
		judge->unfinished |= 1U << found[role]->number;
	}
	judge->changes_key = journal.changes_key;
	if (judge->device->being_written) {
		judge->live_spare = found[ROLE_SPARE] ? found[ROLE_SPARE]->number : -1;
		return;
	}
	message = line_printf("An interrupted %s of keyslot %d left its journal in %s",
			      journal_operation(&journal), journal.new.number, place.text);
	if (found[ROLE_SPARE])
		line_append(&message, ", and the spare keyslot %d", found[ROLE_SPARE]->number);
	if (judge->unfinished)
		line_append(&message, ". Run the same command again, or this one");
	judge_report(judge, FINDING_INTERRUPTED, journal.new.number, remedy, "%s",
		     text_sentence(message.text).text);
}

void judge_header(struct judge *judge)
{
	const struct header *header = &judge->device->header;

	if (*header->overwriter.text) {
		judge_report(judge, FINDING_OVERWRITTEN, -1, NO_REMEDY,
			     "The device also holds %s, and only one copy of the LUKS2 header is "
			     "left. Do not repair that unless you want to give up the %s.",
			     header->overwriter.text, header->overwriter.text);
		return;
	}
	if (!header_first_bound(header))
		judge_report(judge, FINDING_NO_KEYSLOT, -1, NO_REMEDY,
			     "No keyslot holds the volume's key, so no passphrase opens it. Only a "
			     "header backup or the volume key itself can.");
	if (header_is_reencrypting(header))
		judge_report(judge, FINDING_REENCRYPTING, -1,
			     (struct remedy){ REMEDY_REENCRYPT, -1 },
			     "A reencryption is unfinished. Until it ends, the old volume key is "
			     "in use and no keyslot can be changed.");
	/* A running write updates the two copies one after the other. */
	if (header->damaged_copy && !judge->device->being_written)
		judge_report(judge, FINDING_DAMAGED_HEADER, -1,
			     (struct remedy){ REMEDY_REPAIR, -1 },
			     "One of the two copies of the header is damaged or out of date.");
	judge_journal(judge);
}
