"""Working by hand: a study goes out as a sheet, and comes back with its results filled in."""
