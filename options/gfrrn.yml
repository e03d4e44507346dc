# GFRRN as its authors' code has it. options/gfrrn/ holds the ablations, and the paper's settings.
base: dsit.yml
name: gfrrn
network_g: {type: GFRRN}
train:
  loss: {label: unified}
