base: gfrrn.yml
name: small_gfrrn_difference
train:
  loss: {label: difference}
