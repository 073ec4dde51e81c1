"""Controls that the papers omit: held-out sets, permuted labels and baseline searches."""
