# SPDX-License-Identifier: GPL-2.0-or-later
places = {
  'BINDIR': get_option('prefix') / get_option('bindir'),
  'DATADIR': get_option('prefix') / data_dir,
}
dracut_dir = 'lib/dracut/modules.d/90kdfcal'

install_data('measure', install_dir: data_dir / 'kdfcal', install_mode: 'rwxr-xr-x')
if 'initramfs-tools' in get_option('initramfs_hooks')
  configure_file(
    input: 'initramfs-tools-hook',
    output: 'kdfcal',
    configuration: places,
    install_dir: data_dir / 'initramfs-tools/hooks',
    install_mode: 'rwxr-xr-x',
  )
  install_data(
    'initramfs-tools-script',
    rename: 'kdfcal',
    install_dir: data_dir / 'initramfs-tools/scripts/init-premount',
    install_mode: 'rwxr-xr-x',
  )
endif
if 'dracut' in get_option('initramfs_hooks')
  configure_file(
    input: 'dracut-module-setup.sh',
    output: 'module-setup.sh',
    configuration: places,
    install_dir: dracut_dir,
    install_mode: 'rwxr-xr-x',
  )
  install_data('kdfcal-profile.service', install_dir: dracut_dir)
  install_data('dracut-hook.sh', rename: 'kdfcal-hook.sh', install_dir: dracut_dir, install_mode: 'rwxr-xr-x')
endif
