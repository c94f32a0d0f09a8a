# SPDX-License-Identifier: GPL-2.0-or-later
project(
  'kdfcal',
  'c',
  version: '0.1.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
  ),
  language: 'c',
)

libcryptsetup = dependency('libcryptsetup', version: '>= 2.4')
libm = cc.find_library('m', required: false)
libraries = [libcryptsetup, dependency('json-c', version: '>= 0.15'), libm]

config = configuration_data()
config.set_quoted('KDFCAL_VERSION', meson.project_version())
config.set_quoted('LIBCRYPTSETUP_BUILD_VERSION', libcryptsetup.version())
config.set10('HAVE_LIBARGON2', false)
config.set10('HAVE_LIBGCRYPT', false)
config.set10('HAVE_LIBSODIUM', false)
config.set10('HAVE_LIBXCRYPT', false)

subdir('src')
install_man('man/kdfcal.8')
subdir('tests')
