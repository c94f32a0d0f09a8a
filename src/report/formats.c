// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats.h"

#include "base/interrupt.h"
#include "base/message.h"
#include "report/document.h"
#include "report/json_output.h"

#define UNKNOWN_OPTION "--kdfcal-failed\n"
#define NEITHER_YAML_NOR_JSON "@kdfcal-failed\n"

static const struct format formats[] = {
	{ .name = "text", .write = text_write },
	{ .name = "json", .shape = SHAPE_JSON, .explains_failure = true },
	{ .name = "csv", .write = csv_write, .shape = SHAPE_CSV, .explains_failure = true },
	{ "args", args_write, .for_programs = true, .for_keyslots = true,
	  .on_failure = UNKNOWN_OPTION },
	{ "env", env_write, .for_programs = true, .on_failure = "false\n" },
	{ "login.defs", login_defs_write, .for_programs = true, .for_passwords = true,
	  .on_failure = "KDFCAL_FAILED yes\n" },
	{ "kickstart", kickstart_write, .for_programs = true, .for_keyslots = true,
	  .lacks_threads = true, .lacks_hash = true, .on_failure = UNKNOWN_OPTION },
	{ "ansible", ansible_write, .for_programs = true, .for_keyslots = true,
	  .on_failure = NEITHER_YAML_NOR_JSON },
	{ "osbuild", osbuild_write, .for_programs = true, .for_keyslots = true, .lacks_hash = true,
	  .on_failure = NEITHER_YAML_NOR_JSON },
	{ "homectl", homectl_write, .for_programs = true, .for_keyslots = true, .key_bits = 256,
	  .on_failure = UNKNOWN_OPTION },
	{ "prometheus", .monitor = prometheus_write, .on_failure = "kdfcal_audit_success 0\n" },
	{ "nagios", .monitor = nagios_write, .exits_as_plugin = true,
	  .on_failure = "KDFCAL UNKNOWN - stopped by a signal\n" },
};

static bool monitor_has_report;

const struct format *format_at(size_t index)
{
	return index < ARRAY_SIZE(formats) ? &formats[index] : NULL;
}

const struct format *format_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (strcasecmp(name, formats[i].name) == 0)
			return &formats[i];
	return NULL;
}

void format_begin(const struct format *format)
{
	if (format->shape == SHAPE_JSON)
		json_output_prepare_for_signal();
	else
		interrupt_set_last_words(format->on_failure);
}

void format_write(const struct format *format, const struct report *report)
{
	if (format->shape == SHAPE_JSON) {
		CLEANUP(json_release) json_object *document = document_of_report(report);

		json_output_set(document);
		return;
	}
	format->write(stdout, report);
	output_push();
	interrupt_set_last_words(NULL);
}

void format_write_monitor(const struct format *format, const struct monitor_report *report)
{
	interrupt_hold();
	format->monitor(stdout, report);
	output_push();
	monitor_has_report = true;
	interrupt_set_last_words(NULL);
	interrupt_release();
}

void format_end(const struct format *format, const struct failure *failure)
{
	const struct monitor_report report = { .failure = line_printf("%s", failure->message) };

	if (format->shape == SHAPE_JSON)
		json_output_end(failure);
	else if (!failure->code)
		return;
	else if (format->monitor && !monitor_has_report)
		format_write_monitor(format, &report);
	else if (!format->monitor && format->on_failure)
		fputs(format->on_failure, stdout);
}
