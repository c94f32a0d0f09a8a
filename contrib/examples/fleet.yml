# SPDX-License-Identifier: GPL-2.0-or-later
# Brings each host's keyslots up to a policy, and fails on the hosts that still miss it:
#   ansible-playbook fleet.yml -e policy=kdfcal.policy -e @vault.yml
# The crypttab's key files are used unasked. Keep `passphrases` in a vault. --check writes nothing.
- name: Keep LUKS keyslots within a policy
  hosts: all
  gather_facts: false
  vars:
    passphrases: []
    options: []
    upgrade_options: []
    shared: "{{ ['--policy', copied.path, '--format', 'json'] + options }}"
  tasks:
    - name: Make room for the policy
      ansible.builtin.tempfile:
        suffix: .policy
      register: copied
      check_mode: false
      changed_when: false

    - name: Audit and upgrade
      block:
        - name: Copy the policy
          ansible.builtin.copy:
            src: "{{ policy }}"
            dest: "{{ copied.path }}"
            mode: "0600"
          check_mode: false
          changed_when: false

        - name: Audit
          ansible.builtin.command:
            argv: "{{ ['kdfcal', 'audit', '--system'] + shared }}"
            expand_argument_vars: false
          register: audit
          check_mode: false
          changed_when: false
          failed_when: audit.rc not in [0, 8]

        # A run that fails on one volume may have changed another, so the results decide.
        - name: Upgrade
          ansible.builtin.command:
            argv: >-
              {{ ['kdfcal', 'upgrade'] + shared + upgrade_options
                 + (['--dry-run'] if ansible_check_mode else []) }}
            expand_argument_vars: false
            stdin: "{{ passphrases | join('\n') }}"
          vars:
            outcome: "{{ upgrade.stdout | default('{}', true) | from_json }}"
          when: audit.rc == 8
          register: upgrade
          no_log: true
          check_mode: false
          changed_when: >-
            outcome.results | default([])
              | selectattr('action', 'in', ['written', 'resumed', 'dry-run', none]) | list | length > 0
            or outcome.devices | default([]) | selectattr('converted') | list | length > 0
            or outcome.devices | default([]) | selectattr('restored') | list | length > 0
          failed_when: false

        - name: Stop where the upgrade failed
          ansible.builtin.fail:
            msg: "{{ upgrade.stderr | default(upgrade.msg) }}"
          when: upgrade.rc | default(0) not in [0, 8]

        - name: Audit again
          ansible.builtin.command:
            argv: "{{ ['kdfcal', 'audit', '--system'] + shared }}"
            expand_argument_vars: false
          when: audit.rc == 8
          changed_when: false

      always:
        - name: Remove the copy
          ansible.builtin.file:
            path: "{{ copied.path }}"
            state: absent
          check_mode: false
          changed_when: false
