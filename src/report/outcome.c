// SPDX-License-Identifier: GPL-2.0-or-later
/* What came of a plan, for people who have seen the plan. */
#include "base/units.h"
#include "report/advice.h"
#include "report/plan.h"

struct line plan_explain_measured(const struct plan *plan, const struct change *change)
{
	const struct result *result = &change->result;
	double gap_ms = fabs(change->measured_ms - result->predicted_ms);

	if (!plan->timings.source.is_this_one || !result->cell.kdf || result->slowdown.source ||
	    !keyslot_same_cost(&change->cost,
			       (struct keyslot_cost[]){ result_keyslot_cost(result) }) ||
	    !(gap_ms > fmax(result->high_ms - result->predicted_ms, 100)))
		return (struct line){ "" };
	return line_printf("If the machine was busy, expect the predicted %s at boot. 'kdfcal "
			   "audit --verify' checks that.",
			   format_time(result->predicted_ms).text);
}

void plan_write_change(FILE *out, const struct disk *disk, const struct change *change)
{
	struct line text = line_printf("%s: keyslot %d ", disk_path(disk), change->effect.number);
	bool is_like_boot = change->opener->kind == OPENER_HOST &&
			    !disk->spec->timing.profiles.count && !disk->spec->timing.slowdown;

	if (change->was_written)
		line_append(&text, change->was_resumed ? "is finished" : "is written");
	else if (change->effect.writes)
		line_append(&text, "is not written, since this is a dry run");
	else
		line_append(&text, "is unchanged (%s)", keyslot_describe(&change->cost).text);
	if (!isnan(change->measured_ms) && (change->was_written || !change->effect.writes))
		line_append(&text, ", and a test unlock took %s%s",
			    format_time(change->measured_ms).text,
			    is_like_boot ? "" : " here, in Linux");
	PARAGRAPH(out, "%s. %s", text.text, plan_explain_measured(disk->plan, change).text);
}

static void write_restore(FILE *out, const struct disk *disk)
{
	NOTE(out, "If the system does not boot, this restores the header%s:",
	     disk->was_converted ? ", after a warning that the device has no LUKS1 header" : "");
	wrap_command(out, 6,
		     line_printf("cryptsetup luksHeaderRestore %s --header-backup-file %s",
				 advice_lasting_name(disk).text,
				 text_pasteable_word(disk->backup.text).text)
			     .text);
}

static void write_disk_outcome(FILE *out, const struct disk *disk)
{
	const char *path = disk_path(disk);

	if (disk->was_restored)
		PARAGRAPH(out, "%s: the header is restored from %s.", path, disk->backup.text);
	if (disk->was_converted)
		PARAGRAPH(out, "%s is converted to LUKS2.", path);
	FOR_EACH_CHANGE (change, disk)
		if (change->was_written && change->effect.number >= 0)
			plan_write_change(out, disk, change);
	if (disk->failure.code)
		PARAGRAPH(out, "%s: its upgrade is unfinished%s.", path,
			  disk->failure.code == -EINTR ? "" : ", for the error below");
	else if (disk->absent)
		PARAGRAPH(out, "%s is absent, and is left for another run.", path);
	else if (!disk_writes(disk))
		PARAGRAPH(out, "%s is unchanged.", path);
	if (disk->failure.code != -EINTR && (disk->failure.code || !disk->spec->consent.attended))
		advice_write_remains(out, disk);
	if (disk->has_backup)
		write_restore(out, disk);
	if (!disk->failure.code && !disk->spec->consent.attended)
		advice_write_findings(out, disk);
}

static bool has_strengthened(const struct disk *disk)
{
	FOR_EACH_CHANGE (change, disk)
		if (change->was_written && !change->as_random &&
		    audit_findings_about(&disk->now, change->old.number) & WEAK_FINDINGS)
			return true;
	return false;
}

void plan_write_outcome(FILE *out, const struct plan *plan)
{
	bool any_backup = false, any_strengthened = false;

	FOR_EACH_DISK (disk, plan) {
		write_disk_outcome(out, disk);
		any_backup |= disk->has_backup;
		any_strengthened |= has_strengthened(disk);
	}
	if (any_backup)
		PARAGRAPH(out,
			  "After a good boot, destroy the backups: they hold the old keyslots.");
	if (any_strengthened)
		PARAGRAPH(out, "An SSD or an old backup may keep a weak keyslot; see 'cryptsetup "
			       "reencrypt'.");
}
