# What DSRNet, DSIT and GFRRN share. Not a recipe itself.
base: base.yml
manual_seed: 2024
datasets:
  train:
    epoch_size: 5000
    crop_size: 384
    resize_margin: [0, 384]
    effective_batch_size: 1
    batch_size_per_gpu: 1
    sources:
      voc: {blend: dsit}
path:
  pretrain_network_g: ~
train:
  total_iter: 300000  # 60 epochs
  precision: fp32
  optim_g: {type: Adam, lr: 1e-4}
  loss: {type: SeparationLoss, label: legacy}
val: {val_freq: 5000}
logger: {save_checkpoint_freq: 5000}
