# SPDX-License-Identifier: GPL-2.0-or-later
cmocka = dependency('cmocka', required: get_option('tests'))
python = find_program('python3', required: get_option('tests'))
cryptsetup = find_program('cryptsetup', dirs: ['/usr/sbin', '/sbin'], required: get_option('tests'))
if not (cmocka.found() and python.found() and cryptsetup.found())
  subdir_done()
endif

simulation = declare_dependency(
  link_with: static_library('simulation', 'support/simulation.c', dependencies: core),
  include_directories: 'support',
  dependencies: core,
)

foreach name : ['child', 'machine', 'sampling', 'solve', 'text', 'units']
  test(
    name,
    executable('test_' + name, 'unit/test_' + name + '.c', dependencies: [simulation, cmocka]),
    suite: 'unit',
  )
endforeach

accuracy = executable('accuracy', 'bench/accuracy.c', dependencies: simulation)
benchmark('accuracy', accuracy)

test_environment = {
  'KDFCAL': kdfcal.full_path(),
  'CRYPTSETUP': cryptsetup.full_path(),
  'TEST_BUILD_DIR': meson.current_build_dir(),
  'PYTHONPATH': meson.current_source_dir() / 'support',
  'PYTHONDONTWRITEBYTECODE': '1',
}

foreach script : [
  'cli/test_calibrate',
  'cli/test_process',
]
  test(
    script.split('/test_')[1],
    python,
    args: files(script + '.py'),
    env: test_environment,
    depends: [kdfcal],
    suite: script.split('/')[0],
    timeout: 600,
  )
endforeach
