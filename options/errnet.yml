# ERRNet, less its adversarial term, on the data that the other recipes use.
base: two_stream.yml
name: errnet
network_g: {type: ERRNet}
datasets:
  train:
    crop_size: 224
    resize_margin: [0, 224]
    sources:
      voc: {blend: ceilnet}
path:
  pretrain_vgg19: download
train:
  scheduler: {type: MultiStepLR, milestones: [150000, 250000], gamma: 0.316}
  loss: {content_t: [0.2, 0.4], perceptual: 0.1, content_r: [0, 0], exclusion: 0, reconstruction: 0}
