base: gfrrn.yml
name: small_gfrrn_legacy
train:
  loss: {label: legacy}
