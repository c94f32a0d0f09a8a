# SPDX-License-Identifier: GPL-2.0-or-later
# Formats a volume with a cost that is calibrated on each host:
#   ansible-playbook encrypt.yml -e device=/dev/sdb -e keyfile=/root/key
- name: Encrypt a disk
  hosts: all
  gather_facts: false
  vars:
    memory: 1G
    target: 5s
    options: []
  tasks:
    - name: Calibrate
      ansible.builtin.command:
        argv: >-
          {{ ['kdfcal', '--target', target, '--format', 'ansible']
             + (['--mem', memory] if memory and 'pbkdf2' not in options | join else []) + options }}
      register: calibration
      changed_when: false

    - name: Format
      community.crypto.luks_device:
        device: "{{ device }}"
        keyfile: "{{ keyfile }}"
        type: luks2
        state: present
        pbkdf: "{{ (calibration.stdout | from_yaml).pbkdf }}"
        hash: "{{ (calibration.stdout | from_yaml).hash | default(omit) }}"
