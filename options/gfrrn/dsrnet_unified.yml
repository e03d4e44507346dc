base: ../dsrnet.yml
name: dsrnet_unified
train:
  loss: {label: unified}
