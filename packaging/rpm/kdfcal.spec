# SPDX-License-Identifier: GPL-2.0-or-later
%bcond_without check

Name:           kdfcal
Version:        1.1.0
Release:        1%{?dist}
Summary:        Calibrate key derivation costs and write LUKS keyslots
License:        GPL-2.0-or-later
# Made by "meson dist".
Source0:        %{name}-%{version}.tar.xz

BuildRequires:  gcc
BuildRequires:  meson >= 0.61
BuildRequires:  pkgconfig(blkid)
BuildRequires:  pkgconfig(json-c) >= 0.14
BuildRequires:  pkgconfig(libarchive) >= 3.5.1
BuildRequires:  pkgconfig(libcryptsetup) >= 2.4.3
BuildRequires:  pkgconfig(libgcrypt) >= 1.10
BuildRequires:  pkgconfig(libxcrypt) >= 4.4
BuildRequires:  pkgconfig(xkbcommon)
BuildRequires:  systemd-rpm-macros
# RHEL itself lacks these optional libraries.
%if 0%{?fedora}
BuildRequires:  pkgconfig(libargon2)
BuildRequires:  pkgconfig(libsodium) >= 1.0.18
BuildRequires:  zxcvbn-c-devel
%endif
%if %{with check}
BuildRequires:  cryptsetup
BuildRequires:  pkgconfig(cmocka)
BuildRequires:  python3
%endif
Recommends:     cryptsetup
Suggests:       python3
Suggests:       python3-matplotlib

# Only kdfcal-plot uses Python, which an installer image should not have to carry.
%global __requires_exclude_from ^%{_bindir}/kdfcal-plot$

%description
kdfcal finds the time cost at which Argon2, or another key derivation
function, takes a chosen time with a chosen amount of memory. It times the
library that unlocks the disk, at the real memory size.

It prints the cost for cryptsetup or an installer, adds or retunes a LUKS
keyslot with it, and audits existing keyslots without a passphrase.

%prep
%autosetup

%build
%meson \
%if ! 0%{?fedora}
    -Dlibargon2=disabled -Dlibsodium=disabled -Dzxcvbn=disabled \
%endif
    -Dtests=%{?with_check:enabled}%{!?with_check:disabled}
%meson_build

%install
%meson_install

%check
%if %{with check}
%meson_test
%endif

%post
%systemd_post kdfcal-firstboot.service

%preun
%systemd_preun kdfcal-firstboot.service

%postun
%systemd_postun kdfcal-firstboot.service

%files
%license COPYING
%doc %{_datadir}/doc/kdfcal/
%{_bindir}/kdfcal
%{_bindir}/kdfcal-plot
%{_libexecdir}/kdfcal/
%{_unitdir}/kdfcal-firstboot.service
%{_presetdir}/90-kdfcal.preset
%{_mandir}/man1/kdfcal-plot.1*
%{_mandir}/man8/kdfcal.8*
%{_datadir}/bash-completion/
%{_datadir}/fish/
%{_datadir}/zsh/

%changelog
* Fri Jan 01 2027 kdfcal maintainers <maintainers@users.noreply.kdfcal.example> - 1.1.0-1
- New release. NEWS.md has what is new, the corrected results and their upgrade steps.
- Build with libxkbcommon, and with the macros of meson and systemd.

* Wed Dec 30 2026 kdfcal maintainers <maintainers@users.noreply.kdfcal.example> - 1.0.0-1
- New release. See NEWS.md.

* Fri Dec 25 2026 kdfcal maintainers <maintainers@users.noreply.kdfcal.example> - 0.1.0-1
- First release.
