base: ../gfrrn.yml
name: gfrrn_label_legacy
train:
  loss: {label: legacy}
