# SPDX-License-Identifier: GPL-2.0-or-later
project(
  'kdfcal',
  'c',
  version: '1.1.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments(
    # On 32-bit x86, a value in a register would otherwise differ from its own copy in memory.
    '-fexcess-precision=standard',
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

if get_option('fuzzers')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  add_project_link_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

libcryptsetup = dependency('libcryptsetup', version: '>= 2.4.3')
libm = cc.find_library('m', required: false)
libdl = cc.find_library('dl', required: false)
libraries = [
  libcryptsetup,
  libm,
  dependency('blkid'),
  dependency('json-c', version: '>= 0.14'),
  libdl,
  dependency('threads'),
]

config = configuration_data()
config.set_quoted('KDFCAL_VERSION', meson.project_version())
config.set_quoted('LIBCRYPTSETUP_BUILD_VERSION', libcryptsetup.version())
config.set10('HAVE_KEYSLOT_CONTEXTS', libcryptsetup.version().version_compare('>= 2.6'))
config.set10('HAVE_LAB', get_option('lab'))
summary('lab', get_option('lab'), bool_yn: true)
optional_sources = []
optional_libraries = {'libargon2': '>= 0', 'libgcrypt': '>= 1.10', 'libsodium': '>= 1.0.18', 'libxcrypt': '>= 4.4'}
foreach name, version : optional_libraries
  library = dependency(name, version: version, required: get_option(name))
  config.set10('HAVE_' + name.to_upper(), library.found())
  if library.found()
    config.set_quoted(name.to_upper() + '_BUILD_VERSION', library.version())
    libraries += library
    optional_sources += files('src/kdf' / name + '.c')
  endif
  summary(name, library.found(), bool_yn: true)
endforeach

libarchive = dependency('libarchive', version: '>= 3.5.1', required: get_option('libarchive'))
config.set10('HAVE_LIBARCHIVE', libarchive.found())
libraries += libarchive
summary('libarchive', libarchive.found(), bool_yn: true)

zxcvbn = cc.find_library('zxcvbn', has_headers: 'zxcvbn.h', required: get_option('zxcvbn'))
config.set10('HAVE_ZXCVBN', zxcvbn.found())
libraries += zxcvbn
summary('zxcvbn', zxcvbn.found(), bool_yn: true)

xkbcommon = dependency('xkbcommon', required: get_option('xkbcommon'))
config.set10('HAVE_XKBCOMMON', xkbcommon.found())
libraries += xkbcommon
summary('xkbcommon', xkbcommon.found(), bool_yn: true)

subdir('src')
doc_dir = get_option('datadir') / 'doc/kdfcal'
install_man('man/kdfcal.8')
if get_option('lab')
  install_man('man/kdfcal-plot.1')
endif
install_data('NEWS.md', 'README.md', 'SECURITY.md', install_dir: doc_dir)
# The contributors' pages are of use only beside the source.
install_subdir('docs', install_dir: doc_dir, exclude_files: ['architecture.md', 'testing.md'])

subdir('contrib')
subdir('tests')
