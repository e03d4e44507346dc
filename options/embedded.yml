# The model inside the package: a small RDNet, trained on synthesis from openly licensed photos.
name: embedded
model_type: ReflectionModel

datasets:
  train:
    epoch_size: 8000
    crop_size: 128
    crop_growth: {15001: 160, 19001: 192}
    resize_margin: [32, 160]
    turn: never
    keep_in_memory: true
    effective_batch_size: 8
    batch_size_per_gpu: 8
    num_worker_per_gpu: 0
    sources:
      glass: &photos
        {type: synthesis, blend: glass, share: 54, dataroot: datasets/open_photos, vary_photos: true, holdout: 0.06}
      ceilnet: {<<: *photos, blend: ceilnet, share: 33}
      rdnet: {<<: *photos, blend: rdnet, share: 3}
      clean: {<<: *photos, blend: clean, share: 10}
  val:
    name: nature20
    dataroot_lq: datasets/test/nature20/blended
    dataroot_gt: datasets/test/nature20/transmission_layer

network_g:
  type: RDNet
  backbone: mobilenetv3_large_100
  backbone_levels: [1, 2, 3, 4]
  rate_estimator: shared
  widths: [32, 64, 96, 128]
  blocks: [1, 1, 2, 2]
  expansion: 2
  columns: 1
  head: affine
  working_size: 224

path:
  pretrain_backbone: timm

train:
  total_iter: 20000
  optim_g: {lr: 2e-3, backbone_lr: 6e-4, betas: [0.9, 0.99], weight_decay: 0.02}
  scheduler: {type: CosineAnnealingLR}
  warmup_iter: 100
  clip_grad_norm: 1
  freeze_norm_iter: 10001
  ema_decay: 0.997
  loss: {type: LowAuxLoss, log_mse_t: 1, pixel_t: 10, gradient: 0, perceptual: 0, pixel_r: 10, lowaux: 2}

val: {val_freq: 1000}
logger: {print_freq: 250, save_checkpoint_freq: 1000, keep_checkpoints: ~}
