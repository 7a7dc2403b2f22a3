"""Stands in for a week of baking and tasting: fills in the empty values of a sheet with made-up scores."""

import sys

import numpy as np
import pandas as pd

sheet = pd.read_csv(sys.argv[1])
miss = sheet[["flour", "butter", "sugar", "oats"]] - [45, 30, 15, 10]
luck = np.random.default_rng(len(sheet)).normal(0, 0.2, len(sheet))
score = 9 - np.linalg.norm(miss, axis=1) / 6 - abs(sheet["oven"] - 175) / 20 + luck
sheet["value"] = sheet["value"].fillna(score.round(1))
sheet.sort_values("value").to_csv(sys.argv[1], sep=";", decimal=",", index=False)  # as a German spreadsheet would
