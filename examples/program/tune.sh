#!/bin/sh
# Tunes a program that is not Python: the gains of a controller, simulated in awk.
set -e
here=$(dirname "$0")
likelier create oven --space "$here/space.toml" --seed 0
likelier run oven --trials 30 --workers 2 --trial-timeout 60 -- awk -v p={p} -v i={i} -v d={d} -f "$here/oven.awk"
