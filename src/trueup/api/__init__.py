"""The Python API: a thin front on `trueup.stacks`. Only the names that `trueup` itself exports are public."""
