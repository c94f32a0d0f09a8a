# SPDX-License-Identifier: GPL-2.0-or-later
paper_sources = files('fuzz/resume.c', 'fuzz/system.c', 'fuzz/targets.c', 'support/paper.c')

if get_option('fuzzers')
  foreach name : ['archive', 'image', 'plan', 'policy', 'saved', 'system', 'values'] + (get_option('lab') ? ['vectors'] : [])
    executable(
      'fuzz_' + name,
      'fuzz/entry.c',
      paper_sources,
      include_directories: 'support',
      c_args: '-DFUZZ_TARGET=fuzz_' + name,
      link_args: '-fsanitize=fuzzer',
      dependencies: core,
    )
  endforeach
endif

cmocka = dependency('cmocka', required: get_option('tests'))
python = find_program('python3', required: get_option('tests'))
cryptsetup = find_program('cryptsetup', dirs: ['/usr/sbin', '/sbin'], required: get_option('tests'))
if not (cmocka.found() and python.found() and cryptsetup.found())
  subdir_done()
endif

simulation = declare_dependency(
  link_with: static_library(
    'simulation',
    'support/simulation.c',
    'support/tree.c',
    paper_sources,
    include_directories: 'support',
    dependencies: core,
  ),
  include_directories: 'support',
  dependencies: core,
)

foreach name : ['child', 'cores', 'guards', 'machine', 'parsers', 'planner', 'random_key', 'resume', 'sampling', 'solve', 'strength', 'system', 'text', 'units']
  test(
    name,
    executable('test_' + name, 'unit/test_' + name + '.c', dependencies: [simulation, cmocka]),
    env: {'TEST_DATA_DIR': meson.current_source_dir() / 'data'},
    protocol: 'tap',
    suite: 'unit',
    timeout: 300,
  )
endforeach

accuracy = executable('accuracy', 'bench/accuracy.c', dependencies: simulation)
benchmark('accuracy', accuracy)

published_images = get_option('published_images')
test_environment = {
  'KDFCAL': kdfcal.full_path(),
  'CRYPTSETUP': cryptsetup.full_path(),
  'TEST_BUILD_DIR': meson.current_build_dir(),
  'PYTHONPATH': meson.current_source_dir() / 'support',
  'PYTHONDONTWRITEBYTECODE': '1',
  'TEST_PUBLISHED_IMAGES': published_images == '' ? '' : meson.project_source_root() / published_images,
  # Meson's default would make every allocation touch its memory, and spoil the measurements.
  'MALLOC_PERTURB_': '0',
}

# These are loaded into kdfcal, and the plugins are meant to crash.
unsanitized = ['b_sanitize=none']
preloaded = [dependency('libcryptsetup').partial_dependency(compile_args: true), libdl]
helpers = [
  kdfcal,
  shared_module('inject', 'faults/inject.c', dependencies: preloaded, override_options: unsanitized),
  shared_module('small_machine', 'support/small_machine.c', dependencies: preloaded, override_options: unsanitized),
]
if libarchive.found()
  helpers += shared_module('without_zstd', 'support/without_zstd.c', dependencies: libarchive, override_options: unsanitized)
endif
foreach behaviour : [
  'aborts',
  'chatty',
  'clashing',
  'coupled',
  'crashes_on_load',
  'exponential',
  'fragile',
  'hangs',
  'linear',
  'memoryless',
  'picky',
  'rejects',
  'slow',
]
  helpers += shared_module(
    'plugin_' + behaviour,
    'support/plugin.c',
    c_args: '-DBEHAVIOUR="@0@"'.format(behaviour),
    override_options: unsanitized,
  )
endforeach
if config.get('HAVE_LIBARGON2') == 1
  helpers += shared_module('plugin_example', '../contrib/phs-example.c', dependencies: dependency('libargon2'))
  shared_module(
    'steady_argon2',
    'bench/steady_argon2.c',
    dependencies: [dependency('libargon2').partial_dependency(compile_args: true), libm, libdl, dependency('threads')],
    override_options: unsanitized,
  )
endif

# A plain 'meson test' leaves these suites out: one takes minutes, and the other needs more files.
add_test_setup('quick', is_default: true, exclude_suites: ['slow', 'published'])
add_test_setup('all')

# The Python tests and their suites come from the files themselves: see docs/testing.md.
fs = import('fs')
runner = files('support/runner.py')
runs = run_command(python, runner, 'list', check: true).stdout().strip().split('\n')
foreach run : runs
  fields = run.split(':')
  name = fields[0]
  file = fields[1]
  marks = fields[3] == '' ? [] : fields[3].split(',')
  # Reading the file makes meson configure again when a mark in it changes.
  fs.read(file)
  if 'without_lab' in marks and get_option('lab')
    continue
  endif
  test(
    name,
    python,
    args: [runner, 'run', files(file), fields[2]],
    env: test_environment,
    depends: helpers,
    priority: 'slow' in marks ? 1 : 0,
    protocol: 'tap',
    suite: [fs.parent(file)] + marks,
    timeout: 900,
  )
endforeach

test(
  'discovery',
  python,
  args: [runner, 'check', runs.length().to_string()],
  env: test_environment,
  depends: helpers,
  protocol: 'tap',
  suite: 'cli',
  timeout: 300,
)
