#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# dracut sources its hooks, so the work is left to a program that may exit.
/usr/libexec/kdfcal-measure
