# R3: the reflection's target is the low-pass residual.
base: base.yml
name: r3
train:
  loss: {reflection_target: lowpass}
