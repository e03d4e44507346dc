base: ../gfrrn.yml
name: gfrrn_label_difference
train:
  loss: {label: difference}
