// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/survey.h"

#include <elf.h>

#include "base/secret.h"
#include "system/boot_files.h"
#include "system/boot_keys.h"
#include "system/crypttab.h"
#include "system/entries.h"
#include "system/locate.h"
#include "system/mounts.h"
#include "system/places.h"

/* The ELF machine of a system's programs, or 0. */
static uint64_t read_machine(const struct root *root)
{
	static const char *const programs[] = { "/bin/sh",
						"/usr/bin/sh",
						"/usr/bin/env",
						"/sbin/init",
						"/usr/sbin/init",
						"/bin/busybox",
						"/usr/lib/systemd/systemd" };

	FOR_EACH (program, programs, ARRAY_SIZE(programs)) {
		CLEANUP(close_fd) int fd = root_open_file(root, *program);
		uint8_t start[20];

		if (fd < 0 || pread(fd, start, sizeof(start), 0) != sizeof(start) ||
		    memcmp(start, ELFMAG, SELFMAG) != 0)
			continue;
		if (start[EI_DATA] == ELFDATA2MSB)
			return (uint64_t)start[18] << 8 | start[19];
		return (uint64_t)start[19] << 8 | start[18];
	}
	return 0;
}

static struct label find_foreign_architecture(const struct root *root)
{
	static const char *const names[] = {
		[EM_386] = "32-bit x86", [EM_PPC64] = "POWER",   [EM_S390] = "IBM Z",
		[EM_ARM] = "32-bit Arm", [EM_X86_64] = "x86-64", [EM_AARCH64] = "arm64",
		[EM_RISCV] = "RISC-V",
	};
	uint64_t machine = read_machine(root);

	if (!machine || machine == read_machine(&(struct root){ 0 }))
		return (struct label){ "" };
	if (machine < ARRAY_SIZE(names) && names[machine])
		return label_of(names[machine]);
	return label_printf("another architecture");
}

static void add_volume(struct system *system, const struct named_volume *volume)
{
	if (named_volumes_add(&system->volumes, volume) < 0)
		root_record_problem(&system->root, volume->origin.text, "%s", failure_message());
}

/* No file need name a volume: systemd finds the root by the type of its partition. */
static void add_mounted_volumes(struct system *system)
{
	const char *kernel = system->kernel_directory.text;
	struct stack all;

	stack_read_all(&system->root, kernel, &all);
	for (size_t i = 0; i < all.uuid_count; i++) {
		struct named_volume volume = named_volume_new("", "/proc/self/mountinfo"), *known;

		volume.name = line_printf("%s", all.mappings[i]);
		volume.uuid = all.uuids[i];
		volume.device =
			(struct device_name){ NAME_UUID, line_printf("%s", all.uuids[i].text) };
		known = named_volumes_find(&system->volumes, &volume.device);
		if (known) {
			named_volume_merge(known, &volume);
			continue;
		}
		if (stack_find_backing(kernel, all.mappings[i], &volume.device.value))
			volume.device.kind = NAME_PATH;
		add_volume(system, &volume);
	}
}

/* Its /etc and /usr lie in a deployment, of which it may have several. */
static void check_for_ostree(struct root *root)
{
	CLEANUP(root_listing_free) struct root_listing systems = { 0 };

	if (!root_has(root, "/etc"))
		systems = root_list(root, "/ostree/deploy", "*");
	if (systems.count)
		root_record_problem(
			root, "/etc",
			"an ostree system has it in a deployment. Point --root at one in "
			"%s%s/deploy/, after mounting %s/boot on that one's boot",
			root->directory.text, systems.paths->text, root->directory.text);
}

int system_read(const struct system_spec *spec, struct system *out)
{
	const struct cmdline_reader cmdline = { &out->root,   &out->volumes,    &out->extras,
						&out->kernel, spec->memory_kib, LINE_OWN };
	struct root *root = &out->root;
	int r;

	*out = (struct system){ .root_was_named = spec->root };
	r = root_open(spec->root, root);
	if (r == 0)
		r = path_printf(&out->kernel_directory, "%s", spec->kernel);
	if (r < 0)
		return r;
	out->architecture = find_foreign_architecture(root);
	check_for_ostree(root);
	mounts_read_fstab(root);
	places_begin(out);
	crypttab_read(root, &out->volumes);
	/* Where command lines differ, the first counts: what has booted, and then what will. */
	cmdline_read_running(&cmdline);
	entries_read_programs(&cmdline, out);
	cmdline_read_files(&cmdline);
	entries_read_texts(&cmdline, out);
	boot_files_find(out);
	grub_read(&cmdline, &out->grub);
	places_read_grub(&cmdline, out);
	FOR_EACH (volume, out->grub.opens.all, out->grub.opens.count)
		add_volume(out, volume);
	stack_read(root, spec->kernel, &out->volumes, "/", &out->root_fs);
	stack_read(root, spec->kernel, &out->volumes, "/usr", &out->usr);
	places_locate(out);
	grub_conclude(root, &out->grub);
	if (out->root_fs.is_mounted)
		add_mounted_volumes(out);
	boot_keys_locate(out);
	locate_identify(out);
	return 0;
}

void system_free(struct system *system)
{
	FOR_EACH (key, system->packed_keys, system->packed_key_count) {
		if (key->packed)
			secret_free(key->packed);
		free(key->packed);
	}
	free(system->packed_keys);
	free(system->files);
	extras_free(&system->extras);
	named_volumes_free(&system->volumes);
	grub_signs_free(&system->grub);
	root_close(&system->root);
}

struct line system_problem(const struct system *system)
{
	const struct problem *first = system->root.problems;
	struct line text = line_printf("cannot use %s%s: %s", system->root.directory.text,
				       first->path.text, first->cause.text);

	if (system->root.problem_count > 1)
		line_append(&text, "; and there are more such problems");
	return text;
}
