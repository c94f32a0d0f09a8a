// SPDX-License-Identifier: GPL-2.0-or-later
#include "audit/openers.h"

#include "keys/given.h"
#include "keys/spelling.h"
#include "keys/table.h"
#include "luks/token.h"

#define GRUB_PASSES_UNBOUND 212

static const struct opener_rules libcryptsetup_rules = { .honours_prefer = true,
							 .uses_tokens = true,
							 .stops_without_memory = true };

/* A version that is not known counts as an old one. */
static const struct opener_rules old_grub_rules = { .stops_at_unbound = true };
static const struct opener_rules grub_rules = { .stops_at_unbound = false };

static struct opener describe_grub(const struct volume_boot *boot)
{
	const struct grub_build *build = &boot->grub_build;
	struct opener grub = { .kind = OPENER_GRUB,
			       .name = grub_name(build->version),
			       .boot = boot,
			       .has_argon2 = build->has_argon2,
			       .is_in_files = boot->grub == GRUB_OPENS,
			       .only_keyslot = -1 };

	/* Where only the user speaks of GRUB, the user also knows its version. */
	if (!grub_is_known(build))
		grub.has_argon2 = !grub.is_in_files;
	grub.rules = build->version < GRUB_PASSES_UNBOUND ? &old_grub_rules : &grub_rules;
	if (boot->keyboard)
		grub.layout = &boot->keyboard->grub;
	return grub;
}

/* A key on another device or in a token may be missing, so only one in the images spares it. */
static bool asks_early(const struct volume_boot *boot)
{
	const struct key_file *named = &boot->volume.key;

	for (size_t i = 0; *named->path.text && !named->elsewhere && i < boot->keys.count; i++)
		if (boot->keys.all[i]->image_count &&
		    boot->keys.all[i]->image_count == boot->system->image_count)
			return false;
	return boot->is_opened_early && !boot->volume.is_headless;
}

static struct opener describe_host(const struct volume_boot *boot)
{
	struct opener host = { .kind = OPENER_HOST,
			       .name = { "cryptsetup" },
			       .rules = &libcryptsetup_rules,
			       .boot = boot,
			       .has_argon2 = true,
			       .never_asks = boot->volume.is_headless,
			       .only_keyslot = boot_pinned_keyslot(boot) };

	if (boot->named && boot->volume.by_linux)
		host.name = label_printf(boot->volume.in_initramfs ? "the initramfs" : "Linux");
	if (boot->keyboard && asks_early(boot))
		host.layout = &boot->keyboard->initramfs;
	return host;
}

struct openers openers_resolve(const struct volume_boot *boot, struct opener_claim claim,
			       const struct timings *timings)
{
	struct openers openers = {
		boot,  describe_grub(boot), describe_host(boot),
		claim, boot->grub,          .by_grub = boot->grub == GRUB_OPENS
	};

	if (claim.source == CLAIM_FOR_ALL && claim.kind == OPENER_HOST && openers.by_grub)
		openers.claim.source = CLAIM_NONE;
	if (openers.claim.source) {
		openers.by_grub = claim.kind == OPENER_GRUB;
		/* A claim may be for one key alone, so it does not clear the volume of GRUB. */
		if (openers.by_grub || boot->grub == GRUB_OPENS)
			openers.verdict = GRUB_OPENS;
		else
			openers.verdict = GRUB_DOES_NOT_OPEN;
	}
	openers.by_linux = openers.verdict != GRUB_OPENS || boot->volume.by_linux;
	openers.host.follows_grub = openers.by_grub;
	openers.grub.room = timings_boot_room(timings, OPENER_GRUB);
	openers.host.room = timings_boot_room(timings, OPENER_HOST);
	return openers;
}

enum obstacle openers_bar_conversion(const struct openers *openers, bool takes_pbkdf2, bool in_use,
				     struct line *out_why)
{
	const struct {
		bool holds;
		enum obstacle obstacle;
		const char *why;
	} rules[] = {
		{ takes_pbkdf2 || boot_is_fips(openers->boot), OBSTACLE_NO_GAIN,
		  "its keyslots stay PBKDF2 anyway" },
		{ openers->verdict == GRUB_OPENS, OBSTACLE_GRUB,
		  "GRUB opens it, and a core image that was made for LUKS1 cannot open LUKS2" },
		{ openers_are_in_doubt(openers), OBSTACLE_MAYBE_GRUB,
		  "it is not known whether GRUB opens it" },
		{ in_use, OBSTACLE_IN_USE, "it is in use" },
	};

	FOR_EACH (rule, rules, ARRAY_SIZE(rules)) {
		if (rule->holds) {
			*out_why = line_printf("%s", rule->why);
			return rule->obstacle;
		}
	}
	return OBSTACLE_NONE;
}

void opener_aim(const struct opener *opener, struct timings *timings)
{
	timings->spec.boot = opener->boot;
	timings->spec.opener = opener->kind;
	timings->spec.slowdown = opener->follows_grub ? 0 : timings->given_slowdown;
}

size_t opener_order_tried(const struct opener *opener, const struct header *header,
			  const struct keyslot *out[KEYSLOTS_MAX])
{
	size_t count = 0;

	if (opener->only_keyslot >= 0) {
		out[0] = header_keyslot(header, opener->only_keyslot);
		if (out[0] && out[0]->bound)
			count++;
		return count;
	}
	if (opener->rules->honours_prefer)
		return header_order_tried(header, out);
	for (size_t i = 0; i < header->keyslot_count; i++)
		if (header->keyslots[i].bound && !opener_ignores(&header->keyslots[i]))
			out[count++] = &header->keyslots[i];
	return count;
}

uint32_t opener_tries_before(const struct opener *opener, const struct header *header,
			     uint32_t numbers)
{
	const struct keyslot *order[KEYSLOTS_MAX];
	size_t count = opener_order_tried(opener, header, order);
	uint32_t before = 0;

	for (size_t i = 0; i < count; i++) {
		if (numbers & 1U << order[i]->number)
			return before;
		before |= 1U << order[i]->number;
	}
	return 0;
}

const struct keyslot *opener_stumbles_before(const struct opener *opener,
					     const struct header *header,
					     const struct keyslot *keyslot)
{
	for (const struct keyslot *earlier = header->keyslots; earlier < keyslot; earlier++)
		if (opener->rules->stops_at_unbound && !earlier->bound)
			return earlier;
	return NULL;
}

bool opener_has_hash(const struct opener *opener, const char *hash)
{
	return opener->kind == OPENER_HOST || grub_has_hash(&opener->boot->grub_build, hash);
}

bool opener_has_format(const struct opener *opener, const struct header *header)
{
	return opener->kind == OPENER_HOST || !opener->boot->grub_build.lacks_luks[header->version];
}

struct memory_room opener_room_for(const struct opener *opener, const struct header *header)
{
	const struct keyslot *order[KEYSLOTS_MAX];
	size_t count = opener_order_tried(opener, header, order);
	uint64_t largest_kib = 0, second_kib = 0;

	for (size_t i = 0; i < count; i++) {
		second_kib = MAX(second_kib, MIN(largest_kib, order[i]->kdf.cost.memory_kib));
		largest_kib = MAX(largest_kib, order[i]->kdf.cost.memory_kib);
	}
	if (opener->kind != OPENER_HOST)
		return opener->room;
	return timings_room_beside(opener->boot, opener->room, second_kib);
}

const char *opener_keyslot_manager(const struct volume_boot *boot, const struct header *header,
				   const struct keyslot *keyslot)
{
	if (!keyslot->tokens && token_manager(header, keyslot))
		return token_manager(header, keyslot);
	if (boot->volume.by_heads && keyslot->bound &&
	    keyslot->number == header_number_count(header) - 1)
		return "Heads";
	return NULL;
}

const char *opener_missing_hash(const struct opener *opener, const struct keyslot *keyslot)
{
	if (*keyslot->digest_hash.text && !opener_has_hash(opener, keyslot->digest_hash.text))
		return keyslot->digest_hash.text;
	return opener_has_hash(opener, keyslot->kdf.hash.text) ? NULL : keyslot->kdf.hash.text;
}

bool opener_supports(const struct opener *opener, const struct keyslot *keyslot)
{
	return opener_has_kdf(opener, keyslot) && !opener_missing_hash(opener, keyslot);
}

bool opener_needs_pbkdf2(const struct opener *opener)
{
	const struct volume_boot *boot = opener->boot;

	return (opener->kind == OPENER_GRUB && !boot->grub_build.has_argon2) || boot_is_fips(boot);
}

struct opener openers_least_grub(const struct openers *openers)
{
	struct opener grub = openers->grub;

	grub.has_argon2 = openers->boot->grub_build.has_argon2;
	return grub;
}

/* grub-install keeps the hash that it always adds, the digest's, and one that GRUB computes now. */
bool opener_may_lose_hash(const struct opener *grub, const struct keyslot *keyslot,
			  const struct keyslot *old)
{
	const char *hash = keyslot->kdf.hash.text;

	return !grub->boot->grub_build.keeps_modules && strcasecmp(hash, GRUB_CORE_HASH) != 0 &&
	       strcasecmp(hash, keyslot->digest_hash.text) != 0 &&
	       !(old && opener_supports(grub, old) && strcasecmp(hash, old->kdf.hash.text) == 0);
}

bool opener_goes_straight_to(const struct opener *opener, const struct header *header,
			     const struct keyslot *keyslot)
{
	return opener->rules->uses_tokens && token_skips_queue(header, keyslot) &&
	       !opener_ignores(keyslot);
}

bool opener_may_be_given(const struct opener *opener, const struct key *key)
{
	return !key || key->form == KEY_PASSPHRASE || opener->boot->grub_reads_keys;
}

bool opener_layout_gives(const struct opener *opener, const struct key *key)
{
	return !opener->layout || opener->layout->is_also_remote || !key->given ||
	       !key->is_plain_text ||
	       spelling_judge(opener->layout, opener->layout, &key->given->secret) !=
		       TYPING_IMPOSSIBLE;
}

bool opener_prompt_takes(const struct opener *opener, const struct key *key)
{
	if (opener->never_asks || !opener_layout_gives(opener, key))
		return false;
	if (opener->kind == OPENER_GRUB)
		return key->form <= KEY_LONG_WORD && key->length > 0;
	return key->is_one_line || key_looks_typed(key);
}
