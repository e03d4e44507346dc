# IBCLN, less its adversarial term, on the data that the other recipes use.
base: two_stream.yml
name: ibcln
network_g: {type: IBCLN}
datasets:
  train:
    crop_size: 256
    resize_margin: [0, 256]
    effective_batch_size: 2
    batch_size_per_gpu: 2
    sources:
      voc: {blend: ibcln}
train:
  total_iter: 150000
  optim_g: {lr: 2e-4, betas: [0.5, 0.999]}
  loss: {type: IBCLNLoss}
