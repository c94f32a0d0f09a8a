// SPDX-License-Identifier: GPL-2.0-or-later
#include "system/programs.h"

#include "system/words.h"

/* These only decide whether a line gets into an image or is waited for, or they change no key. */
#define COMMON_OPTIONS " luks discard noauto nofail initramfs force x-initrd.attach "

static const struct program programs[] = {
	/* From cryptsetup.c, with the options, parameters and credentials of version 262. */
	{
		.name = "systemd-cryptsetup",
		.files = {
			[ROLE_PROGRAM] = "systemd-cryptsetup",
			[ROLE_TABLE] = "/etc/crypttab",
			[ROLE_KEY] = "/etc/cryptsetup-keys.d/*.key /run/cryptsetup-keys.d/*.key "
				     "/etc/credstore/cryptsetup.passphrase "
				     "/run/credstore/cryptsetup.passphrase "
				     "/usr/lib/credstore/cryptsetup.passphrase "
				     "/usr/local/lib/credstore/cryptsetup.passphrase",
			[ROLE_SEALED_KEY] = "/etc/credstore.encrypted/cryptsetup.passphrase "
					    "/run/credstore.encrypted/cryptsetup.passphrase "
					    "/usr/lib/credstore.encrypted/cryptsetup.passphrase "
					    "/usr/local/lib/credstore.encrypted/cryptsetup.passphrase "
					    "cryptsetup.passphrase.cred",
		},
		.parameters = " luks luks.crypttab luks.data luks.key luks.name luks.options "
			      "luks.uuid rd.luks rd.luks.crypttab rd.luks.data rd.luks.key "
			      "rd.luks.name rd.luks.options rd.luks.uuid systemd.set_credential "
			      "systemd.set_credential_binary ",
		.read = parameters_read_systemd,
		.options = " - none _netdev allow-discards auto cipher fail fido2-cid fido2-device "
			   "fido2-pin fido2-rp fido2-up fido2-uv fixate-volume-key hash header "
			   "headless key-slot keyfile-erase keyfile-offset keyfile-size "
			   "keyfile-timeout keyslot link-volume-key no-read-workqueue "
			   "no-write-workqueue offset password-cache password-echo pkcs11-uri "
			   "read-only readonly same-cpu-crypt sector-size size skip "
			   "submit-from-crypt-cpus swap timeout tmp token-timeout tpm2-device "
			   "tpm2-measure-bank tpm2-measure-keyslot-nvpcr tpm2-measure-pcr "
			   "tpm2-pcrlock tpm2-pcrs tpm2-pin tpm2-signature tries "
			   "try-empty-password verify x-systemd.device-timeout ",
		.keymap_steps = "set KEYMAP in /etc/vconsole.conf, and run 'dracut --force', or "
				"'mkinitcpio -P' with the hook sd-vconsole",
		.runs_later = true,
	},
	/* From its script and hook, and /lib/cryptsetup/functions, of Debian's cryptsetup 2.8. */
	{
		.name = "initramfs-tools' cryptroot",
		.files = {
			[ROLE_PROGRAM] = "/scripts/local-top/cryptroot",
			[ROLE_TABLE] = "/cryptroot/crypttab",
			[ROLE_KEY] = "/cryptroot/keyfiles/*",
		},
		.parameters = " cryptopts ",
		.read = parameters_read_cryptopts,
		.options = " check checkargs cipher hash header key key-slot keyfile-offset "
			   "keyfile-size keyscript keyslot loud no-read-workqueue "
			   "no-write-workqueue noearly offset quiet read-only readonly "
			   "same-cpu-crypt sector-size size skip source submit-from-crypt-cpus swap "
			   "target tmp tries verify ",
		.keymap_steps = "install console-setup, and run 'update-initramfs -u'",
		.needs_line = true,
	},
	/* From the modules crypt and squash of dracut-ng. With systemd, only its parameters count. */
	{
		.name = "dracut's cryptroot-ask",
		.files = {
			[ROLE_PROGRAM] = "cryptroot-ask",
			[ROLE_TABLE] = "/etc/crypttab",
			[ROLE_CMDLINE] = "/etc/cmdline /etc/cmdline.d/*.conf",
			[ROLE_NESTED] = "/squash-root.img /erofs-root.img /squash/root.img",
		},
		.parameters = " rd.luks rd.luks.allow-discards rd.luks.crypttab rd.luks.key "
			      "rd.luks.key.tout rd.luks.name rd.luks.partuuid rd.luks.timeout "
			      "rd.luks.uuid ",
		.read = parameters_read_systemd,
		.options = " allow-discards header swap tmp ",
		.keymap_steps = "set KEYMAP in /etc/vconsole.conf, and run 'dracut --force'",
	},
	/* From hooks/encrypt. */
	{
		.name = "mkinitcpio's encrypt",
		.files = {
			[ROLE_PROGRAM] = "/hooks/encrypt",
			[ROLE_KEY] = USUAL_KEY_FILE,
		},
		.parameters = " cryptdevice cryptkey ",
		.read = parameters_read_cryptdevice,
		.options = " allow-discards no-read-workqueue no-write-workqueue "
			   "perf-no_read_workqueue perf-no_write_workqueue sector-size ",
		.keymap_steps = "put the hook keymap before encrypt, and run 'mkinitcpio -P'",
	},
	/* From init/cmdline.go and init/crypttab.go. */
	{
		.name = "booster",
		.files = {
			[ROLE_PROGRAM] = "/etc/booster.init.yaml",
			[ROLE_TABLE] = "/etc/crypttab",
		},
		.parameters = " rd.luks.data rd.luks.key rd.luks.name rd.luks.options rd.luks.uuid ",
		.read = parameters_read_systemd,
		.options = " fido2-device header key-slot keyfile-offset keyfile-size "
			   "keyfile-timeout no-read-workqueue no-write-workqueue same-cpu-crypt "
			   "submit-from-crypt-cpus token-timeout tpm2-device tpm2-measure-pcr "
			   "tpm2-signature tries ",
		.keymap_steps = "set 'vconsole: true' in /etc/booster.yaml, and rebuild the image",
		.doubles_memory = true,
	},
	/* From initramfs-init.in and nlplug-findfs.c of mkinitfs. */
	{
		.name = "Alpine's nlplug-findfs",
		.files = {
			[ROLE_PROGRAM] = "nlplug-findfs",
			[ROLE_KEY] = USUAL_KEY_FILE,
		},
		.parameters = " cryptdiscards cryptdm cryptheader cryptkey cryptoffset cryptroot ",
		.read = parameters_read_cryptroot,
		.options = "",
		.keymap_steps = "run 'setup-keymap', and 'mkinitfs' with the feature keymap",
		.needs_line = true,
	},
	/* No file is its sign, so its images are not understood. Its parameters name volumes. */
	{
		.name = "genkernel",
		.parameters = " crypt_root crypt_swap root_header root_key swap_header swap_key ",
		.read = parameters_read_genkernel,
		.options = "",
	},
};

const struct program *program_at(size_t index)
{
	return index < ARRAY_SIZE(programs) ? &programs[index] : NULL;
}

enum role programs_role_of(const char *path, uint32_t *out_program)
{
	FOR_EACH (program, programs, ARRAY_SIZE(programs)) {
		for (enum role role = 0; role < ROLE_NONE; role++) {
			if (!program->files[role] || !words_match_path(path, program->files[role]))
				continue;
			if (out_program)
				*out_program = 1U << (program - programs);
			return role;
		}
	}
	return ROLE_NONE;
}

const struct program *programs_with_parameter(const char *word)
{
	FOR_EACH (program, programs, ARRAY_SIZE(programs))
		if (text_is_among(word, program->parameters))
			return program;
	return NULL;
}

static bool have_option(uint32_t set, const char *option)
{
	FOR_EACH (program, programs, ARRAY_SIZE(programs))
		if (set & 1U << (program - programs) && text_is_among(option, program->options))
			return true;
	return text_is_among(option, COMMON_OPTIONS);
}

struct label programs_lack_option(uint32_t set, const char *options)
{
	char *rest = strdupa(options);

	for (const char *option; (option = strsep(&rest, ","));)
		if (*option && (strchr(option, ' ') || !have_option(set, option)))
			return label_of(option);
	return (struct label){ "" };
}
