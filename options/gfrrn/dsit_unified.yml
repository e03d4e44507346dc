base: ../dsit.yml
name: dsit_unified
train:
  loss: {label: unified}
