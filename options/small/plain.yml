base: base.yml
name: small_plain
network_g:
  type: RDNet
  backbone: mobilenetv4_conv_small
  backbone_levels: [1, 2, 3, 4]
  rate_estimator: shared
  widths: [16, 32, 48, 64]
  blocks: [1, 1, 1, 1]
  expansion: 2
  columns: 2
  head: affine
train:
  total_iter: 300
  optim_g: {lr: 2e-3, backbone_lr: 3e-4}
  loss: {type: LowAuxLoss, perceptual: 0, lowaux: 0}
