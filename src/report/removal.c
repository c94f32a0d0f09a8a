// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/removal.h"

#include "plan/guards.h"
#include "report/csv.h"
#include "report/document.h"
#include "report/formats.h"
#include "report/json_output.h"
#include "report/notes.h"

void removal_write_notes(FILE *out, const struct disk *disk)
{
	int number = disk->consent.keyslot;
	const struct keyslot *keyslot = header_keyslot(&disk->found, number);
	struct line doubt = guard_removal_doubt(disk, &disk->found, &disk->after.header);

	if (!keyslot) {
		NOTE(out, "Keyslot %d is gone already, and the header only has to be tidied.",
		     number);
		return;
	}
	NOTE(out, "Keyslot %d will be wiped. Any earlier header backup still holds it.", number);
	if (!keyslot->bound)
		NOTE(out, "Its key is not the volume's, and another program may need it.");
	else if (disk->spec->key_files.count || !disk->authorising_key.is_text)
		NOTE(out, "Only a key file was tried. Make sure that somebody knows one of the "
			  "remaining passphrases.");
	FOR_EACH_KEYSLOT (left, &disk->after.header)
		if (audit_findings_about(&disk->after, left->number) & WEAK_FINDINGS)
			NOTE(out, "Keyslot %d stays, and is weak. 'kdfcal audit' has its fix.",
			     left->number);
	if (*doubt.text)
		NOTE(out,
		     "Warning: the boot may need keyslot %d: %s. Go on only if you are sure that "
		     "it does not.",
		     number, doubt.text);
}

void removal_write_result(const struct disk *disk)
{
	CLEANUP(json_release) json_object *document = document_new(&disk->plan->timings.machine);
	json_object *results = json_set_array(document, "results");
	json_object *result = json_append_object(results);
	const char *action = "removed", *outcome = "is removed";

	if (!disk->changes->effect.writes) {
		action = "unchanged";
		outcome = "is not in use, so there is nothing to do";
	} else if (disk->spec->dry_run) {
		action = "dry-run";
		outcome = "would be removed";
	}
	if (disk->changes->effect.writes && !disk->changes->effect.removed) {
		action = disk->spec->dry_run ? action : "written";
		outcome = "is not in use, and only the header needed tidying";
	}
	json_set_text(result, "path", disk_path(disk));
	json_set_count(result, "keyslot", disk->consent.keyslot);
	json_set_text(result, "action", action);
	if (disk->spec->format->shape == SHAPE_TEXT)
		wrap_print(stdout, "", "Keyslot %d of %s %s.", disk->consent.keyslot,
			   disk_path(disk), outcome);
	else if (disk->spec->format->shape == SHAPE_JSON)
		json_output_set(document);
	else
		csv_write_rows(stdout, results);
}
