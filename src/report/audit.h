// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "audit/audit.h"

/* A device as a JSON object, with an empty array of findings. */
json_object *audit_report_device(const struct audited_device *device);
void audit_report_finding(json_object *device, const struct finding *finding);

/* Adds the waits over all of the document's devices. */
void audit_report_totals(json_object *document);

/* The other formats are written from the JSON. */
void audit_report_text(FILE *out, json_object *document);
void audit_report_csv(FILE *out, json_object *document);
