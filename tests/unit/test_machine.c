// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include "kdf/libcryptsetup.h"
#include "luks/discover.h"
#include "measure/machine.h"
#include "tree.h"

#define V2_MOUNT "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"

#define MACHINE_WITH(...) machine_with(TREE_OF(__VA_ARGS__))

static struct line make_tree(const char *const *files)
{
	struct line root = tree_make(
		TREE_OF("proc/meminfo", "MemTotal: 8000000 kB\nMemAvailable:  6000000 kB\n"));

	tree_add(&root, files);
	return root;
}

static struct machine machine_with(const char *const *files)
{
	struct line root = make_tree(files);
	struct machine machine;

	machine_read(root.text, &machine);
	tree_remove(&root);
	machine.online_cpus = machine.affinity_cpus = 8;
	return machine;
}

TEST(without_cgroups_available_memory_is_the_limit)
{
	struct machine machine =
		MACHINE_WITH("proc/cpuinfo", "cpu family\t: 6\nmodel name\t: A CPU\n");

	assert_int_equal(machine.room.kib, 6000000);
	assert_contains(machine.room.limit.text, "MemAvailable");
	assert_string_equal(machine.cpu_model.text, "A CPU");
	assert_string_equal(machine.unknown.text, "cgroup limits, the power state");
	machine.affinity_cpus = 3;
	assert_int_equal(machine_usable_cpus(&machine), 3);
}

TEST(a_v2_ancestor_limits_memory_and_cpus)
{
	struct machine machine = MACHINE_WITH(
		"proc/self/mountinfo", V2_MOUNT, "proc/self/cgroup", "0::/a/b\n",
		"sys/fs/cgroup/a/b/memory.max", "max\n", "sys/fs/cgroup/a/b/cpu.max",
		"max 100000\n", "sys/fs/cgroup/a/memory.max", "536870912\n",
		"sys/fs/cgroup/a/memory.current", "314572800\n", "sys/fs/cgroup/a/memory.stat",
		("anon 1\ninactive_file 104857600\nactive_file 52428800\n"
		 "slab_reclaimable 52428800\nslab_unreclaimable 1048576\n"),
		"sys/fs/cgroup/a/cpu.max", "250000 100000\n");

	assert_int_equal(machine.room.kib, 412 * 1024);
	assert_contains(machine.room.limit.text, "limit of 512 MiB in");
	assert_contains(machine.room.limit.text, "/a/memory.max");
	assert_int_equal(machine_usable_cpus(&machine), 2);
}

TEST(a_container_sees_its_limit_at_the_root)
{
	struct machine machine = MACHINE_WITH("proc/self/mountinfo", V2_MOUNT, "proc/self/cgroup",
					      "0::/\n", "sys/fs/cgroup/memory.high", "1048576\n",
					      "sys/fs/cgroup/memory.current", "2000000\n",
					      "sys/fs/cgroup/cpu.max", "50000 100000\n");

	assert_int_equal(machine.room.kib, 0);
	assert_int_equal(machine_usable_cpus(&machine), 1);
}

TEST(v1_limits_are_found_under_a_partial_mount)
{
	struct machine machine = MACHINE_WITH(
		"proc/self/mountinfo",
		("1 0 0:1 / /cg/set rw - cgroup cgroup rw,cpuset\n"
		 "2 0 0:2 /box /cg/mem rw - cgroup cgroup rw,memory\n"
		 "3 0 0:3 / /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"),
		"proc/self/cgroup", "5:cpuset:/\n4:memory:/box/job\n3:cpu,cpuacct:/box\n",
		"cg/mem/job/memory.limit_in_bytes", "9223372036854771712\n",
		"cg/mem/memory.limit_in_bytes", "268435456\n", "cg/cpu/cpu.cfs_quota_us", "-1\n",
		"cg/cpu/cpu.cfs_period_us", "100000\n", "cg/cpu/box/cpu.cfs_quota_us", "300000\n",
		"cg/cpu/box/cpu.cfs_period_us", "100000\n");

	assert_int_equal(machine.room.kib, 256 * 1024);
	assert_contains(machine.room.limit.text, "memory.limit_in_bytes");
	assert_int_equal(machine_usable_cpus(&machine), 3);
}

#define BATTERY "sys/class/power_supply/BAT0/"
#define CPUFREQ "sys/devices/system/cpu/cpu0/cpufreq/"

TEST(power_saving_is_noticed)
{
	assert_true(MACHINE_WITH(BATTERY "status", "Discharging\n").on_battery);
	assert_false(MACHINE_WITH(BATTERY "status", "Charging\n").on_battery);
	assert_false(MACHINE_WITH(BATTERY "status", "Discharging\n", BATTERY "scope", "Device\n")
			     .on_battery);
	assert_string_equal(
		MACHINE_WITH(CPUFREQ "scaling_governor", "powersave\n").saving_power.text,
		"the governor 'powersave'");
	assert_string_equal(MACHINE_WITH(CPUFREQ "scaling_governor", "powersave\n",
					 CPUFREQ "energy_performance_preference",
					 "balance_performance\n")
				    .saving_power.text,
			    "");
}

static void pad(const struct line *root, const char *name)
{
	assert_int_equal(truncate(line_printf("%s/%s", root->text, name).text, 1 << 20), 0);
}

TEST(luks_devices_are_found_and_unreadable_ones_named)
{
	CLEANUP(found_devices_free) struct found_devices found = { 0 };
	struct line root = make_tree((const char *const[]){
		"proc/partitions",
		"major minor  #blocks  name\n\n 8 0 9 sda\n 8 2 9 gone\n 8 3 9 odd\n 8 1 9 sda1\n",
		"dev/sda", "a partition table", "dev/odd/file", "", "dev/sda1", "LUKS\xba\xbe",
		NULL });

	pad(&root, "dev/sda");
	pad(&root, "dev/sda1");
	assert_int_equal(discover_luks_devices(root.text, &found), -ENODEV);
	tree_remove(&root);
	assert_contains(failure_message(), "/dev/gone: No such file");
	assert_contains(failure_message(), "/dev/odd: Is a directory");
	assert_null(strstr(failure_message(), "/dev/sda"));
	assert_int_equal(found.count, 1);
	assert_contains(found.paths[0].text, "/dev/sda1");
}

static bool unlocks_take_turns_in(const char *version)
{
	const struct line announcement = line_printf(
		"Crypto backend (OpenSSL 3.5) initialized in cryptsetup library version %s.\n",
		version);

	libcryptsetup_capture_log();
	crypt_set_debug_level(CRYPT_DEBUG_ALL);
	crypt_log(NULL, CRYPT_LOG_DEBUG, announcement.text);
	crypt_set_debug_level(CRYPT_DEBUG_NONE);
	return libcryptsetup_unlocks_take_turns();
}

TEST(two_versions_of_the_library_unlock_all_at_once)
{
	assert_true(unlocks_take_turns_in("2.7.5"));
	assert_false(unlocks_take_turns_in("2.8.0-rc1"));
	assert_false(unlocks_take_turns_in("2.8.0"));
	assert_false(unlocks_take_turns_in("2.8.1"));
	assert_true(unlocks_take_turns_in("2.8.2"));
	assert_true(unlocks_take_turns_in("2.8.10"));
}

RUN_TESTS(cmocka_unit_test(luks_devices_are_found_and_unreadable_ones_named),
	  cmocka_unit_test(without_cgroups_available_memory_is_the_limit),
	  cmocka_unit_test(a_v2_ancestor_limits_memory_and_cpus),
	  cmocka_unit_test(a_container_sees_its_limit_at_the_root),
	  cmocka_unit_test(v1_limits_are_found_under_a_partial_mount),
	  cmocka_unit_test(power_saving_is_noticed),
	  cmocka_unit_test(two_versions_of_the_library_unlock_all_at_once))
