// SPDX-License-Identifier: GPL-2.0-or-later
/* The steps by which a user converts LUKS1 where kdfcal does not. */
#include <libgen.h>

#include "audit/judge.h"
#include "report/advice.h"

/* The first version whose own grub-install recognises LUKS2. */
#define GRUB_INSTALLS_LUKS2 212

#define GRUB_NOT_FOUND "its GRUB was not found. Mount the system, and name it with --root"

#define SAY(sink, ...) (sink)->take((sink)->context, line_printf(__VA_ARGS__).text, false)
#define COMMAND(sink, ...) (sink)->take((sink)->context, line_printf(__VA_ARGS__).text, true)

struct line advice_lasting_name(const struct disk *disk)
{
	const char *path = disk->boot.location.header_path.text;

	if (text_starts_with(path, "/dev/") && text_equal(path, disk_path(disk)))
		return text_pasteable_word(line_printf("UUID=%s", disk->found.uuid.text).text);
	return judge_path(&disk->boot);
}

static void advise_to_convert(const struct disk *disk, const struct advice_sink *sink)
{
	struct line device = advice_lasting_name(disk);

	SAY(sink, "To convert it, start any live system and leave the volume closed. Then, with "
		  "DIR on another disk:");
	COMMAND(sink, "cryptsetup luksHeaderBackup %s --header-backup-file DIR/luks1.header",
		device.text);
	COMMAND(sink, "cryptsetup convert --type luks2 %s", device.text);
}

/* How the GRUBs that may open the volume come to open LUKS2, also after their next update. */
struct renewal {
	struct line obstacle; /* a clause, or "" */
	bool installs_for_bios, installs;
};

static struct line find_obstacle_to_install(const struct disk *disk,
					    const struct grub_build *modules)
{
	const char *menu = disk->boot.system->grub.menu_origin.text;

	if (!grub_is_known(modules))
		return line_printf(GRUB_NOT_FOUND);
	if (modules->version < GRUB_INSTALLS_LUKS2)
		return line_printf(
			"the grub-install of %s may not know LUKS2, as that of 2.12 does",
			grub_name(modules->version).text);
	if (strcasecmp(disk->found.luks1_hash.text, GRUB_CORE_HASH) != 0)
		return line_printf(
			"for LUKS2 grub-install leaves out its hash, %s, at every update. "
			"Only 'cryptsetup reencrypt --hash " GRUB_CORE_HASH "' changes that",
			disk->found.luks1_hash.text);
	if (!text_equal(menu, "/boot/grub/grub.cfg") && !text_equal(menu, "/boot/grub2/grub.cfg"))
		return line_printf("GRUB's menu is not in /boot/grub or /boot/grub2");
	return (struct line){ "" };
}

/* A distribution's image has the same modules after each update. */
static struct line find_obstacle_in_image(const struct disk *disk, const struct grub_image *image)
{
	const struct system *system = disk->boot.system;
	const char *hash = disk->found.luks1_hash.text;
	struct line path = system_file(system, &image->build.origin);

	if (image->is_tailored && image->is_signed)
		return line_printf("%s would have to be made and signed again", path.text);
	if (image->is_tailored && !strcasestr(image->build.origin.text, "/EFI/"))
		return line_printf("%s is not where grub-install puts it", path.text);
	if (image->is_tailored)
		return find_obstacle_to_install(disk, &system->grub.for_efi);
	if (image->build.lacks_luks[2] || !grub_has_hash(&image->build, hash))
		return line_printf("%s lacks %s, and grub-install did not make it", path.text,
				   image->build.lacks_luks[2] ? "LUKS2" : hash);
	return (struct line){ "" };
}

static struct renewal plan_renewal(const struct disk *disk)
{
	const struct grub_signs *grub = &disk->boot.system->grub;
	struct renewal renewal = { .installs_for_bios = grub_is_known(&grub->for_others) };
	bool has_image = false;

	if (!disk->boot.named) {
		renewal.obstacle = line_printf(GRUB_NOT_FOUND);
		return renewal;
	}
	FOR_EACH (image, grub->images, grub->image_count) {
		if (!grub_image_may_open(image, disk->found.uuid.text))
			continue;
		has_image = true;
		renewal.installs |= image->is_tailored;
		if (!*renewal.obstacle.text)
			renewal.obstacle = find_obstacle_in_image(disk, image);
	}
	renewal.installs |= renewal.installs_for_bios;
	if (!*renewal.obstacle.text && (renewal.installs_for_bios || !has_image))
		renewal.obstacle = find_obstacle_to_install(disk, &grub->for_others);
	if (!has_image && grub_is_known(&grub->for_efi) && !renewal.installs_for_bios)
		renewal.obstacle = line_printf("GRUB's image was not found on an EFI partition");
	if (grub->has_unseen_image)
		renewal.obstacle = line_printf("an image of GRUB's is damaged, or may lie on a "
					       "partition that is not mounted");
	return renewal;
}

static void advise_to_install_image(const char *tool, const char *path,
				    const struct advice_sink *sink)
{
	char *folder = dirname(strdupa(path));
	struct line id =
		text_pasteable_word(line_printf("--bootloader-id=%s", basename(folder)).text);

	if (strcasecmp(basename(folder), "BOOT") == 0)
		id = line_printf("--removable");
	COMMAND(sink, "chroot /mnt %s-install %s %s", tool,
		text_pasteable_word(
			line_printf("--efi-directory=%s", dirname(dirname(folder))).text)
			.text,
		id.text);
}

static void advise_to_install(const struct disk *disk, const struct renewal *renewal,
			      const struct advice_sink *sink)
{
	const struct grub_signs *grub = &disk->boot.system->grub;
	const char *tool = strstr(grub->menu_origin.text, "/grub2/") ? "grub2" : "grub";
	const char *name = disk->boot.volume.name.text;

	COMMAND(sink, "cryptsetup open %s %s", advice_lasting_name(disk).text,
		text_pasteable_word(*name ? name : "root").text);
	SAY(sink,
	    "Mount the system on /mnt, with /dev, /proc, /sys and any EFI partition. Before "
	    "the next boot%s:",
	    renewal->installs_for_bios ? ", with DISK as the one that the firmware starts" : "");
	if (renewal->installs_for_bios)
		COMMAND(sink, "chroot /mnt %s-install --target=%s DISK", tool,
			text_pasteable_word(
				basename(dirname(strdupa(grub->for_others.origin.text))))
				.text);
	FOR_EACH (image, grub->images, grub->image_count)
		if (image->is_tailored && grub_image_may_open(image, disk->found.uuid.text))
			advise_to_install_image(tool, image->build.origin.text, sink);
	COMMAND(sink, "chroot /mnt %s-mkconfig -o %s", tool, grub->menu_origin.text);
}

static void advise_for_grub(const struct disk *disk, const struct advice_sink *sink)
{
	struct renewal renewal = plan_renewal(disk);

	if (*renewal.obstacle.text) {
		SAY(sink, "No steps of a conversion are known to keep it booting, because %s.",
		    renewal.obstacle.text);
		return;
	}
	advise_to_convert(disk, sink);
	if (renewal.installs)
		advise_to_install(disk, &renewal, sink);
	else
		SAY(sink, "GRUB's image has LUKS2 already, and so needs no change.");
	SAY(sink, "After a good boot, run 'kdfcal upgrade' again, and destroy the backup.");
}

static void advise_for_open_volume(const struct disk *disk, const struct advice_sink *sink)
{
	if (disk->boot.volume.in_initramfs) {
		advise_to_convert(disk, sink);
		SAY(sink, "Boot the system, run 'kdfcal upgrade' again, and destroy the backup.");
		return;
	}
	SAY(sink, "Close it, or start rescue media. Then, with DIR on another disk:");
	COMMAND(sink, "kdfcal upgrade %s --unlocker host --header-backup-dir DIR",
		advice_lasting_name(disk).text);
	if (disk->boot.keys.count)
		SAY(sink, "Give it only the passphrases there. The key file's keyslot is best left "
			  "to another run on the system itself.");
}

void advice_for_conversion(const struct disk *disk, const struct advice_sink *sink)
{
	bool has_steps = disk->obstacle == OBSTACLE_GRUB || disk->obstacle == OBSTACLE_IN_USE;

	if (!disk->obstacle || disk->failure.code)
		return;
	SAY(sink, "It stays LUKS1, because %s.", disk->obstacle_text.text);
	if (has_steps && disk->found.has_luksmeta)
		SAY(sink, "cryptsetup converts no header that has luksmeta. First use 'clevis luks "
			  "unbind' and 'luksmeta nuke', and bind it again afterwards.");
	if (disk->obstacle == OBSTACLE_GRUB)
		advise_for_grub(disk, sink);
	if (disk->obstacle == OBSTACLE_IN_USE)
		advise_for_open_volume(disk, sink);
	if (disk->obstacle == OBSTACLE_MAYBE_GRUB)
		SAY(sink, "If /boot is on it, add --unlocker grub. If not, add --unlocker host%s.",
		    disk->spec->backup_directory ? "" : " and --header-backup-dir");
	if (disk->obstacle == OBSTACLE_NO_BACKUP)
		SAY(sink, "Add --header-backup-dir, with a directory on another disk.");
}
