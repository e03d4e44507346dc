base: plain.yml
name: small_r4
train:
  loss: {lowaux: 0.2}
