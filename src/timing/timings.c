// SPDX-License-Identifier: GPL-2.0-or-later
#include "timing/timings.h"

#include "base/activity.h"
#include "calibrate/stronger.h"
#include "kdf/registry.h"

#define DIGEST_LONGEST_MS 25

int timings_open(const struct timing_spec *spec, struct timings *out)
{
	out->spec = *spec;
	out->given_slowdown = spec->slowdown;
	machine_read("", &out->machine);
	out->here = (struct this_machine){ .machine = &out->machine,
					   .verbose = spec->verbose,
					   .max_time_ms = spec->max_time_ms };
	out->grub = (struct grub_speed){ .foreign_root = spec->system->root.directory.text,
					 .is_this_machine = !spec->profiles.count };
	out->profiles.ignores_slowdowns = spec->slowdown > 0;
	out->source = spec->profiles.count ? profiles_source(&out->profiles)
					   : this_machine_source(&out->here);
	return failure_blame("--profile", profiles_load(&spec->profiles, &out->profiles));
}

void timings_close(struct timings *timings)
{
	profiles_free(&timings->profiles);
	this_machine_free(&timings->here);
	free(timings->used.all);
}

bool timings_are_of_this_machine(const struct timings *timings)
{
	return timings->source.is_this_one && !timings->spec.slowdown &&
	       timings->spec.opener == OPENER_HOST;
}

int timings_check_verifiable(const struct timings *timings)
{
	if (timings->source.is_this_one && !timings->spec.slowdown)
		return 0;
	return fail(-EINVAL,
		    "--verify cannot be used with %s: this machine is not the one that unlocks",
		    timings->spec.slowdown ? "--slowdown" : "--profile");
}

unsigned int timings_disturbance(const struct timings *timings)
{
	unsigned int disturbance = 0;

	FOR_EACH (model, timings->used.all, timings->used.count)
		disturbance |= model->disturbance;
	return disturbance & ~(unsigned int)DISTURBED_BY_SPREAD;
}

const char *timings_foreign_architecture(const struct timings *timings)
{
	return timings->source.is_this_one ? timings->spec.system->architecture.text : "";
}

bool timings_know_memory(const struct timings *timings, bool has_ceiling)
{
	return !*timings_foreign_architecture(timings) || has_ceiling ||
	       timings->spec.unlock_memory_kib;
}

int timings_check_size(const struct timings *timings, const struct cell *cell, bool has_ceiling)
{
	if (timings_know_memory(timings, has_ceiling) || !cell->cost.memory_kib ||
	    !(cell->auto_memory || (cell->default_memory && cell->relied_on)))
		return 0;
	return fail_without(
		"--unlock-mem", -ECANCELED,
		"%s/ is a system for %s, so its memory cannot be taken from this machine. Give "
		"a --profile that was measured on that one, its RAM as --unlock-mem, or a size "
		"as --mem.",
		timings->spec.system->root.directory.text, timings_foreign_architecture(timings));
}

void timings_limit_memory(uint64_t unlock_memory_kib, struct memory_room *room)
{
	if (unlock_memory_kib)
		memory_room_lower(
			room, kdf_room_within(unlock_memory_kib),
			line_printf("--unlock-mem %s", format_size_option(unlock_memory_kib).text)
				.text);
}

struct memory_room timings_boot_room(const struct timings *timings, enum opener_kind opener)
{
	struct memory_room room = { .kib = UINT64_MAX };

	if (opener == OPENER_GRUB)
		memory_room_lower(&room, GRUB_MEMORY_KIB_MAX, "GRUB, with some firmware,");
	if (!*timings_foreign_architecture(timings))
		timings->source.limit_boot_memory(timings->source.times.context, &room);
	timings_limit_memory(timings->spec.unlock_memory_kib, &room);
	return room;
}

void size_limit_lower(struct size_limit *limit, uint64_t kib, const char *name)
{
	if (kib < limit->kib)
		*limit = (struct size_limit){ kib, name };
}

static void lower_to_whole_mib(struct size_limit *limit, uint64_t kib, const char *name)
{
	size_limit_lower(limit, kib - kib % KIB_PER_MIB, name);
}

/* One of so many equal parts of all the memory that Linux has at boot. */
static uint64_t part_of_ram_kib(const struct timings *timings, uint64_t parts)
{
	uint64_t room_kib = timings_boot_room(timings, OPENER_HOST).kib;

	return room_kib / parts + (room_kib % parts + UNLOCK_OVERHEAD_KIB) / parts;
}

void timings_spare_memory(const struct timings *timings, struct size_limit *limit)
{
	const struct volume_boot *boot = timings->spec.boot;

	lower_to_whole_mib(limit, part_of_ram_kib(timings, 2),
			   timings->spec.unlock_memory_kib ? "half of the RAM or of --unlock-mem"
							   : "half of the RAM");
	lower_to_whole_mib(limit, timings_boot_room(timings, timings->spec.opener).kib,
			   "all that the unlocker can have");
	if (boot && boot->doubles_memory)
		lower_to_whole_mib(limit, part_of_ram_kib(timings, 4),
				   "a quarter of the RAM, since booster may double it");
	if (boot && boot->by_kdump && boot->kernel.crashkernel_kib)
		lower_to_whole_mib(limit, boot->kernel.crashkernel_kib / 2,
				   "half of the memory that kdump has");
}

void timings_share_memory(const struct timings *timings, struct size_limit *limit)
{
	const struct volume_boot *boot = timings->spec.boot;

	if (boot && boot->opened_at_once > 1)
		lower_to_whole_mib(
			limit, MAX(part_of_ram_kib(timings, 2 * boot->opened_at_once), KIB_PER_MIB),
			"a share of half of the RAM, since the boot may open its volumes at once");
}

int timings_unlock_kdf(struct timings *timings, enum kdf_family family, const char *hash,
		       const struct kdf **out)
{
	return unlock_kdfs_find(&timings->kdfs, timings->spec.opener, family, hash, out);
}

static uint64_t room_kib(void *context, const struct kdf *kdf, struct line *out_limit)
{
	const struct timings *timings = context;
	const struct timing_source *times = &timings->source.times;
	struct memory_room room = { .kib = UINT64_MAX };
	struct line limit = { "" };
	uint64_t kib = times->room_kib(times->context, kdf, &limit);

	if (timings->spec.derived_here)
		room = live_room(&timings->machine,
				 registry_find(kdf_luks_type(kdf), "libcryptsetup"));
	memory_room_lower(&room, kib, limit.text);
	timings_limit_memory(timings->spec.unlock_memory_kib, &room);
	if (timings->spec.must_boot) {
		struct memory_room boot = timings_boot_room(timings, timings->spec.opener);

		memory_room_lower(&room, boot.kib, boot.limit.text);
	}
	*out_limit = room.limit;
	return room.kib;
}

const struct grub_build *timings_grub_build(const struct timings *timings)
{
	return timings->spec.boot ? &timings->spec.boot->grub_build
				  : &timings->spec.system->grub.build;
}

/* `recorded` is a profile's. It holds unless it is for another GRUB than the system has. */
static struct slowdown slowdown_of(struct timings *timings, const struct kdf *kdf,
				   const struct slowdown *recorded)
{
	/* Only --root says that the system here is the one that a profile is for. */
	bool knows_build = timings->source.is_this_one || timings->spec.boot ||
			   timings->spec.system->root_was_named;
	const struct grub_build unknown = { 0 },
				*build = knows_build ? timings_grub_build(timings) : &unknown;

	if (timings->spec.slowdown)
		return (struct slowdown){ SLOWDOWN_GIVEN, timings->spec.slowdown, 1, 1, 0 };
	if (recorded->source && (!recorded->grub_version || !build->version ||
				 recorded->grub_version == build->version))
		return *recorded;
	return kdf->serial ? grub_speed_slowdown(&timings->grub, build, kdf)
			   : (struct slowdown){ 0 };
}

int timings_model(struct timings *timings, const struct cell *cell, struct model *out)
{
	const struct timing_source *times = &timings->source.times;
	struct slowdown slowdown = slowdown_of(timings, cell->kdf, &(struct slowdown){ 0 });
	struct cell unslowed = *cell;
	int r;

	unslowed.longest_ms /= fmax(slowdown_factor(&slowdown), 1);
	r = times->model(times->context, &unslowed, out);
	if (r < 0)
		return r;
	out->slowdown = slowdown_of(timings, cell->kdf, &out->slowdown);
	if (!model_list_find(&timings->used, cell))
		r = model_list_add(&timings->used, out);
	model_stretch(out, slowdown_factor(&out->slowdown));
	return r;
}

static int find_model(void *context, const struct cell *cell, struct model *out_model)
{
	return timings_model(context, cell, out_model);
}

static int run_in_full(void *context, const struct kdf *kdf, const struct kdf_cost *cost,
		       double expected_ms, struct sample *out_sample)
{
	const struct timing_source *times = &((struct timings *)context)->source.times;
	struct slowdown slowdown = slowdown_of(context, kdf, &(struct slowdown){ 0 });
	double factor = slowdown_factor(&slowdown);
	int r = times->run(times->context, kdf, cost, expected_ms / factor, out_sample);

	if (r == 0)
		sample_stretch(out_sample, factor);
	return r;
}

struct timing_source timings_source(struct timings *timings)
{
	return (struct timing_source){ room_kib, find_model, run_in_full, timings,
				       timings->source.times.takes_time };
}

struct stronger timings_find_stronger(struct timings *timings, const struct result *result)
{
	struct line limit;
	uint64_t kib;

	if (!result->cell.spare_kib)
		return (struct stronger){ 0 };
	kib = room_kib(timings, result->cell.kdf, &limit);
	if (kib < result->cell.kdf->max_memory_kib)
		kib = (uint64_t)(FIT_MARGIN * (double)kib);
	return stronger_find(result, MIN(kib, result->cell.spare_kib), &timings->source.times);
}

void timings_complete_profile(struct timings *timings)
{
	struct cell cell = { .cost = { .threads = 1, .output_length = 32 },
			     .target_ms = NAN,
			     .latitude = LATITUDE_DIGEST,
			     .longest_ms = DIGEST_LONGEST_MS };
	bool for_keyslots = false;
	struct model model;

	for (size_t i = 0; i < timings->used.count; i++)
		for_keyslots |= timings->used.all[i].kdf->library->hides_output ||
				timings->used.all[i].kdf->serial;
	if (for_keyslots && timings_unlock_kdf(timings, KDF_PBKDF2, "sha256", &cell.kdf) == 0 &&
	    timings->source.digest_model(timings->source.times.context, &cell, &model) == 0) {
		timings->digest = model;
		timings->digest.slowdown = slowdown_of(timings, cell.kdf, &model.slowdown);
	}
	activity_end();
}

struct memory_room timings_room_beside(const struct volume_boot *boot, struct memory_room room,
				       uint64_t other_kib)
{
	if (!boot->doubles_memory || !other_kib)
		return room;
	room.kib -= MIN(other_kib, room.kib / 2);
	line_append(&room.limit, ", less what booster keeps from another keyslot,");
	return room;
}

bool timings_kdump_fails(const struct volume_boot *boot, const struct keyslot *keyslot)
{
	uint64_t reserved_kib = boot->kernel.crashkernel_kib;

	return boot->by_kdump && reserved_kib &&
	       keyslot->kdf.cost.memory_kib > kdf_room_within(reserved_kib);
}
