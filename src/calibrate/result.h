// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "calibrate/model.h"

enum rounding {
	ROUND_NEAREST,
	ROUND_DOWN,
	ROUND_UP,
};

/* What a saved model may stand in for, beyond its own shape and the memory sizes in between. */
enum latitude {
	LATITUDE_NONE,
	LATITUDE_KEY_SIZE, /* PBKDF2 is scaled by its blocks */
	LATITUDE_KEYSLOT,  /* also, lanes beyond the machine's CPUs count as its CPUs */
	LATITUDE_DIGEST,   /* also, the digest speed that every profile records will do */
};

/* One question: a KDF at one memory size, and a target or a given t_cost. */
struct cell {
	const struct kdf *kdf;
	struct kdf_cost cost;      /* its t_cost counts only without a target */
	uint64_t asked_memory_kib; /* before the KDF's own steps; 0 if no size was asked */
	double target_ms;          /* NAN if the t_cost is given */
	double extra_ms;           /* the rest of the unlock, which no t_cost changes */
	enum rounding rounding;
	double tolerance; /* a fraction of the target */
	/* How far memory may give way to fit, and to meet the target; 0 if it may not. */
	uint64_t floor_to_fit_kib, floor_for_time_kib;
	bool auto_memory;       /* its size is only a ceiling */
	const char *size_limit; /* what has set that, or lowered the default size; or NULL */
	uint64_t spare_kib;     /* the most memory that kdfcal may suggest; 0 for none */
	bool allow_slower, verify;
	bool default_memory, default_target; /* nobody asked for this very value */
	bool relied_on;                      /* a program or a write acts on the answer */
	bool allow_disturbed;
	bool is_to_be_written; /* so it may not take longer than any target could */
	enum latitude latitude;
	double longest_ms;  /* the longest time that its model has to predict */
	double patience_ms; /* no further run is begun that would end after this; 0 for no limit */
};

enum status {
	STATUS_OK,
	STATUS_COARSE,
	STATUS_UNREACHABLE,
	STATUS_NO_MEMORY,
	STATUS_FAILED,
};

/* A t_cost and its time, which is NAN if there is no such step. */
struct step {
	uint32_t t_cost;
	double ms;
};

/* A larger size for the same wait. It is all zero if there is none. */
struct stronger {
	struct kdf_cost cost; /* whose t_cost is a guess */
	double wait_ms;
	double factor; /* by which it lowers an attacker's likely rate */
};

/* The answer to a cell. A time that does not apply is NAN. */
struct result {
	struct cell cell;
	enum status status;
	struct kdf_cost cost;
	bool adjusted_memory, adjusted_time;
	double predicted_ms, low_ms, high_ms, measured_ms;
	double range_of_runs; /* the factor of that range which a quieter machine could narrow */
	bool measured_under_load; /* so that the idle machine would take predicted_ms */
	struct slowdown slowdown; /* which those times include */
	struct step least, below, above;
	unsigned int disturbance;
	uint64_t suggested_memory_kib; /* a size that would meet an unreachable target, or 0 */
	uint64_t fitting_memory_kib;   /* one that would fit where no allowed size does, or 0 */
	int error;                     /* of the run or the profile that gave no model, or 0 */
	struct label error_option;     /* that would lift that, or "" */
	struct line reason;            /* why there is no t_cost, or why memory gave way */
	struct stronger stronger;
	const char *profile;
	bool interpolated;
	uint64_t modelled_kib; /* the size of the model that the times are scaled from */

	/* Writes only. */
	const char *action, *path;
	int keyslot;
	double cumulative_ms, previous_guesses_per_s;
	bool random_key;
};

/* A result with the cell's own cost and no times. */
struct result result_for_cell(const struct cell *cell);

static inline bool result_has_cost(const struct result *result)
{
	return result->status == STATUS_OK || result->status == STATUS_COARSE;
}

static inline bool result_is_too_slow(const struct result *result)
{
	return result->status == STATUS_UNREACHABLE && isnan(result->below.ms);
}

bool result_is_too_long_to_write(const struct result *result);

/* Makes it the result of the latest failure. */
void result_give_up(struct result *result, int error);

/* Sets the status, the t_cost and the times from a model of the result's shape. */
void result_choose(struct result *result, const struct model *model);

/* Sets the times of the least cost, and the steps on either side of the target. */
void result_find_steps(struct result *result, const struct model *model);

/* Sets the t_cost and its times. */
void result_predict(struct result *result, const struct model *model, uint32_t t_cost);

/* Why a result has no cost, and the way out. */
struct line result_why_no_cost(const struct result *result);

/* Fails for a result without a cost, or for one that is too uncertain or too long for its use. */
int result_check(const struct result *result);

const char *status_name(enum status status);
