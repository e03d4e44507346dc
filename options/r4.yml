# R4: LowAux beside the plain loss.
base: base.yml
name: r4
train:
  loss: {lowaux: 0.2}
