// SPDX-License-Identifier: GPL-2.0-or-later
#include "simulation.h"

#include <math.h>

#include "kdf/registry.h"

#define STRIPES_AND_DIGEST_MS 12
#define WIPE_MS_PER_MIB 0.04
#define FAULT_MS_PER_MIB 0.7
#define RELEASE_MS_PER_MIB 0.1
#define THREAD_START_MS 0.015
#define IDLE_WAKE_UP_MS 0.01
#define TICK_MS 4
/* Interrupts, and whatever else the kernel does during a pass. */
#define SYSTEM_SHARE_OF_PASS 0.03

struct simulation simulation_steady(uint64_t seed)
{
	return (struct simulation){ .random = seed,
				    .room_kib = UINT64_MAX,
				    .jitter = 0.005,
				    .cold_ms_per_gib = 2800,
				    .load = 1 };
}

struct cores simulation_cores(size_t fast, size_t slow, double ratio)
{
	struct cores cores = { 0 };

	for (size_t cpu = 0; cpu < fast + slow; cpu++) {
		cores.speed[cpu] = cpu < fast ? 1 : (float)(1 / ratio);
		CPU_SET(cpu, &cores.allowed);
	}
	return cores;
}

double simulation_random(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	/* The multiplication scatters small consecutive seeds. */
	return (double)((*state ^ *state >> 29) * UINT64_C(0x9e3779b97f4a7c15) >> 11) / 0x1p53;
}

static double random_normal(uint64_t *state)
{
	return sqrt(-2 * log(1 - simulation_random(state))) *
	       cos(2 * M_PI * simulation_random(state));
}

static double in_mib(uint64_t kib)
{
	return (double)kib / KIB_PER_MIB;
}

/* All threads share the page faults, and the caller alone gives the memory back. */
static struct sample quiet_sample(const struct kdf_cost *cost, double faults_ms, double release_ms)
{
	double mib = in_mib(cost->memory_kib);
	double pass_ms = mib * (mib <= 1     ? 1.2
				: mib <= 100 ? 1.2 + mib / 500
					     : 1.4 + fmin(mib, 1024) / 2560);
	double threads_started = cost->threads > 1 ? 4.0 * cost->threads * cost->t_cost : 0;
	double starting_ms = THREAD_START_MS * threads_started;
	double serial_ms = STRIPES_AND_DIGEST_MS + WIPE_MS_PER_MIB * mib + starting_ms + release_ms;
	double parallel_ms = pass_ms * cost->t_cost + faults_ms;
	double kernel_ms = SYSTEM_SHARE_OF_PASS * pass_ms * cost->t_cost + faults_ms;

	return (struct sample){
		.t_cost = cost->t_cost,
		.cpus = cost->threads,
		.wall_ms = serial_ms + parallel_ms / cost->threads +
			   IDLE_WAKE_UP_MS * threads_started / 2,
		.cpu_ms = serial_ms + parallel_ms,
		.system_ms = starting_ms + release_ms + kernel_ms,
		.caller_cpu_ms = serial_ms + (cost->threads > 1 ? 0 : parallel_ms),
		.caller_system_ms = starting_ms + release_ms + (cost->threads > 1 ? 0 : kernel_ms),
		.waits = threads_started / 2,
	};
}

/* The kernel knows the CPU time exactly, but splits it by where each tick finds the thread. */
static double seen_by_ticks(uint64_t *state, double system_ms, double cpu_ms)
{
	double ticks = floor(cpu_ms / TICK_MS + simulation_random(state)), share, hits;

	if (ticks < 1)
		return 0;
	share = fmin(system_ms / cpu_ms, 1);
	hits = round(ticks * share + sqrt(ticks * share * (1 - share)) * random_normal(state));
	return cpu_ms * fmin(fmax(hits, 0), ticks) / ticks;
}

static void account_by_ticks(uint64_t *state, struct sample *sample)
{
	double workers_ms = seen_by_ticks(state, sample->system_ms - sample->caller_system_ms,
					  sample->cpu_ms - sample->caller_cpu_ms);

	sample->caller_system_ms =
		seen_by_ticks(state, sample->caller_system_ms, sample->caller_cpu_ms);
	sample->system_ms = sample->caller_system_ms + workers_ms;
}

/* How long work that takes `ms` at the trace's first speed takes if it starts now. */
static double follow_trace(const struct simulation *simulation, double ms)
{
	double position_ms = 0, elapsed_ms = 0;

	for (size_t i = 0; simulation->trace_length && ms > 1e-9; i++) {
		double slice_ms = simulation->trace_ms[i % simulation->trace_length];
		double speed = simulation->trace_ms[0] / slice_ms;
		double used_ms;

		position_ms += slice_ms;
		used_ms = fmin(fmin(position_ms - simulation->clock_ms, slice_ms), ms / speed);
		if (used_ms > 0) {
			ms -= used_ms * speed;
			elapsed_ms += used_ms;
		}
	}
	return simulation->trace_length ? elapsed_ms : ms;
}

/* How many times longer a run takes than on fast cores. */
struct slowness {
	double cpu, wall;
};

/* The threads fill the first `count` of `cpus`. They wait for each other, so the slowest decides.
 */
static struct slowness slowness_on(const struct cores *cores, const cpu_set_t *cpus, size_t count)
{
	struct slowness slowness = { 0, 0 };
	size_t used = 0;

	for (size_t cpu = 0; used < count && cpu < CPU_SETSIZE; cpu++) {
		if (cores->speed[cpu] > 0 && (!cpus || CPU_ISSET(cpu, cpus))) {
			slowness.cpu += 1 / cores->speed[cpu];
			slowness.wall = 1 / cores->speed[cpu];
			used++;
		}
	}
	slowness.cpu /= (double)MAX(used, 1);
	return slowness;
}

static struct slowness place_threads(const struct simulation *simulation, uint32_t threads,
				     struct core_mix *out_mix)
{
	struct placement placement;
	struct slowness anywhere;

	if (!simulation->cores)
		return (struct slowness){ 1, simulation->load };
	placement = cores_place(simulation->cores, threads, simulation->pinned);
	if (!simulation->hides_cores)
		*out_mix = placement.mix;
	if (simulation->load <= 1)
		return slowness_on(simulation->cores, &placement.cpus, threads);
	anywhere = slowness_on(simulation->cores, &placement.cpus, CPU_SETSIZE);
	if (simulation->fills_fast_cores && anywhere.wall > 1)
		return (struct slowness){ anywhere.wall, anywhere.wall };
	return (struct slowness){ anywhere.cpu, anywhere.wall * simulation->load };
}

double simulation_true_ms(const struct simulation *simulation, const struct kdf_cost *cost)
{
	double slowness =
		simulation->cores ? slowness_on(simulation->cores, NULL, cost->threads).wall : 1;
	double mib = in_mib(cost->memory_kib);
	struct sample unlock = quiet_sample(cost, FAULT_MS_PER_MIB * mib, RELEASE_MS_PER_MIB * mib);

	return follow_trace(simulation, slowness * unlock.wall_ms);
}

static int run(void *context, const struct kdf_cost *cost, double deadline_ms, struct sample *out)
{
	struct simulation *simulation = context;
	uint64_t untouched_kib = cost->memory_kib - MIN(simulation->touched_kib, cost->memory_kib);
	double factor = 1 + simulation->jitter * random_normal(&simulation->random);
	double mib = in_mib(cost->memory_kib);
	struct slowness slowness;

	if (cost->t_cost < simulation->least_t_cost)
		return fail(-EDOM, "too few passes");
	if (simulation->runs + 1 == simulation->killed_run ||
	    (simulation->kills_warm_runs && simulation->kept_kib)) {
		simulation->runs++;
		simulation->kept_kib = 0;
		return fail(-EDOM, "killed");
	}
	simulation->touched_kib += untouched_kib;
	if (simulation->cold_share &&
	    simulation_random(&simulation->random) < simulation->cold_share)
		untouched_kib = cost->memory_kib;
	*out = quiet_sample(cost,
			    FAULT_MS_PER_MIB * mib +
				    simulation->cold_ms_per_gib * in_mib(untouched_kib) / 1024,
			    simulation->frees_memory * RELEASE_MS_PER_MIB * mib);
	if (simulation->kept_kib)
		*out = quiet_sample(cost, 0, 0);
	out->warm = simulation->kept_kib;
	simulation->kept_kib = simulation->frees_memory ? 0 : cost->memory_kib;
	slowness = place_threads(simulation, cost->threads, &out->cores);
	factor *= ++simulation->runs == simulation->stalled_run ? 3 : 1;
	factor *= follow_trace(simulation, out->wall_ms) / out->wall_ms;
	sample_stretch(out, factor * slowness.cpu);
	out->wall_ms *= slowness.wall / slowness.cpu;
	account_by_ticks(&simulation->random, out);
	out->suspects = simulation->load > 1 ? DISTURBED_BY_LOAD : 0;
	simulation->clock_ms += fmin(out->wall_ms, deadline_ms);
	return out->wall_ms > deadline_ms ? fail(-ETIME, "past the deadline") : 0;
}

static void pin(void *context)
{
	((struct simulation *)context)->pinned = true;
}

static double release(void *context)
{
	struct simulation *simulation = context;
	double ms = follow_trace(simulation, RELEASE_MS_PER_MIB * in_mib(simulation->kept_kib));

	simulation->kept_kib = 0;
	simulation->clock_ms += ms;
	return ms;
}

struct probe simulation_probe(struct simulation *simulation)
{
	simulation->pinned = false;
	return (struct probe){ run, simulation, pin, release };
}

static uint64_t room_kib(void *context, const struct kdf *kdf, struct line *out_limit)
{
	(void)kdf;
	*out_limit = line_printf("the simulated limit");
	return ((struct simulation *)context)->room_kib;
}

static int measure(void *context, const struct cell *cell, struct model *out_model)
{
	const struct sampling sampling = { .longest_ms =
						   cell->longest_ms ?: fmax(cell->target_ms, 1),
					   .patience_ms = cell->patience_ms,
					   .limit_ms = INFINITY };
	const struct probe probe = simulation_probe(context);

	*out_model =
		(struct model){ .kdf = cell->kdf, .shape = cell->cost, .scale = cell->kdf->scale };
	return sampling_measure(&sampling, &probe, out_model);
}

static int run_in_full(void *context, const struct kdf *kdf, const struct kdf_cost *cost,
		       double expected_ms, struct sample *out_sample)
{
	struct simulation *simulation = context;
	const struct probe probe = simulation_probe(simulation);
	bool frees_memory = simulation->frees_memory;
	int r;

	(void)kdf;
	simulation->frees_memory = true;
	r = probe_run(&probe, cost, sampling_deadline_ms(expected_ms), out_sample);
	simulation->frees_memory = frees_memory;
	return r;
}

struct timing_source simulation_source(struct simulation *simulation)
{
	return (struct timing_source){ room_kib, measure, run_in_full, simulation, true };
}

struct cell simulation_cell(uint64_t memory_kib, uint32_t threads, double target_ms)
{
	struct cell cell = {
		.kdf = registry_find("argon2id", "libcryptsetup"),
		.cost = { .t_cost = 4, .threads = threads, .output_length = 64 },
		.asked_memory_kib = memory_kib,
		.target_ms = target_ms,
		.tolerance = 0.1,
	};

	kdf_set_memory(cell.kdf, memory_kib, &cell.cost);
	return cell;
}

double simulation_excess_error(const struct simulation *simulation, const struct result *result)
{
	struct kdf_cost next = result->cost;
	double true_ms = simulation_true_ms(simulation, &result->cost);

	next.t_cost++;
	return (fabs(true_ms - result->cell.target_ms) -
		(simulation_true_ms(simulation, &next) - true_ms) / 2) /
	       result->cell.target_ms;
}
