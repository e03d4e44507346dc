base: plain.yml
name: small_r3
train:
  loss: {reflection_target: lowpass}
