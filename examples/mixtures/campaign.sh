#!/bin/sh
# Eight biscuit recipes a week, baked by hand and scored in a spreadsheet.
set -e
here=$(dirname "$0")
likelier create biscuits --space "$here/space.yaml" --maximize --noisy --seed 0 \
    --require "flour + butter + sugar + oats == 100"
for week in 1 2 3; do
    likelier ask biscuits --count 8 >/dev/null
    likelier export biscuits "week$week.csv"
    python "$here/taste.py" "week$week.csv"
    likelier import biscuits "week$week.csv"
done
likelier show biscuits
