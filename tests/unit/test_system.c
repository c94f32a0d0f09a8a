// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <sys/stat.h>

#include "system/boot.h"
#include "system/survey.h"
#include "tree.h"

/* The files here are joined from literals on purpose. */
// NOLINTBEGIN(bugprone-suspicious-missing-comma)

#define OURS "0b0071e5-7e57-4d15-b007-00000000cafe"
#define OURS_BARE "0b0071e57e574d15b00700000000cafe"
#define OTHER_BARE "11111111222233334444555555555555"
#define CRYPTTAB "etc/crypttab", "root UUID=" OURS " none luks\n"
#define PLAIN_CONFIG "boot/grub/grub.cfg", "insmod ext2\nlinux /vmlinuz ro\n"
#define ENABLED "etc/default/grub", "GRUB_ENABLE_CRYPTODISK=y\n"

/* A kernel's view: sda2 holds our volume as dm-0, and sda1 is plain. */
#define DEVICES                                                                                 \
	"sys/block/sda/sda1/partition", "1\n", "sys/block/sda/sda2/partition", "2\n",           \
		"sys/dev/block/8:1", "-> ../../block/sda/sda1", "sys/class/block/dm-0/dm/uuid", \
		"CRYPT-LUKS2-" OURS_BARE "-root\n", "sys/class/block/dm-0/dm/name", "root\n",   \
		"sys/class/block/dm-0/slaves/sda2", "-> ../../../../block/sda/sda2",            \
		"sys/dev/block/254:0", "-> ../../class/block/dm-0"
#define ROOT_ON_OURS "20 1 254:0 / %1$s rw - ext4 /dev/mapper/root rw\n"
#define PLAIN_BOOT ROOT_ON_OURS "21 20 8:1 / %1$s/boot rw shared:2 - ext4 /dev/sda1 rw\n"

static struct system system_read_last;
static struct volume_boot boot;

/* In `mounts`, %1$s is the root. The one tree serves as the system and as its kernel. */
static const struct system *read_tree(const char *mounts, const char *const *files)
{
	const struct header header = { .uuid = { OURS }, .label = { "my disk" } };
	struct line root = tree_make(files), table = { "" };

	for (const char *mark; (mark = strstr(mounts, "%1$s")); mounts = mark + strlen("%1$s"))
		line_append(&table, "%.*s%s", (int)(mark - mounts), mounts, root.text);
	line_append(&table, "%s", mounts);
	tree_add(&root, TREE_OF("proc/self/mountinfo", table.text, "boot/vmlinuz", ""));
	system_free(&system_read_last);
	assert_int_equal(system_read(&(struct system_spec){ root.text, root.text, 8 * KIB_PER_GIB },
				     &system_read_last),
			 0);
	boot_describe(&system_read_last, (struct location){ 0 }, &header, &boot);
	tree_remove(&root);
	return &system_read_last;
}

#define READ(...) read_tree("", TREE_OF(__VA_ARGS__))
#define VERDICT(mounts, ...) (read_tree(mounts, TREE_OF(CRYPTTAB, DEVICES, __VA_ARGS__)), boot.grub)

TEST(a_crypttab_is_read_as_people_write_it)
{
	const struct system *system =
		READ("etc/crypttab", "\xef\xbb\xbf# comment\r\n\r\n"
				     "  my\\040root\tUUID=\"" OURS
				     "\" \t/k\\x20y  luks,,frob=1\\,2,keyslot=3 # why\r\n"
				     "swap /dev/sdz1 /dev/urandom swap,cipher=aes-xts-plain64\n"
				     "data /dev/disk/by-label/a\\x20b - "
				     "noauto,header=/h,keyfile-offset=5,keyfile-size=7\r"
				     "usb PARTLABEL=x /key:UUID=1 nofail,key-slot=-1\n"
				     "two /image");
	const struct named_volume *all = system->volumes.all;

	assert_int_equal(system->root.problem_count, 0);
	assert_int_equal(system->volumes.count, 4);
	assert_string_equal(boot.volume.name.text, "my root");
	assert_string_equal(boot.volume.key.path.text, "/k y");
	assert_int_equal(boot.volume.keyslot, 3);
	assert_string_equal(device_name_text(&all[1].device).text, "LABEL=a b");
	assert_true(all[1].noauto && !*all[1].key.path.text && all[1].key.offset == 5 &&
		    all[1].key.size == 7);
	assert_string_equal(all[1].header.text, "/h");
	assert_true(all[2].nofail && all[2].key.elsewhere && all[2].keyslot == -1);
	assert_string_equal(all[3].device.value.text, "/image");
}

TEST(a_bad_line_is_named_and_the_rest_is_read)
{
	const struct system *system =
		READ("etc/crypttab", "\nlonely\nroot LABEL=my\\040disk none key-slot=x\n",
		     "etc/cryptsetup-keys.d/root.key", "", PLAIN_CONFIG);

	assert_int_equal(system->root.problem_count, 2);
	assert_contains(system_problem(system).text, "/etc/crypttab: line 2");
	assert_string_equal(boot.volume.key.path.text, "/etc/cryptsetup-keys.d/root.key");
	assert_int_equal(boot.grub, GRUB_UNKNOWN);
}

TEST(every_initramfs_names_its_root_on_the_command_line)
{
	static const char *const rows[][4] = {
		{ "etc/kernel/cmdline", "ro rd.luks.uuid=luks-" OURS "\n", "luks-" OURS, "" },
		{ "etc/kernel/cmdline", "rd.luks.uuid=0b0071e5", "luks-0b0071e5", "" },
		{ "etc/cmdline.d/a.conf", "# x\nrd.luks.name=" OURS "=a\nrd.luks.key=" OURS "=/k",
		  "a", "/k" },
		{ "etc/dracut.conf.d/a.conf", "kernel_cmdline+=\" luks.name=" OURS "=b \"", "b",
		  "" },
		{ "boot/loader/entries/a.conf",
		  "title x\noptions cryptdevice=UUID=" OURS ":c:allow-discards cryptkey=rootfs:/k",
		  "c", "/k" },
		{ "etc/default/grub", "GRUB_CMDLINE_LINUX='cryptdevice=\"LABEL=my disk\":d'", "d",
		  "" },
		{ "boot/grub2/grub.cfg",
		  "linux /v \\\n cryptopts=target=e,source=UUID=" OURS ",key=/k", "e", "/k" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		assert_int_equal(READ(rows[i][0], rows[i][1])->volumes.count, 1);
		assert_string_equal(boot.volume.name.text, rows[i][2]);
		assert_string_equal(boot.volume.key.path.text, rows[i][3]);
		assert_true(boot.named && boot.volume.in_initramfs);
	}
}

TEST(kdump_and_fips_come_from_the_command_line)
{
	static const struct {
		const char *parameters;
		uint64_t mib;
	} rows[] = {
		{ "crashkernel=256M@16M", 256 },
		{ "crashkernel=1G-4G:192M,4G-64G:256M,64G-:512M", 256 },
		{ "crashkernel=384M-:128M", 128 },
		{ "crashkernel=1G,high crashkernel=72M,low", 1024 },
		{ "crashkernel=16G-:1G", 0 },
		{ "crashkernel=0", 0 },
	};
	char long_line[3000];

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		READ("etc/kernel/cmdline",
		     line_printf("rd.luks.uuid=" OURS " %s", rows[i].parameters).text);
		assert_int_equal(boot.kernel.crashkernel_kib, rows[i].mib * KIB_PER_MIB);
		assert_int_equal(boot.by_kdump, rows[i].mib > 0);
	}
	snprintf(long_line, sizeof(long_line), "GRUB_CMDLINE_LINUX='fips=0 %2000s fips=1'", "x");
	READ(CRYPTTAB, "etc/default/grub", long_line);
	assert_true(boot_is_fips(&boot));
	READ(CRYPTTAB, "etc/default/grub", "GRUB_CMDLINE_LINUX=fips=1\nGRUB_CMDLINE_LINUX=quiet\n");
	assert_false(boot_is_fips(&boot));
}

TEST(each_sign_of_grub_is_seen)
{
	static const char *const rows[][2] = {
		{ "boot/grub/grub.cfg", "cryptomount -u " OURS_BARE },
		{ "boot/grub2/grub.cfg", "if x; then\tcryptomount -u '" OURS "'; fi\r\n" },
		{ "boot/efi/EFI/any/grub.cfg",
		  "cryptomount -P tpm2 -u 0B0071E57E574D15B00700000000CAFE" },
		{ "efi/EFI/any/grub.cfg", "menuentry x { cryptomount -a }" },
		{ "efi/EFI/arch/grub/included.cfg", "cryptomount -u " OURS },
		{ "efi/grub/grub.cfg", "cryptomount --uuid " OURS },
		{ "boot/grub/grub.cfg", "set root='cryptouuid/" OURS_BARE "'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_int_equal(VERDICT("", rows[i][0], rows[i][1]), GRUB_OPENS);
	assert_int_equal(VERDICT(ROOT_ON_OURS, ENABLED), GRUB_OPENS);
	assert_int_equal(
		VERDICT(ROOT_ON_OURS, "boot/grub/i386-pc/load.cfg", "cryptomount hd0,gpt2"),
		GRUB_OPENS);
}

TEST(only_a_kernel_outside_says_no)
{
	assert_int_equal(VERDICT(PLAIN_BOOT, PLAIN_CONFIG), GRUB_DOES_NOT_OPEN);
	assert_int_equal(VERDICT(PLAIN_BOOT, PLAIN_CONFIG, ENABLED), GRUB_DOES_NOT_OPEN);
	assert_int_equal(VERDICT(PLAIN_BOOT, "boot/grub/grub.cfg",
				 "set a=1\n# cryptomount -a\necho 'cryptomount -a'"),
			 GRUB_DOES_NOT_OPEN);
	assert_int_equal(VERDICT("", "etc/fstab", "PARTUUID=1 /boot ext4"), GRUB_DOES_NOT_OPEN);
	assert_int_equal(VERDICT(ROOT_ON_OURS "21 20 8:1 / %1$s/efi rw - vfat /dev/sda1 rw\n",
				 "efi/EFI/Linux/linux.efi", ""),
			 GRUB_DOES_NOT_OPEN);

	assert_int_equal(VERDICT("", "etc/fstab", ""), GRUB_UNKNOWN);
	assert_int_equal(VERDICT("", PLAIN_CONFIG), GRUB_UNKNOWN);
	assert_int_equal(VERDICT("", "boot/grub/grub.cfg", "cryptomount -u " OTHER_BARE, ENABLED),
			 GRUB_UNKNOWN);
	assert_int_equal(VERDICT(PLAIN_BOOT, "boot/grub/grub.cfg/x", ""), GRUB_UNKNOWN);
	assert_int_equal(VERDICT(PLAIN_BOOT, "boot/grub/grub.cfg", "-> /efi/grub.cfg"),
			 GRUB_UNKNOWN);
	assert_int_equal(
		VERDICT(ROOT_ON_OURS, PLAIN_CONFIG, "etc/fstab", "UUID=1 /boot/ ext4 noauto\n"),
		GRUB_UNKNOWN);
}

TEST(signs_that_disagree_say_unknown)
{
	assert_int_equal(VERDICT(PLAIN_BOOT, "boot/grub/grub.cfg", "cryptomount -u " OURS),
			 GRUB_SUSPECTED);
	assert_int_equal(VERDICT("", "boot/grub/grub.cfg", "cryptomount -u $uuid"), GRUB_SUSPECTED);
	assert_int_equal(VERDICT(ROOT_ON_OURS, PLAIN_CONFIG), GRUB_SUSPECTED);
	assert_int_equal(VERDICT(ROOT_ON_OURS, "etc/fstab", ""), GRUB_SUSPECTED);
	assert_int_equal(VERDICT(ROOT_ON_OURS, "efi/EFI/Linux/linux.efi", ""), GRUB_SUSPECTED);
	assert_int_equal(VERDICT("", PLAIN_CONFIG, ENABLED), GRUB_SUSPECTED);
	assert_int_equal(VERDICT("", PLAIN_CONFIG, "etc/fstab", "/dev/mapper/root / ext4"),
			 GRUB_SUSPECTED);
}

TEST(a_volume_that_no_file_names_is_found_by_what_lies_on_it)
{
	const struct system *system = read_tree(PLAIN_BOOT, TREE_OF(DEVICES));

	assert_int_equal(system->volumes.count, 1);
	assert_string_equal(system->volumes.all->device.value.text, "/dev/sda2");
	assert_true(boot.volume.in_initramfs);
#define VOLUMES(mount, ...) \
	read_tree("20 1 8:1 / %1$s rw - ext4 x rw\n" mount, TREE_OF(__VA_ARGS__))->volumes.count
	assert_int_equal(VOLUMES("", DEVICES, "etc/fstab", "/dev/mapper/root none swap"), 1);
	assert_int_equal(VOLUMES("21 20 254:0 / %1$s/home rw - xfs x rw\n", DEVICES), 1);
	assert_int_equal(VOLUMES("21 20 254:0 / %1$s/media/usb rw - xfs x rw\n", DEVICES), 0);
}

TEST(boot_is_followed_through_lvm_raid_and_btrfs)
{
#define LVM_ON_RAID                                                                                \
	"sys/class/block/md0/slaves/dm-0", "-> ../../dm-0", "sys/class/block/md0/md0p1/partition", \
		"1\n", "sys/class/block/dm-1/dm/uuid", "LVM-x\n",                                  \
		"sys/class/block/dm-1/slaves/md0p1", "-> ../../md0/md0p1", "sys/dev/block/254:1",  \
		"-> ../../class/block/dm-1"
	assert_int_equal(
		VERDICT("20 1 254:1 / %1$s rw - xfs /dev/mapper/vg-lv rw\n", LVM_ON_RAID, ENABLED),
		GRUB_OPENS);
	assert_true(boot.volume.in_initramfs);
	assert_int_equal(VERDICT("20 1 0:40 /@ %1$s rw - btrfs /dev/sda1 rw\n", LVM_ON_RAID,
				 ENABLED, "sys/fs/btrfs/f/devices/sda1",
				 "-> ../../../../block/sda/sda1", "sys/fs/btrfs/f/devices/dm-1",
				 "-> ../../../../class/block/dm-1"),
			 GRUB_OPENS);
	assert_int_equal(VERDICT("20 1 0:41 / %1$s rw - zfs pool/root rw\n", "etc/fstab", ""),
			 GRUB_UNKNOWN);
	/* The disk that holds a copy of a system is no part of that system. */
	assert_int_equal(VERDICT("20 1 254:0 / / rw - ext4 /dev/mapper/root rw\n", PLAIN_CONFIG),
			 GRUB_UNKNOWN);
}

TEST(a_mapping_leads_to_its_device)
{
	struct line root = tree_make(TREE_OF(DEVICES)), path;

	assert_true(stack_find_backing(root.text, "root", &path));
	assert_string_equal(path.text, "/dev/sda2");
	assert_false(stack_find_backing(root.text, "other", &path));
	tree_remove(&root);
}

/* dm-1 is the logical volume vg-crypt, and dm-2 is a second LUKS volume in it. */
#define SECOND                                                                                   \
	"sys/class/block/dm-1/dm/uuid", "LVM-x\n", "sys/class/block/dm-1/dm/name", "vg-crypt\n", \
		"sys/class/block/dm-2/dm/uuid", "CRYPT-LUKS2-" OTHER_BARE "-home\n",             \
		"sys/class/block/dm-2/dm/name", "home\n", "sys/dev/block/254:2",                 \
		"-> ../../class/block/dm-2"
#define ON_LVM "sys/class/block/dm-2/slaves/dm-1", "-> ../../dm-1"

TEST(a_volume_on_lvm_has_a_name_that_lasts)
{
	const char *const *const trees[] = {
		TREE_OF(SECOND, ON_LVM),
		TREE_OF(SECOND, "sys/class/block/dm-2/slaves/dm-3", "-> ../../dm-3",
			"sys/class/block/dm-3/dm/uuid", "CRYPT-SUBDEV-x\n",
			"sys/class/block/dm-3/dm/name", "home_dif\n",
			"sys/class/block/dm-3/slaves/dm-1", "-> ../../dm-1"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(trees); i++) {
		struct line root = tree_make(trees[i]), path;

		assert_true(stack_find_backing(root.text, "home", &path));
		assert_string_equal(path.text, "/dev/mapper/vg-crypt");
		tree_remove(&root);
	}
}

/* The volume beneath a mount of the device with these numbers, or else the failure. */
static struct line beneath(const char *numbers, const char *const *files,
			   __typeof__(locate_operand) *locate)
{
	struct line root = tree_make(files), answer;
	struct location location;
	int r;

	tree_add(&root,
		 TREE_OF("proc/self/mountinfo",
			 line_printf("20 1 %s / %s rw - ext4 x rw\n", numbers, root.text).text));
	system_free(&system_read_last);
	assert_int_equal(
		system_read(&(struct system_spec){ root.text, root.text, 0 }, &system_read_last),
		0);
	r = locate(&system_read_last, root.text, NULL, &location);
	assert_true(r == 0 || r == -ENODEV);
	answer = r == 0 ? location.header_path : line_printf("%s", failure_message());
	tree_remove(&root);
	return answer;
}

TEST(a_mount_point_leads_to_the_one_volume_beneath)
{
#define POOL(second)                                                                               \
	DEVICES, "sys/dev/block/254:9/slaves/a", "-> ../../254:0", "sys/dev/block/254:9/slaves/b", \
		second
	assert_string_equal(beneath("254:0", TREE_OF(DEVICES), locate_beneath).text, "/dev/sda2");
	assert_string_equal(beneath("254:2", TREE_OF(SECOND, ON_LVM), locate_beneath).text,
			    "/dev/mapper/vg-crypt");
	assert_string_equal(beneath("254:9", TREE_OF(POOL("-> ../../254:0")), locate_beneath).text,
			    "/dev/sda2");
	assert_contains(
		beneath("254:9", TREE_OF(POOL("-> ../../254:2"), SECOND, ON_LVM), locate_beneath)
			.text,
		"volumes root (/dev/sda2), home (/dev/mapper/vg-crypt).");
	assert_contains(beneath("8:1", TREE_OF(DEVICES), locate_beneath).text,
			"lies on no LUKS volume");
	assert_contains(beneath("254:0", TREE_OF(DEVICES), locate_operand).text,
			"lies on the LUKS volume root (/dev/sda2).");
}

TEST(a_version_may_have_an_epoch)
{
	assert_int_equal(grub_parse_version("2:2.12-3"), 212);
	assert_int_equal(grub_parse_version("2:2.06.r499.ge67a551a4-1"), 206);
	assert_int_equal(grub_parse_version("2.06-13+deb12u2"), 206);
	assert_int_equal(grub_parse_version("2:"), 0);
	assert_int_equal(grub_parse_version(":2.12"), 0);
}

TEST(the_oldest_installed_grub_counts)
{
#define NEW_EFI                                                         \
	"boot/grub/x86_64-efi/modinfo.sh", "grub_version=\"2.14-4\"\n", \
		"boot/grub/x86_64-efi/argon2.mod", ""
#define OLD "grub_version=\"2.06\"\n"
	READ(CRYPTTAB, NEW_EFI, "boot/grub/grub.cfg", "cryptomount -u " OURS);
	assert_false(boot.grub_build.uses_cpu_features);
	READ(CRYPTTAB, NEW_EFI, "boot/grub/grub.cfg", "cryptomount -A -u " OURS,
	     "boot/grub/x86_64-efi/load.cfg", "cryptomount -u " OURS);
	assert_false(boot.grub_build.uses_cpu_features);
	READ(CRYPTTAB, NEW_EFI, "boot/grub/grub.cfg", "cryptomount -A -u " OURS);
	assert_true(boot.grub_build.version == 214 && boot.grub_build.has_argon2 &&
		    boot.grub_build.uses_cpu_features);
	READ(CRYPTTAB, NEW_EFI, "boot/grub/i386-pc/modinfo.sh", OLD);
	assert_true(boot.grub_build.version == 206 && !boot.grub_build.has_argon2);
	READ(CRYPTTAB, "usr/lib/grub/i386-pc/modinfo.sh", OLD);
	assert_int_equal(boot.grub_build.version, 206);
	READ(CRYPTTAB, "usr/lib/grub/i386-pc/modinfo.sh", "grub_version=2.14",
	     "usr/lib/grub/i386-pc/argon2.mod", "");
	assert_true(!boot.grub_build.version && !boot.grub_build.has_argon2);
}

TEST(no_path_leads_out_of_the_root)
{
	static const char *const paths[] = { "/../../inside", "absolute", "/a/up/inside",
					     "/a/up/../../a/./../inside", "/a/chain" };
	struct line directory = tree_make(TREE_OF("inside", "", "absolute", "-> /inside", "a/up",
						  "-> ../../..", "a/chain", "-> up/absolute",
						  "loop", "-> loop", "out", "-> /etc"));
	struct root root;
	struct line path;

	assert_int_equal(root_open(directory.text, &root), 0);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		assert_int_equal(root_resolve(&root, paths[i], &path), 0);
		assert_string_equal(path.text, line_printf("%s/inside", directory.text).text);
	}
	assert_int_equal(root_resolve(&root, "/loop", &path), ELOOP);
	assert_int_equal(root_resolve(&root, "/out/passwd", &path), ENOENT);
	assert_int_equal(mkfifo(line_printf("%s/pipe", directory.text).text, 0600), 0);
	assert_null(root_read(&root, "/pipe"));
	assert_contains(root.problems->cause.text, "not a regular file");
	tree_remove(&directory);
}

TEST(no_path_of_a_system_is_cut)
{
	static const char *const starts[] = { "rd.luks.key=", "cryptkey=rootfs:", "cryptdevice=" };
	struct line directory = tree_make(TREE_OF("a", line_printf("-> /%01000d", 0).text)), path;
	struct root root;
	char text[2000];

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		snprintf(text, sizeof(text), "rd.luks.uuid=" OURS " %s/%01500d", starts[i], 0);
		assert_contains(system_problem(READ("etc/kernel/cmdline", text)).text, "too long");
		assert_false(boot.named);
	}
	assert_int_equal(root_open(directory.text, &root), 0);
	assert_int_equal(root_resolve(&root, line_printf("/a/%0100d", 0).text, &path),
			 ENAMETOOLONG);
	tree_remove(&directory);
}

// NOLINTEND(bugprone-suspicious-missing-comma)

RUN_TESTS(cmocka_unit_test(a_crypttab_is_read_as_people_write_it),
	  cmocka_unit_test(a_bad_line_is_named_and_the_rest_is_read),
	  cmocka_unit_test(every_initramfs_names_its_root_on_the_command_line),
	  cmocka_unit_test(kdump_and_fips_come_from_the_command_line),
	  cmocka_unit_test(each_sign_of_grub_is_seen),
	  cmocka_unit_test(only_a_kernel_outside_says_no),
	  cmocka_unit_test(a_volume_that_no_file_names_is_found_by_what_lies_on_it),
	  cmocka_unit_test(signs_that_disagree_say_unknown),
	  cmocka_unit_test(boot_is_followed_through_lvm_raid_and_btrfs),
	  cmocka_unit_test(a_mapping_leads_to_its_device),
	  cmocka_unit_test(a_volume_on_lvm_has_a_name_that_lasts),
	  cmocka_unit_test(a_mount_point_leads_to_the_one_volume_beneath),
	  cmocka_unit_test(a_version_may_have_an_epoch),
	  cmocka_unit_test(the_oldest_installed_grub_counts),
	  cmocka_unit_test(no_path_leads_out_of_the_root),
	  cmocka_unit_test(no_path_of_a_system_is_cut))
